"""The steps of `tightsplit recalibrate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..estimators._base import ConformalEstimator
from ..io.model_files._file import load_metadata
from ..io.tables._new_rows import rows_as_in_file
from ..io.tables._recipe import Recipe
from ._enough_rows import refusing_infinite_bounds, require_finite_bounds
from ._file_options import FileOptions
from ._options import NewColumns
from ._saved import NewlyLabelled, new_rows


def recalibrated(
    model: ConformalEstimator,
    model_file: Path,
    data: Path,
    columns: NewColumns,
    file: FileOptions,
    *,
    target: list[str] | None,
    groups: str | None,
) -> NewlyLabelled:
    """Recalibrate the model on a table's labelled rows, and give those rows."""
    if model.guarantee_.method != "split" and (
        columns.likelihood_ratio or groups or (columns.strata and "strata" not in model.conditions_)
    ):
        raise ValueError(
            "A model of decisions, or one fitted with --cv or --adaptive, takes no new strata, groups or "
            "likelihood ratios here."
        )
    with new_rows(model_file, model, data, columns, file, target=target, groups=groups) as source:
        if columns.likelihood_ratio is None:  # the new rows stand for those to come
            source.recipe = replace(source.recipe, likelihood_ratio=None)
        rows = NewlyLabelled.read(source, model)
    if source.recipe.digest is not None and model.plan_ is not None and model.plan_.n_train:
        # A model from a file of format 1 cannot tell its training rows itself.
        replace(source.recipe, digests={}).require_unseen(source.table.name, rows.X, rows.y)
    grouped = {"groups": rows.groups} if model.guarantee_.method == "split" else {}
    with refusing_infinite_bounds(), rows_as_in_file(source.table, rows.cells.index):
        model.recalibrate(rows.X, rows.y, **rows.conditions, **grouped)
    require_finite_bounds(model)
    return rows


def updated_metadata(model_file: Path, rows: NewlyLabelled) -> dict[str, Any]:
    """The file's metadata, with any recipe in it brought up to these rows."""
    metadata, recipe = load_metadata(model_file), rows.source.recipe
    if (saved := Recipe.from_metadata(metadata, str(model_file))) is None:
        return metadata
    if recipe.strata:
        spelt = {*(recipe.stratum_names or ()), *rows.source.strata(rows.cells).cat.categories}
        recipe = replace(recipe, stratum_names=sorted(spelt))
    return (
        metadata
        | replace(recipe, target=saved.target, further_targets=saved.further_targets)
        .having_seen("recalibrate", rows.X, rows.y)
        .to_metadata()
    )


def write_report(model: ConformalEstimator, rows: NewlyLabelled, path: Path) -> None:
    from ..report import fit_page

    fit_page(model, rows.X, rows.y, notes=rows.notes(), **rows.conditions).save(path)

"""Opening a model file, and a table to be read the way that the model's own was."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from .._errors import Setting, quoted
from ..estimators._base import ConformalEstimator
from ..io.model_files._file import load, load_metadata, untrusted_types
from ..io.tables._columns import Column
from ..io.tables._names import find_column, find_columns, has_column
from ..io.tables._new_rows import NewRows, class_as_read, probability_classes
from ..io.tables._options import TableError
from ..io.tables._recipe import Recipe, recipe_for_inputs
from ..io.tables._table import Table, open_table
from ..learners._models import is_frozen
from ._file_options import FileOptions
from ._models import import_from_here
from ._options import NewColumns
from ._terminal import note, note_all


def load_model(model_file: Path, trust: list[str] | None) -> ConformalEstimator:
    if trust:
        import_from_here()
    model = load(model_file, trusted=trust or ())
    if not isinstance(model, ConformalEstimator):
        raise ValueError(
            f"{model_file} holds no model, but the state of a monitor or of forecasts; that goes after "
            "--state."
        )
    return model


def note_trust(model_file: Path) -> None:
    if names := untrusted_types(model_file):
        note(f"The model holds your own code. To use it, pass {Setting('trusted', names)}.")


@contextmanager
def new_rows(
    model_file: Path,
    model: ConformalEstimator,
    data: Path,
    columns: NewColumns,
    file: FileOptions,
    *,
    target: list[str] | None = None,
    groups: str | None = None,
) -> Iterator[NewRows]:
    """Open a table for a saved model. Options name the columns that its file does not."""
    saved = Recipe.from_metadata(load_metadata(model_file), str(model_file))
    known = saved or Recipe([])
    with open_table(data, file.read_options(tuple(known.missing)), tuple(known.names)) as table:
        note_all(table.notes())
        named = {"strata": columns.strata, "likelihood_ratio": columns.likelihood_ratio, "groups": groups}
        found: dict[str, Any] = {role: _find(table, name, role) for role, name in named.items() if name}
        recipe = replace(
            saved or recipe_for_inputs(model.inputs_, table), **found, **_outputs(model, table, columns)
        )
        recipe = _with_subgroups(_with_targets(recipe, model, table, target), model, table, columns.subgroups)
        if saved is None and model.inputs_.names is None:  # an array's columns go by position
            spoken_for = [
                *found.values(),
                *recipe.output_columns,
                *(each.name for each in (*recipe.targets, *recipe.subgroups)),
            ]
            if len(recipe.columns) != model.inputs_.width:
                recipe = replace(
                    recipe, columns=[each for each in recipe.columns if each.name not in spoken_for]
                )
        own_types = saved is None or is_frozen(model.estimator_)
        yield NewRows(table, recipe, model.inputs_ if model.inputs_.names and own_types else None)


@dataclass(frozen=True, eq=False)
class NewlyLabelled:
    """The rows of a table that have a target, as the model takes them."""

    source: NewRows
    cells: pd.DataFrame
    X: pd.DataFrame
    y: Any
    conditions: dict[str, Any]
    groups: Any
    n_unlabelled: int

    @classmethod
    def read(cls, source: NewRows, model: ConformalEstimator) -> Self:
        table, targets = source.table, source.recipe.targets
        if not targets:
            raise TableError(
                "This model was saved from Python, so name the column of true values with --target."
            )
        for target in (each for each in targets if not has_column(table.names, each.name)):
            raise TableError(
                f"{table.name} lacks the true values, {quoted(target.name)}. Name their column with --target."
            )
        every = table.read()
        cells, y = source.labelled(every, model.classes_ if model.task == "classification" else None)
        return cls(
            source,
            cells,
            source.inputs(cells),
            y.set_axis(model.target_names_, axis=1) if y.ndim > 1 else y,
            source.conditions(cells),
            source.groups(cells),
            len(every) - len(y),
        )

    def notes(self) -> list[str]:
        count = self.n_unlabelled
        targets = " or no ".join(quoted(each.name) for each in self.source.recipe.targets)
        dropped = f"Left out {count:,} row{'s' * (count > 1)} with no {targets}."
        return ([dropped] if count else []) + self.source.notes()


def _find(table: Table, name: str, role: str) -> str:
    return find_column(table.name, table.names, name, Setting(role))


def _with_targets(
    recipe: Recipe, model: ConformalEstimator, table: Table, wanted: list[str] | None
) -> Recipe:
    known = getattr(model, "target_names_", [None])
    names = find_columns(table.name, table.names, wanted or [], Setting("target"))
    if not names and recipe.target is None and all(isinstance(name, str) for name in known):
        names = known
    if not names:
        return recipe
    if len(names) != len(known):
        raise ValueError(f"--target names {len(names)} columns, and the model predicts {len(known)}.")
    blank = Column("", "number")
    if model.task == "classification":
        blank = Column("", "category", categories=list(map(class_as_read, model.classes_.tolist())))
    first, *further = (
        replace(column, name=name)
        for column, name in zip(recipe.targets or [blank] * len(names), names, strict=True)
    )
    return replace(recipe, target=first, further_targets=further)


def _with_subgroups(
    recipe: Recipe, model: ConformalEstimator, table: Table, wanted: list[str] | None
) -> Recipe:
    """The model's own columns of subgroups, read from those that are `wanted` in their place."""
    known = model.calibration_.subgroups if "subgroups" in model.conditions_ else None
    if known is None and wanted:
        raise ValueError("This model was fitted without subgroups; leave out --subgroups.")
    if known is None or (recipe.subgroups and not wanted):
        return recipe
    names = find_columns(table.name, table.names, wanted or [], Setting("subgroups")) or known.names
    if len(names) != len(known.names) or not all(isinstance(name, str) for name in names):
        raise ValueError(
            f"Name the model's {len(known.names)} columns of subgroups, in its order, with --subgroups."
        )
    columns = [
        Column(name, "boolean")
        if values is None
        else Column(name, "category", categories=list(map(class_as_read, values)))
        for name, values in zip(names, known.values, strict=True)
    ]
    return replace(recipe, subgroups=columns, subgroup_names=known.names)


def _outputs(model: ConformalEstimator, table: Table, columns: NewColumns) -> dict[str, Any]:
    """Where a model that was calibrated on arrays of outputs finds them in the table."""
    if "prediction" in model.conditions_ and columns.prediction_column:
        first, *further = find_columns(
            table.name, table.names, columns.prediction_column, Setting("prediction")
        )
        return {"prediction_column": first, "further_predictions": further}
    if "probabilities" in model.conditions_ and columns.probability_columns:
        given = probability_classes(columns.probability_columns, table, model.estimator_.classes_.tolist())
        return {"probability_columns": list(given), "probability_classes": list(given.values())}
    for needed in {"prediction", "probabilities"} & set(model.conditions_):
        raise ValueError(f"This file holds no model, so name the model's outputs with {Setting(needed)}.")
    if columns.prediction_column or columns.probability_columns:
        raise ValueError("This file knows where its predictions come from; leave out the columns of outputs.")
    return {}

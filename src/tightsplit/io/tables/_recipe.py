"""How a model reads a table. `fit` keeps this in the model file's metadata, as plain JSON."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..._errors import Setting
from ...columns._description import InputColumns
from ...columns._hashes import labelled_hashes
from ...columns._kinds import ColumnKind, Storage
from ...columns._seen import SeenRows, share_in_words
from ._cells import Kind
from ._columns import Column, ColumnReader, choose_columns
from ._names import has_column
from ._options import TableError
from ._table import Table

_VERSION = 2
_VERSION_KEY = "recipe_version"
_TOLERATED_SHARE = 0.1


@dataclass(frozen=True)
class Recipe:
    """The columns that a model needs, and what is known of them from its training rows.

    Attributes:
        columns: The model's inputs.
        target: The column that it predicts.
        strata: The column of strata, if coverage is per stratum.
        groups: The column of groups, if rows came in groups.
        likelihood_ratio: The column of ratios, if they were given.
        prediction_column: The input that is the prediction, if another system made it.
        probability_columns: Likewise the inputs that are probabilities.
        probability_classes: The class of each, where the model does not read them itself.
        stratum_names: How the strata are spelt; None until they have been read.
        digests: Tell the rows that "fit" and "recalibrate" were given from others.
        digest: The same for `fit` in a file of format 1, which hashed rows in another way.
        missing: The user's own spellings of a missing value.
        names: The names given to the columns of a file that had no header.
        time: The columns that put the rows in order.
        subgroups: The columns of subgroups.
        subgroup_names: What the model calls them, if not by their names.
        further_targets: The targets after the first.
        further_predictions: The columns of their predictions, if another system made them.
    """

    columns: list[Column]
    target: Column | None = None
    strata: str | None = None
    groups: str | None = None
    likelihood_ratio: str | None = None
    prediction_column: str | None = None
    probability_columns: list[str] = field(default_factory=list)
    probability_classes: list[Any] = field(default_factory=list)
    stratum_names: list[str] | None = None
    digests: dict[str, dict[str, Any]] = field(default_factory=dict)
    digest: dict[str, Any] | None = None
    missing: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    time: list[Column] = field(default_factory=list)
    subgroups: list[Column] = field(default_factory=list)
    subgroup_names: list[Any] | None = None
    further_targets: list[Column] = field(default_factory=list)
    further_predictions: list[str] = field(default_factory=list)

    @property
    def targets(self) -> list[Column]:
        return [] if self.target is None else [self.target, *self.further_targets]

    @property
    def output_columns(self) -> list[str]:
        """The columns that hold another system's outputs."""
        return (
            [self.prediction_column, *self.further_predictions]
            if self.prediction_column
            else self.probability_columns
        )

    def to_metadata(self) -> dict[str, Any]:
        return {_VERSION_KEY: _VERSION, **asdict(self)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any], file: str) -> Self | None:
        """The recipe among a model file's metadata, whatever else is there; None if it holds none.

        One that cannot be read is an error, since guessing the types afresh could change the answers.
        """
        columns = metadata.get("columns")
        typed = isinstance(columns, list) and any(
            isinstance(each, dict) and "kind" in each for each in columns
        )
        if not typed and _VERSION_KEY not in metadata:
            return None
        try:
            if metadata.get(_VERSION_KEY, 1) > _VERSION:
                raise TableError(
                    "a newer tightsplit wrote how it reads tables.", "Upgrade tightsplit.", source=file
                )
            known = {field.name: metadata[field.name] for field in fields(cls) if field.name in metadata}
            known["columns"] = list(map(Column.from_dict, metadata["columns"]))
            for name in ("time", "subgroups", "further_targets"):
                known[name] = list(map(Column.from_dict, metadata.get(name, [])))
            known["target"] = metadata.get("target") and Column.from_dict(metadata["target"])
            return cls(**known)
        except (KeyError, TypeError) as error:
            problem = f"its metadata no longer says how to read a table ({error})."
            raise TableError(
                problem, "Restore what `tightsplit fit` wrote, or fit it again.", source=file
            ) from error

    def having_seen(self, step: str, X: pd.DataFrame, y: ArrayLike) -> Self:
        """The recipe with a digest of the rows that this step was given."""
        return replace(self, digests=self.digests | {step: asdict(SeenRows.of(labelled_hashes(X, y)))})

    def require_unseen(self, file: str, X: pd.DataFrame, y: ArrayLike) -> list[str]:
        """Refuse rows of which many were given to `fit` or `recalibrate`. If a few were, return a note."""
        hashes = labelled_hashes(X, y)
        shares = [(step, SeenRows(**digest).share_of(hashes)) for step, digest in self.digests.items()]
        if self.digest is not None:
            shares.append(("fit", SeenRows(**self.digest).share_of(_format_1_hashes(X, y))))
        notes = []
        for step, share in shares:
            problem = f"`{step}` was given {share_in_words(share)}, so their coverage flatters the model."
            if share >= _TOLERATED_SHARE:
                remedy = "Use only rows that it has never seen; ", Setting("skip_rows"), " leaves rows out."
                raise TableError(problem, *remedy, source=file)
            notes += [problem] if share else []
        return notes


def recipe_for_inputs(inputs: InputColumns, table: Table) -> Recipe:
    """The recipe of a model that was fitted in Python: its columns' own types, and categories as written.

    Where it does not know a column's type, the table's first rows stand in.
    """
    names = inputs.names if inputs.names and all(isinstance(name, str) for name in inputs.names) else None
    if inputs.width == 0:
        return Recipe([], stratum_names=[])
    kinds = dict(zip(names, zip(inputs.kinds, inputs.storage, strict=True), strict=True)) if names else {}
    wanted = [
        name for name in names or table.names if has_column(table.names, name) or kinds[name][0] != "unused"
    ]
    sources = ColumnReader(table, [Column(name, "empty") for name in wanted]).sources
    if (cells := next(table.chunks(), None)) is None:
        raise TableError(f"{table.name} has column names but no rows.")
    guesses = choose_columns(table, cells[list(sources.values())])
    columns = [
        Column(name, _kind(*kinds.get(name, ("empty", "float")), guess.kind), categories=())
        for name, guess in zip(wanted, guesses, strict=True)
    ]
    return Recipe(columns, stratum_names=[])


def _kind(known: ColumnKind, storage: Storage, guessed: Kind) -> Kind:
    if known in ("empty", "unused"):
        return "number" if guessed == "empty" else guessed
    if storage in ("text", "category"):
        return "category"
    if known == "date":
        return "date"
    return "boolean" if "boolean" in (storage, guessed) else "number"


def _format_1_hashes(X: pd.DataFrame, y: Any) -> Any:
    columns = [*(column for _, column in X.items()), pd.Series(np.asarray(y), X.index)]
    values = pd.DataFrame(dict(enumerate(map(_comparable, columns))))
    # Hashed again, since pandas leaves patterns in the low bits when it joins columns.
    return pd.util.hash_array(pd.util.hash_pandas_object(values, index=False).to_numpy())


def _comparable(column: pd.Series) -> Any:
    if column.dtype.kind == "f":  # a spreadsheet drops the last digits when it saves
        with np.errstate(over="ignore"):
            return np.nan_to_num(column.to_numpy(dtype=np.float32) + np.float32(0), nan=np.inf)
    return (
        column.array if column.dtype.kind == "M" or column.dtype == "category" else column.astype(str).array
    )

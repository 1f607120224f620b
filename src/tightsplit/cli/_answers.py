"""The columns that `predict` adds: intervals, quantiles and probabilities, or sets of classes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core._arrays import FloatArray
from ..core._messages import percent
from ..estimators._answers import RowAnswers
from ..estimators._base import ConformalEstimator
from ..estimators._classifier import ConformalClassifier
from ..estimators._multi_output import MultiOutputConformalRegressor
from ..estimators._risk_controlled import RiskControlledClassifier
from ..io.tables._copying import ColumnCopier
from ..io.tables._new_rows import NewRows
from ..io.tables._options import TableError
from ..io.tables._table import Table
from ..io.tables._writing import output_format, table_writer


@dataclass(frozen=True)
class Wanted:
    """What was asked for beside the prediction. Without `levels`, the model's own are used."""

    levels: list[float]
    quantiles: list[float]
    cdf: list[float]
    mean: bool
    p_values: bool


class Answers:
    """Gives a model's answers for a chunk of rows. It keeps nothing, so any process may do so."""

    def __init__(self, model: ConformalEstimator, wanted: Wanted) -> None:
        self.model, self.wanted = model, wanted
        self.levels = wanted.levels or list(model.levels)
        self.adapts = model.guarantee_.method == "online"
        self._has_distribution = (model.task, model.guarantee_.method) == ("regression", "split")
        if (wanted.quantiles or wanted.cdf or wanted.mean) and not self._has_distribution:
            raise ValueError(
                "--quantile, --cdf and --mean need a regression model made without --cv or --adaptive."
            )
        if wanted.p_values and not isinstance(model, ConformalClassifier):
            raise ValueError("--p-values needs a model of sets of classes.")
        if wanted.levels and isinstance(model, RiskControlledClassifier):
            raise ValueError("This model makes decisions within its own bound; leave out --level.")
        if wanted.levels and self.adapts:
            raise ValueError(
                "An --adaptive model keeps to the levels that it was fitted with; leave out --level."
            )

    def __call__(
        self, X: pd.DataFrame, conditions: dict[str, Any], replay: Callable[..., FloatArray] | None = None
    ) -> dict[str, Any]:
        """The new columns. An `--adaptive` model's bounds come from `replay`, given the conditions."""
        columns = self._regions(X, conditions, replay)
        if self.model.allowances_ is not None:
            columns["unfamiliar"] = self.model.unfamiliar(X)
        return columns

    def _regions(
        self, X: pd.DataFrame, conditions: dict[str, Any], replay: Callable[..., FloatArray] | None
    ) -> dict[str, Any]:
        if isinstance(self.model, RiskControlledClassifier):
            chances = self.model.predict_proba(X, **conditions)
            score = self.model.guarantee_.demand.scores(chances, self.model.classes_)
            return {"prediction": self.model.decisions_from(chances), "probability": score}
        if isinstance(self.model, MultiOutputConformalRegressor):
            each, bounds = self.model.answers(X, self.levels, **conditions)
            return {
                f"{target}_{name}": values
                for place, target in enumerate(self.model.target_names_)
                for name, values in self._distribution(each[place], bounds[:, place]).items()
            }
        if self._has_distribution:
            answers = self.model.answers(X, **conditions)
            return self._distribution(answers, answers.interval(self.levels))
        outputs = {name: conditions[name] for name in conditions.keys() & {"prediction", "probabilities"}}
        columns = {"prediction": np.ravel(self.model.predict(X, **outputs))}
        if self.model.task == "classification":
            return columns | self._sets(X, conditions)
        if replay is not None:
            return columns | bound_columns(replay(conditions | columns), self.levels)
        return columns | bound_columns(self.model.regions(X, self.levels, **conditions), self.levels)

    def _distribution(self, answers: RowAnswers, bounds: FloatArray) -> dict[str, Any]:
        columns = {"prediction": answers.prediction} | bound_columns(bounds, self.levels)
        if self.wanted.mean:
            columns["mean"] = answers.mean()
        if self.wanted.quantiles:
            values = answers.quantiles(self.wanted.quantiles)
            columns |= {f"quantile_{q:.12g}": values[:, at] for at, q in enumerate(self.wanted.quantiles)}
        if self.wanted.cdf:
            values = answers.cdf([self.wanted.cdf])
            columns |= {f"p_at_most_{y:.15g}": values[:, at] for at, y in enumerate(self.wanted.cdf)}
        return columns

    def _sets(self, X: pd.DataFrame, conditions: dict[str, Any]) -> dict[str, Any]:
        classes = np.array([str(label) for label in self.model.classes_.tolist()], dtype=object)
        joiner = next((mark for mark in "|;/" if not any(mark in label for label in classes)), "\n")
        sets, columns = self.model.regions(X, self.wanted.levels or None, **conditions), {}
        for position, suffix in enumerate(_suffixes(self.levels)):
            packed = np.ascontiguousarray(np.packbits(sets[:, :, position], axis=1))
            _, examples, codes = np.unique(
                packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
            )
            texts = np.array(
                [joiner.join(classes[members]) for members in sets[examples, :, position]], dtype=object
            )
            columns[f"set{suffix}"] = texts[codes.ravel()]
            columns[f"set_size{suffix}"] = sets[:, :, position].sum(axis=1)
        if self.wanted.p_values:
            p_values = self.model.predict_p_values(X, **conditions)
            columns |= {f"p_value_{label}": p_values[:, at] for at, label in enumerate(classes)}
        return columns


@dataclass
class Counts:
    """The rows answered so far, and those that deserve a note."""

    n_rows: int = 0
    n_unfamiliar: int = 0
    n_empty: int = 0

    def add(self, columns: dict[str, Any]) -> None:
        self.n_rows += len(next(iter(columns.values())))
        self.n_unfamiliar += int(np.count_nonzero(columns.get("unfamiliar", ())))
        if sizes := [
            values
            for name, values in columns.items()
            if name.startswith("set_size") and "prediction" in columns
        ]:
            self.n_empty += int((np.min(sizes, axis=0) == 0).sum())

    def notes(self) -> list[str]:
        """How many rows so far were unlike those of the fit, or got an empty set."""
        count = self.n_unfamiliar
        rows = f"{count:,} row{'s are' if count > 1 else ' is'}"
        notes = [f"{rows} unlike the training rows; the `unfamiliar` column says how."] if count else []
        if self.n_empty:
            notes.append(
                f"{self.n_empty:,} row{'s get' if self.n_empty > 1 else ' gets'} an empty set: no class "
                "is likely enough. Those are among the misses that the level allows; a higher --level "
                "gives fewer."
            )
        return notes


def bound_columns(bounds: FloatArray, levels: list[float]) -> dict[str, Any]:
    """Bounds of shape (rows, 2, levels) as named columns."""
    return {
        f"{name}{suffix}": bounds[:, end, position]
        for position, suffix in enumerate(_suffixes(levels))
        for end, name in enumerate(("lower", "upper"))
    }


def _suffixes(levels: list[float]) -> list[str]:
    return [f"_{percent(level)[:-1]}" if len(levels) > 1 else "" for level in levels]


def write_rows(
    source: NewRows, cells: pd.DataFrame, X: pd.DataFrame, added: dict[str, Any], prefix: str, path: Path
) -> None:
    """Write some of a table's rows with new columns, whose names take the prefix if the table has one of
    them.
    """
    names = source.table.names
    while set(added) & set(names):
        added = {prefix + name: values for name, values in added.items()}
    copy = ColumnCopier(source.features, output_format(path, lambda: len(cells) + 1), names)
    with table_writer(path) as write:
        write(copy(cells, X, added))


def require_new_names(table: Table, added: list[str], kept: list[str]) -> None:
    if taken := [name for name in added if name in kept]:
        raise TableError(
            f"{table.name} already has a column {taken[0]!r}. Name the new columns apart with --prefix, "
            "as in --prefix new_, or leave out the old ones."
        )

"""What a monitor needs to know of some rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..columns._census import Census
from ..columns._hashes import Words, row_hashes
from ..core._arrays import BoolArray, FloatArray, IntArray, finite_vector, require_length
from ..core._rows import Rows, as_rows, count_rows, has_features, take_rows
from ..estimators._base import ConformalEstimator
from ..fitting._dataset import target_column


@dataclass(frozen=True, eq=False)
class Batch:
    """One value a row in each array. For a row with no label, those of errors mean nothing.

    Attributes:
        hashes: Of the inputs.
        labelled: Whether it has a label.
        bins: For each column of the census.
        errors: What each watch of the errors sees.
        covered: At the model's first level.
    """

    hashes: Words
    labelled: BoolArray
    bins: list[IntArray]
    errors: dict[str, FloatArray]
    covered: BoolArray

    @classmethod
    def of(cls, model: Any, X: Rows | None, y: ArrayLike | None, conditions: dict[str, Any]) -> Self:
        census = census_of(model) if X is not None and has_features(X) else None
        if y is None and census is None:
            raise ValueError(
                "Without labels a monitor watches the input columns, and this model knows none. Give the "
                "targets, or fit it again on a table."
            )
        outputs = [conditions[name] for name in conditions.keys() & {"prediction", "probabilities"}]
        rows = as_rows(outputs[0] if outputs and (X is None or not has_features(X)) else X)
        n_rows, bins = count_rows(rows), []
        if census is not None and n_rows:
            rows = model.inputs_.arranged(rows)
            bins, rows = census.bins(model.inputs_.codes(rows)), model.inputs_.used_part(rows)
        hashes = row_hashes(rows, 0) if n_rows else np.empty(0, np.uint64)
        target = np.full(n_rows, None) if y is None else target_column(np.array(y, dtype=object, ndmin=1))
        require_length(target, n_rows, "targets")
        labelled, covered, errors = ~pd.isna(target), np.zeros(n_rows, bool), {}
        if len(known := np.flatnonzero(labelled)):
            X, target = None if X is None else take_rows(as_rows(X), known), np.array(target[known].tolist())
            conditions = {
                name: take_rows(as_rows(values), known)
                for name, values in conditions.items()
                if values is not None
            }
            for topic, values in _errors(model, X, target, conditions).items():
                errors[topic] = np.zeros(n_rows)
                errors[topic][known] = values
            covered[known] = _covered(model, X, target, conditions)
        return cls(hashes, labelled, bins, errors, covered)


def census_of(model: ConformalEstimator) -> Census | None:
    """Of the columns that can be watched, if there are any."""
    census = None if model.allowances_ is None else model.allowances_.familiar.census
    return census if census is not None and census.places else None


def _errors(model: Any, X: Rows | None, y: Any, conditions: dict[str, Any]) -> dict[str, FloatArray]:
    """What each watch of the errors sees."""
    if model.task == "classification":
        return {"size": model.conformity_scores(X, y, probabilities=conditions.get("probabilities"))}
    target = finite_vector(y, "The target")
    split = model.guarantee_.method == "split"
    signed = (
        model.answers(X, **conditions).signed_scores(target) if split else target - np.ravel(model.predict(X))
    )
    return {"size": np.abs(signed), "direction": signed}


def _covered(model: Any, X: Rows | None, y: Any, conditions: dict[str, Any]) -> BoolArray:
    if model.task == "classification" and not np.isin(y, model.classes_).any():
        return np.zeros(len(y), dtype=bool)
    return np.asarray(
        model.covers(X, y, model.levels[:1] if len(model.levels) > 1 else None, **conditions)[:, 0]
    )

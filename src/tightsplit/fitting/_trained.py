"""The training step: the model, and what else is learned from the training rows besides the shape."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._errors import InputError, listed
from ..columns._description import InputColumns, places_of
from ..columns._frames import column_labels, take_columns
from ..columns._trained_on import TrainedOn
from ..core._arrays import IntArray
from ..core._progress import report
from ..core._rows import Rows, count_rows, take_rows
from ..learners._shift import LikelihoodRatio
from ._boosters import refuse_polars_categories
from ._columns_read import columns_read
from ._dataset import Dataset
from ._parts import parts
from ._training import Trainer

_ROWS_DESCRIBED = 20_000


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted model with all that later rows need.

    Attributes:
        model: Predicts.
        inputs: The columns that it takes, and those of them that it reads.
        likelihood_ratio: Weighs rows under covariate shift, if that had to be estimated.
        seen: Tells the training rows from others; None if there were none.
    """

    model: Any
    inputs: InputColumns
    likelihood_ratio: LikelihoodRatio | None
    seen: TrainedOn | None


def train(trainer: Trainer, data: Dataset, rows: IntArray, deployment_X: Rows | None = None) -> Trained:
    """Train on these of the rows. With none, the model is frozen and only its inputs are noted."""
    if not len(rows):
        return Trained(trainer.model, describe_inputs(trainer.model, data.X, learns=False), None, None)
    report(f"fitting the model on {len(rows):,} rows")
    training = data.take(rows)
    model = trainer.fit(training)
    inputs, ratio = describe_inputs(model, training.X), None
    if deployment_X is not None:
        ratio = LikelihoodRatio.learn(training.X, deployment_X, trainer.seed, inputs.read)
    seen = TrainedOn.of(inputs, training.X, training.y, training.groups, classes=training.y.dtype.kind != "f")
    return Trained(model, inputs, ratio, seen)


def describe_inputs(model: Any, X: Rows, *, learns: bool = True) -> InputColumns:
    """The columns of the rows that a model `learns` from, or else of a sample of those that it is given."""
    if learns:
        return InputColumns.of(X, columns_read(model, X))
    if count_rows(X) > _ROWS_DESCRIBED:
        X = take_rows(X, np.arange(0, count_rows(X), count_rows(X) // _ROWS_DESCRIBED))
    # With nothing to learn, what the model reads matters only in that a frame may lack the rest.
    return InputColumns.of(X, None if column_labels(X) is None else columns_read(model, X))


def in_models_order(model: Any, X: Rows) -> Rows:
    """A frame with just the columns that a frozen model was trained on, in that order. Not all check them."""
    refuse_polars_categories(model, X)
    labels = column_labels(X)
    if labels is None or not (names := input_names(model)) or names == labels:
        return X
    places = places_of(labels, names)
    missing = [name for name, place in zip(names, places, strict=True) if place is None]
    if not missing:
        return cast(Rows, take_columns(X, cast(list[int], places)))
    # scikit-learn checks names itself, and its pipelines may not need them all.
    if len(missing) < len(names) and not type(model.estimator).__module__.startswith("sklearn"):
        raise InputError(f"The frozen model was trained on columns that are missing here: {listed(missing)}.")
    return X


def input_names(model: Any) -> list[Any]:
    """The names of the columns that a frozen model was trained on; empty if it does not know them."""
    if not isinstance(model, FrozenEstimator):
        return []
    for attribute in (
        "feature_names_in_",
        "feature_names_",
        "feature_name",
    ):  # the last is LightGBM's Booster
        if (names := getattr(model.estimator, attribute, None)) is not None:
            return [str(name) for name in (names() if callable(names) else names)]
    return []


def known_categories(model: Any) -> set[Any]:
    """The categories that a frozen model's encoders, or LightGBM, have learned."""
    held = (getattr(part, "__dict__", {}) for part in parts(model))
    columns = (
        column for own in held for column in own.get("categories_") or own.get("pandas_categorical") or ()
    )
    return {label for column in columns for label in np.array(column, dtype=object).tolist()}

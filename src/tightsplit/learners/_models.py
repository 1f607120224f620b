"""What counts as a model: an estimator to train, a frozen one, a function, or outputs that are handed in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator

from .._errors import InputError, Setting, listed
from ..columns._description import places_of
from ..columns._frames import as_frame, column_labels, take_columns
from ..core._rows import Rows
from ..core._state import saved_as


class Predictor(Protocol):
    """A fitted model."""

    def predict(self, X: Any) -> Any: ...


class Trainable(Predictor, Protocol):
    """An estimator in scikit-learn's manner, frozen or not."""

    def fit(self, X: Any, y: Any) -> Any: ...


UsersModel = Trainable | Callable[[Any], ArrayLike]
"""An estimator, or a function from X to predictions or probabilities."""


@saved_as("FunctionModel", "function classes=classes_ names")
@dataclass(frozen=True, eq=False)
class FunctionModel:
    """A frozen model made of a function.

    Attributes:
        function: Gives predictions or probabilities. If None, they are handed in with every batch of rows.
        classes_: What the columns of its probabilities stand for; None if it gives numbers.
        names: The names of those columns, if they first came as a frame.
    """

    function: Callable[[Any], ArrayLike] | None
    classes_: NDArray[Any] | None = None
    names: list[Any] | None = None

    def predict(self, X: Rows) -> Any:
        if self.classes_ is None:
            return self._outputs(X)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Rows) -> NDArray[Any]:
        assert self.classes_ is not None
        return self.as_probabilities(self._outputs(X))

    def as_probabilities(self, outputs: Any) -> NDArray[Any]:
        """Outputs in the order of `classes_`, where they may also go by the names that they first had."""
        assert self.classes_ is not None
        labels = class_labels_of(outputs)
        if labels is not None and self.names is not None and set(labels) == set(self.names):
            if len(labels) > 1:
                outputs = take_columns(outputs, cast(list[int], places_of(labels, self.names)))
            outputs = np.asarray(outputs)
        elif labels is None and self.names is not None and (self.classes_ != np.sort(self.classes_)).any():
            raise InputError(
                f"The probabilities first came as a frame of {listed(self.names)}, so an array's order is "
                "unclear.",
                "Pass a frame with those names.",
            )
        return as_probabilities(outputs, self.classes_)

    def _outputs(self, X: Rows) -> Any:
        if self.function is None:
            outputs = Setting("prediction" if self.classes_ is None else "probabilities")
            raise InputError(
                "This was calibrated with no model, so it cannot predict by itself.",
                "Pass ",
                outputs,
                " for these rows.",
            )
        return self.function(X)


@saved_as("EachTarget", "models")
@dataclass(frozen=True, eq=False)
class EachTarget:
    """A fitted model for each of several targets."""

    models: list[Any]

    def predict(self, X: Rows) -> NDArray[Any]:
        return np.column_stack([np.ravel(model.predict(X)) for model in self.models])


@saved_as("ColumnOutputs", "names classes")
@dataclass(frozen=True)
class ColumnOutputs:
    """The function whose outputs another system has written into a table's columns.

    Attributes:
        names: The column of predictions of each target, or the columns of probabilities.
        classes: The class of each of those; with a single column, then the one other class.
    """

    names: list[str]
    classes: list[Any] | None = None

    def __call__(self, X: Rows) -> Any:
        values = as_frame(X)[self.names].to_numpy(dtype=np.float64)
        if self.classes is None:
            return values if len(self.names) > 1 else values[:, 0]
        return pd.DataFrame(
            values if len(self.names) > 1 else np.hstack([values, 1 - values]), columns=self.classes
        )


def is_frozen(model: object) -> bool:
    """Whether the model was fitted beforehand."""
    return isinstance(model, FrozenEstimator | FunctionModel)


def classifies(model: object) -> bool:
    """Whether an estimator predicts classes. Not every library tells scikit-learn."""
    return hasattr(model, "predict_proba") or (isinstance(model, BaseEstimator) and is_classifier(model))


def as_probabilities(outputs: Any, classes: NDArray[Any]) -> NDArray[Any]:
    """Shape (rows, classes). A frame's columns go by name; a single column is the second class."""
    if (labels := class_labels_of(outputs)) is not None:
        places = places_of(list(map(str, labels)), list(map(str, classes.tolist())))
        if places == [0, None] and len(labels) == 1:
            return as_probabilities(np.asarray(outputs), classes)[:, ::-1]
        if None not in places:
            outputs = take_columns(outputs, cast(list[int], places))
        elif len(labels) > 1:
            raise InputError(
                f"The probabilities have the columns {listed(labels)}, but the classes are "
                f"{listed(classes.tolist())}.",
                "Name each column after its class.",
            )
    table = np.asarray(outputs)
    if table.dtype.kind not in "fiub":
        try:
            table = table.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"Probabilities must be numbers: {error}") from error
    if len(classes) == 2 and table.shape[1:] in ((), (1,)):
        table = np.column_stack([1 - table, table])
    if table.shape[1:] != (len(classes),):
        raise InputError(
            f"The model must give one column for each class, {len(classes)} in all, but gave shape "
            f"{table.shape}."
        )
    return table


def class_labels_of(outputs: Any) -> list[Any] | None:
    """The names of a frame of probabilities, unless they only count its columns."""
    if len(getattr(outputs, "shape", ())) == 1 and isinstance(getattr(outputs, "name", None), str):
        return [outputs.name]
    counted = isinstance(outputs, pd.DataFrame) and isinstance(outputs.columns, pd.RangeIndex)
    return None if counted else column_labels(outputs)

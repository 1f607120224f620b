"""Class labels, and a model's probabilities and scores in the order of all the classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils.multiclass import check_classification_targets

from ..core import BoolArray, FloatArray, IntArray, encode_labels, require_length, require_rows
from ..shapes import ClassScore
from ._dataset import Dataset, target_column
from ._draws import row_draws

_CELLS_AT_ONCE = 2**16  # few enough to stay in the processor's cache


def checked_classes(y: Any) -> NDArray[Any]:
    """One label a row: all text, or all whole numbers."""
    labels = target_column(y)
    # A list is read again, because numpy has turned any NaN or number among its text into text.
    names = encode_labels(y if isinstance(y, list) and np.ndim(y) == 1 else labels, "y").names
    if len({isinstance(name, str) for name in names}) > 1:
        raise ValueError("The labels in y mix text and numbers. Make them all one or the other.")
    check_classification_targets(labels)
    return labels


def class_codes(classes: NDArray[Any], labels: Any) -> IntArray:
    """The place of each label among the classes, or -1."""
    codes, names = encode_labels(labels, "y")
    place_of = {name: place for place, name in enumerate(classes.tolist())}
    return np.array([place_of.get(name, -1) for name in names], dtype=np.int64)[codes]


def with_model_classes(classes: NDArray[Any], model: Any) -> NDArray[Any]:
    """The classes of the rows together with those of a model that was fitted beforehand."""
    known = np.asarray(model.classes_)
    if (class_codes(classes, known) < 0).all():
        raise ValueError(
            f"The frozen model knows none of the labels in y: it has {known[:5].tolist()}, "
            f"and y has {classes[:5].tolist()}."
        )
    return np.union1d(known, classes)


def column_names(X: Any) -> list[str]:
    """A frame's column names if they are all text, and otherwise none."""
    names = list(getattr(X, "columns", []))
    return [str(name) for name in names] if all(isinstance(name, str) for name in names) else []


@dataclass(frozen=True, eq=False)
class ClassScorer:
    """Scores every class under any model, whichever of the classes that model was trained on."""

    classes: NDArray[Any]
    score: ClassScore
    seed: int
    columns: list[str]

    def probabilities(self, model: Any, X: Any) -> NDArray[Any]:
        """Shape (rows, classes). A class that the model has not seen gets 0."""
        if getattr(X, "shape", ())[:1] == (0,):
            return np.empty((0, len(self.classes)))
        if hasattr(model, "predict_proba"):
            own = np.asarray(model.predict_proba(X))
        else:
            margins = np.asarray(model.decision_function(X))
            own = softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1)
        if own.shape[1:] != (len(model.classes_),):
            raise ValueError(f"The model must give one column for each class, but gave shape {own.shape}.")
        if np.array_equal(model.classes_, self.classes):
            return own
        every = np.zeros((len(own), len(self.classes)))
        every[:, class_codes(self.classes, np.asarray(model.classes_))] = own
        return every

    def scores(self, model: Any, X: Any, rows: IntArray | None = None) -> FloatArray:
        """Shape (rows, classes). `rows` numbers them for error messages."""
        probabilities = self.probabilities(model, X)
        scores = np.empty(probabilities.shape)
        for batch, chances, draws in self._batches(X, probabilities, rows):
            scores[batch] = self.score.scores(chances, draws)
        return scores

    def own_scores(self, model: Any, X: Any, y: Any, rows: IntArray | None = None) -> FloatArray:
        """The score of each row's own label: infinite for a label that is not a class."""
        scores, codes = self.scores(model, X, rows), class_codes(self.classes, y)
        require_length(codes, len(scores), "targets")
        return np.where(codes < 0, np.inf, scores[np.arange(len(codes)), codes])

    def sets(self, model: Any, X: Any, thresholds: FloatArray) -> BoolArray:
        """Sets (levels, rows, classes), from thresholds that broadcast to that shape."""
        probabilities = self.probabilities(model, X)
        sets = np.empty((len(thresholds), *probabilities.shape), dtype=bool)
        for batch, chances, draws in self._batches(X, probabilities, None):
            limits = thresholds if thresholds.shape[1] == 1 else thresholds[:, batch]
            sets[:, batch] = self.score.sets(chances, draws, limits)
        return sets

    def set_sizes(self, model: Any, rows: Dataset) -> FloatArray:
        """For the planner: the mean size of these rows' sets if each one's own score were the threshold."""
        # Only the classes that the pilot has met count: the others may be known from calibration rows.
        met = np.union1d(model.classes_, rows.y)
        scores = replace(self, classes=met).scores(model, rows.X)
        own = scores[np.arange(len(rows)), class_codes(met, rows.y)]
        return np.searchsorted(np.sort(scores, axis=None), own, side="right") / len(rows)

    def _batches(
        self, X: Any, probabilities: NDArray[Any], rows: IntArray | None
    ) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
        n_rows, n_classes = probabilities.shape
        randomised = self.score.randomised and n_rows
        draws = row_draws(self._known_columns(X), self.seed) if randomised else np.ones(n_rows)
        step = max(_CELLS_AT_ONCE // n_classes, 1)
        for start in range(0, n_rows, step):
            batch = slice(start, start + step)
            chances = probabilities[batch].astype(np.float64, copy=False)
            if not (chances.min() >= 0 and chances.max() < np.inf):
                good = np.asarray(((probabilities >= 0) & (probabilities < np.inf)).all(axis=1))
                require_rows(good, "The model's probability is missing (NaN), negative or infinite", rows)
            yield batch, chances, draws[batch, None]

    def _known_columns(self, X: Any) -> Any:
        """A frame's columns as they were at `fit`, so that an extra or moved column changes no draw."""
        present = set(column_names(X))
        known = [name for name in self.columns if name in present]
        return X[known] if known else X

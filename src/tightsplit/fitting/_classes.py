"""Class labels, and a model's probabilities and scores in the order of all the classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.utils.multiclass import check_classification_targets

from .._errors import InputError, Setting, listed, quoted
from ..columns._hashes import row_draws
from ..core._arrays import BoolArray, FloatArray, IntArray, require_length, require_rows
from ..core._labels import Labels, encode_labels
from ..core._rows import Rows, count_rows, has_features
from ..core._state import saved_as
from ..learners._models import FunctionModel, as_probabilities, class_labels_of
from ..shapes._class_scores import ClassScore
from ._dataset import target_column

_ROUNDED_ONE = 1.001
_CLEARLY = 4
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


def known_labels(classes: NDArray[Any], y: Any, n_rows: int) -> NDArray[Any]:
    """One true label a row.

    If not one of them is a class, they must be spelt otherwise, which is an error.
    """
    labels = target_column(y)
    require_length(labels, n_rows, "targets")
    if (class_codes(classes, labels) < 0).all():
        raise ValueError(f"No true label, such as {labels[:1].tolist()[0]!r}, is one of the model's classes.")
    return labels


def place_of_class(classes: NDArray[Any], label: Any) -> int:
    """The place of one label among the classes, or an error that lists them."""
    if label not in (known := classes.tolist()):
        raise InputError(f"There is no class {quoted(label)}; the classes are {listed(known)}.")
    return int(known.index(label))


def with_known_classes(classes: NDArray[Any], known: NDArray[Any]) -> NDArray[Any]:
    """The classes of some rows together with those of a model that was fitted beforehand."""
    if len(set(known.tolist())) < len(known):
        raise ValueError(
            f"Each class must have one column of probabilities, but they are {listed(known.tolist())}."
        )
    if (class_codes(classes, known) < 0).all():
        raise ValueError(
            f"The fitted model knows none of these labels: it has {known[:5].tolist()}, "
            f"and the rows have {classes[:5].tolist()}."
        )
    return np.union1d(known, classes)


def knowing_classes(
    model: FunctionModel, outputs: Any, y: NDArray[Any], given: ArrayLike | None
) -> FunctionModel:
    """The model, able to say what the columns of such outputs stand for. That is never guessed."""
    seen, names = np.unique(y), class_labels_of(outputs)
    by_text = {str(label): label for label in seen.tolist()}
    width = int(np.prod(np.shape(outputs)[1:]))
    if width == 1 and (len(seen) > 2 or np.asarray(outputs).dtype.kind in "OUS"):
        raise InputError("These look like predicted labels.", "Sets need a probability for each class.")
    if given is not None:
        classes = np.asarray(given)
    elif names is not None and any(str(name) in by_text for name in names):
        labels = [by_text.get(str(name), name) for name in names]
        classes = np.array(labels, dtype=seen.dtype if seen.dtype.kind in "iuf" else None)
    elif max(width, 2) == len(seen) and (names is None or width == 1):
        classes = seen
        if width == 1 and count_rows(outputs) == len(y):
            _require_second_class(np.ravel(outputs), y == seen[1], seen.tolist())
    elif names is None and seen.dtype.kind in "iu" and seen[0] == 0 and seen[-1] < max(width, 2):
        classes = np.arange(max(width, 2))
    else:
        problem = f"The probabilities have {width:,} columns, but y has {len(seen):,} classes."
        if names is not None:
            problem = f"The columns of the probabilities, {listed(names)}, are not labels in y."
        raise InputError(problem, "Name the class of each column with ", Setting("classes"), " in fit.")
    if len(classes) == 1:  # a single column is that of the second class
        classes = np.append(np.setdiff1d(seen, classes), classes)
    return replace(model, classes_=classes, names=names)


def _require_second_class(chances: NDArray[Any], is_second: BoolArray, classes: list[Any]) -> None:
    """A lone column is the second class's. If it is clearly higher for the first, it was meant for that."""
    own, others = chances[is_second].astype(np.float64), chances[~is_second].astype(np.float64)
    if others.mean() - own.mean() > _CLEARLY * np.std(chances) * (1 / len(own) + 1 / len(others)) ** 0.5:
        raise InputError(
            f"A single column is the probability of the second class, {quoted(classes[1])}, but this one is "
            f"higher for {quoted(classes[0])}.",
            f"If it is for that, pass classes=[{classes[0]!r}] to fit.",
        )


@saved_as("ClassScorer", "classes score seed fixed_draw")
@dataclass(frozen=True, eq=False)
class ClassScorer:
    """Scores every class under any model, whichever of the classes that model was trained on."""

    classes: NDArray[Any]
    score: ClassScore
    seed: int
    fixed_draw: float | None = None

    def probabilities(self, model: Any, X: Rows, given: Any = None) -> NDArray[Any]:
        """Those `given`, or else the model's: shape (rows, classes). A class that it lacks gets 0."""
        if given is None and count_rows(X) == 0:
            return np.empty((0, len(self.classes)))
        known = np.asarray(model.classes_)
        if given is not None and isinstance(model, FunctionModel):
            own = model.as_probabilities(given)
        else:
            own = as_probabilities(_probabilities(model, X) if given is None else given, known)
        require_length(own, count_rows(X), "rows of probabilities")
        if np.array_equal(known, self.classes):
            return own
        every = np.zeros((len(own), len(self.classes)))
        every[:, class_codes(self.classes, known)] = own
        return every

    def scores(self, probabilities: NDArray[Any], X: Rows, rows: IntArray | None = None) -> FloatArray:
        """Shape (rows, classes). `rows` numbers them for error messages."""
        scores = np.empty(probabilities.shape)
        for batch, chances, draws in self._batches(X, probabilities, rows):
            scores[batch] = self.score.scores(chances, draws)
        return scores

    def own_scores(
        self, probabilities: NDArray[Any], X: Rows, y: Any, rows: IntArray | None = None
    ) -> FloatArray:
        """The score of each row's own label: infinite for a label that is not a class."""
        scores, codes = self.scores(probabilities, X, rows), class_codes(self.classes, y)
        require_length(codes, len(scores), "targets")
        return np.where(codes < 0, np.inf, scores[np.arange(len(codes)), codes])

    def sets(self, probabilities: NDArray[Any], X: Rows, thresholds: FloatArray) -> BoolArray:
        """Sets (levels, rows, classes), from thresholds that broadcast to that shape."""
        sets = np.empty((len(thresholds), *probabilities.shape), dtype=bool)
        for batch, chances, draws in self._batches(X, probabilities, None):
            limits = thresholds if thresholds.shape[1] == 1 else thresholds[:, batch]
            sets[:, batch] = self.score.sets(chances, draws, limits)
        return sets

    def require_probabilities(self, probabilities: NDArray[Any], rows: IntArray | None = None) -> None:
        """Raise, naming a row, unless all are from 0 to 1."""
        good = np.asarray(((probabilities >= 0) & (probabilities <= _ROUNDED_ONE)).all(axis=1))
        require_rows(good, "The model's probability is missing (NaN) or not from 0 to 1", rows)

    def _batches(
        self, X: Rows, probabilities: NDArray[Any], rows: IntArray | None
    ) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
        n_rows, n_classes = probabilities.shape
        draws = np.full(n_rows, 1.0 if self.fixed_draw is None else self.fixed_draw)
        if self.score.randomised and self.fixed_draw is None and n_rows:
            draws = row_draws(X if has_features(X) else probabilities, self.seed)
        step = max(_CELLS_AT_ONCE // n_classes, 1)
        for start in range(0, n_rows, step):
            batch = slice(start, start + step)
            chances = probabilities[batch].astype(np.float64, copy=False)
            if not (chances.min() >= 0 and chances.max() <= _ROUNDED_ONE):
                self.require_probabilities(probabilities, rows)
            yield batch, chances, draws[batch, None]


def _probabilities(model: Any, X: Rows) -> NDArray[Any]:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    margins = np.asarray(model.decision_function(X))
    return np.asarray(softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1))


def class_strata(y: NDArray[Any], strata: Any) -> Labels:
    classes = encode_labels(y, "y")
    return classes if strata is None else label_pairs(encode_labels(strata, "strata"), classes)


def label_pairs(strata: Labels, classes: Labels) -> Labels:
    n_classes = len(classes.names)
    codes, pairs = encode_labels(strata.codes * n_classes + classes.codes, "strata")
    return Labels(
        codes, [(strata.names[pair // n_classes], classes.names[pair % n_classes]) for pair in pairs]
    )

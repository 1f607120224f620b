"""What the classifiers share: the classes, their probabilities, and a model that can rank them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from ..core._arrays import BoolArray
from ..core._levels import Level
from ..core._rows import Rows, has_features, take_rows
from ..fitting._class_coverage import fixed_draw
from ..fitting._classes import ClassScorer, class_codes, knowing_classes, known_labels, with_known_classes
from ..fitting._dataset import Dataset
from ..fitting._splitting import Division
from ..fitting._training import Trainer
from ..learners._models import FunctionModel, is_frozen
from ..shapes._class_scores import ClassScore
from ._split_estimator import SplitEstimator


class SplitClassifier(ClassifierMixin, SplitEstimator):  # type: ignore[misc]
    """An estimator of classes with one split."""

    task = "classification"
    scorer_: ClassScorer

    @property
    def classes_(self) -> NDArray[Any]:
        """Every known label, sorted: the columns of probabilities and sets."""
        return self.scorer_.classes

    def predict_proba(self, X: Rows | None, *, probabilities: ArrayLike | None = None) -> NDArray[Any]:
        """The model's own probabilities (or the softmax of its margins) for `classes_`, with no guarantee.

        Args:
            X: The new rows.
            probabilities: Needed if there is no model, with the same columns as at `fit`.

        Returns:
            Shape (rows, classes).
        """
        return self._rows_and_chances(X, probabilities)[1]

    def covers(
        self, X: Rows | None, y: ArrayLike, levels: Sequence[Level] | None = None, **conditions: Any
    ) -> BoolArray:
        sets = self.regions(X, levels, **conditions)
        columns = class_codes(self.classes_, known_labels(self.classes_, y, len(sets)))
        return np.asarray(sets[np.arange(len(sets)), columns] & (columns >= 0)[:, None])

    def _rows_and_chances(self, X: Rows | None, probabilities: ArrayLike | None) -> tuple[Rows, NDArray[Any]]:
        rows = self._new_rows(X, probabilities)
        return rows, self.scorer_.probabilities(self.estimator_, rows, probabilities)

    def _ready(
        self, data: Dataset, classes: ArrayLike | None, score: ClassScore
    ) -> tuple[Dataset, Trainer, ClassScorer]:
        """The rows as the model takes them, its trainer, and the scorer of all the classes."""
        model = _ranking_classes(self._model_for(data), data, classes)
        data, trainer = self._rows_and_trainer(model, data)
        labels = np.unique(data.y)
        if trainer.frozen:
            labels = with_known_classes(labels, np.asarray(model.classes_))
        draw = None
        if score.randomised:
            draw = fixed_draw(data.X if has_features(data.X) or data.outputs is None else data.outputs)
        return data, trainer, ClassScorer(labels, score, trainer.seed, draw)

    def _with_classes_of(self, rows: Dataset) -> ClassScorer:
        return replace(self.scorer_, classes=with_known_classes(np.unique(rows.y), self.classes_))


def able_to_train(trainer: Trainer, data: Dataset, division: Division) -> tuple[Trainer, Dataset]:
    """A constant model stands in if the training rows hold a single class, which many models refuse."""
    labels = data.y[division.train_rows]
    if trainer.frozen or (labels != labels[0]).any():
        return trainer, data
    return replace(trainer, model=sklearn.dummy.DummyClassifier()), replace(data, fit_params={})


def _ranking_classes(model: Any, data: Dataset, classes: ArrayLike | None) -> Any:
    """The model, able to say what the columns of its probabilities stand for."""
    if isinstance(model, FunctionModel):
        outputs = data.outputs
        if outputs is None and model.function is not None:
            outputs = model.function(take_rows(data.X, np.arange(min(len(data), 2))))
        return knowing_classes(model, outputs, data.y, classes)
    if classes is not None:
        raise ValueError("classes names the columns of probabilities or of a function; a model has its own.")
    if not hasattr(model, "predict_proba") and not hasattr(model, "decision_function"):
        name = type(model.estimator if is_frozen(model) else model).__name__
        raise ValueError(
            f"{name} has neither predict_proba nor decision_function, so it cannot rank classes. "
            "Pass a classifier, or a function from X to probabilities."
        )
    return model

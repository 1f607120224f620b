"""The default classifier: the mean probabilities of boosted trees and small networks, as plain arrays."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as
from ._boosting import BoostedTrees, telling_features
from ._descent import Examples, Schedule, Team, train_networks
from ._network_centre import FOLDS
from ._networks import Networks
from ._ramps import Singles

_SHARE_OF_NETWORKS = 0.6
_LEAST_ROWS_FOR_NETWORKS = 20
_MOST_FEATURES = 300
_MOST_ROWS = 300_000
_MOST_CLASSES_FOR_TREES = 40  # boosting grows a tree for each class in each round
_MOST_OUTPUTS_TRAINED = 80_000_000


@saved_as("BlendedClassifier", "random_state", fitted="classes_ trees_ networks_ read_ share_")
class BlendedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """For standardised features with no gaps, in rows that come shuffled, with any groups side by side.

    Attributes:
        networks_: They read the features `read_`, and have this `share_` in the probabilities.
    """

    trees_: BoostedTrees | None
    networks_: Networks | None

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: FloatArray, y: ArrayLike, sample_weight: FloatArray | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.trees_, self.networks_, self.share_ = None, None, 1.0
        if len(self.classes_) > _MOST_CLASSES_FOR_TREES:
            self.read_ = telling_features(X, codes, _MOST_FEATURES)
        else:
            self.trees_, self.share_ = self._trees(X, codes, sample_weight), _SHARE_OF_NETWORKS
            uses = np.bincount(self.trees_.trees.feature, minlength=X.shape[1])
            self.read_ = np.sort(np.argsort(-uses, kind="stable")[:_MOST_FEATURES])
        if len(X) >= _LEAST_ROWS_FOR_NETWORKS and len(self.classes_) > 1:
            weights = None if sample_weight is None else np.asarray(sample_weight)[:_MOST_ROWS]
            self.networks_ = self._networks(X[:_MOST_ROWS], codes[:_MOST_ROWS], weights)
        return self

    def predict_proba(self, X: FloatArray) -> FloatArray:
        """Shape (rows, classes)."""
        chances = np.zeros((len(X), len(self.classes_)))
        if self.trees_ is not None:
            margins = self.trees_.sums(X)
            if len(self.classes_) <= 2:
                margins = np.hstack([np.zeros_like(margins), margins])[:, : len(self.classes_)]
            chances = softmax(margins, axis=1)
        if self.networks_ is None:
            return np.asarray(chances)
        chances *= 1 - self.share_
        for outputs in self.networks_.outputs(self._features(X)):
            own = softmax(np.ascontiguousarray(outputs.T, dtype=np.float64), axis=1)
            chances += self.share_ / len(self.networks_.biases[0]) * own
        return np.asarray(chances)

    def predict(self, X: FloatArray) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _trees(self, X: FloatArray, codes: IntArray, sample_weight: FloatArray | None) -> BoostedTrees:
        from sklearn.ensemble import (
            HistGradientBoostingClassifier,  # slow to import, and needless for predicting
        )

        boosting = HistGradientBoostingClassifier(
            max_iter=int(np.clip(60 * (len(X) / 1_000) ** 0.25, 50, 150)),
            max_leaf_nodes=12 if len(X) < 3_000 else 32,
            min_samples_leaf=8 if len(X) < 3_000 else 20,
            max_features=0.4,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=self.random_state,
        )
        return BoostedTrees.fit(boosting, X, codes, sample_weight)

    def _features(self, X: FloatArray) -> FloatArray:
        return np.clip(X[:, self.read_], -1e6, 1e6)  # within single precision, even after scaling

    def _networks(self, X: FloatArray, codes: IntArray, weights: FloatArray | None) -> Networks:
        loss, n_rows = _CrossEntropy(codes, len(self.classes_), weights), len(X)
        steps = int(np.clip(10 * n_rows**0.55 * (1 + len(self.classes_) / 20), 200, 5_000))
        batch = 96 if n_rows < 30_000 else 256
        if self.trees_ is None:
            steps = min(steps, n_rows // 3 + 200, _MOST_OUTPUTS_TRAINED // (batch * len(self.classes_)) + 200)
        schedule = Schedule((48, 48), steps, batch, 0.01, 12, (Team(0.15),))
        examples = Examples(self._features(X), np.arange(n_rows) * FOLDS // n_rows, weights)
        networks, _ = train_networks(examples, loss, schedule, self.random_state or 0, "training networks")
        networks.biases[-1] += loss.prior
        return networks


class _CrossEntropy:
    """Of logits that are the outputs plus the logarithm of each class's share."""

    def __init__(self, codes: IntArray, n_classes: int, weights: FloatArray | None) -> None:
        totals = np.bincount(codes, weights, n_classes)
        self._codes, self.n_outputs = codes, n_classes
        self.prior = np.log(totals / totals.sum() + 1e-9).astype(np.float32)

    def gradient(self, outputs: Singles, rows: IntArray) -> Singles:
        chances: Singles = softmax(outputs + self.prior, axis=-1)
        chances -= self._codes[rows][..., None] == np.arange(self.n_outputs)
        return chances

    def values(self, outputs: Singles, rows: IntArray) -> FloatArray:
        logs = log_softmax(outputs + self.prior, axis=-1)
        return -np.asarray(logs[np.arange(len(rows)), self._codes[rows]], dtype=np.float64)

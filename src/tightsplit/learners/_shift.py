"""Estimating likelihood ratios for covariate shift."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from .._errors import Setting
from ..columns._features import Features
from ..core._arrays import FloatArray
from ..core._rows import Rows, as_rows, count_rows, take_rows
from ..core._state import saved_as

_MOST_ROWS = 20_000
_LEAST_ROWS = 10
_LARGEST_LOG_RATIO = 5.0


@saved_as("LikelihoodRatio", "features classifier prior_log_odds largest_log_ratio")
@dataclass(frozen=True, eq=False)
class LikelihoodRatio:
    """How much likelier each row is in deployment than in the table: the odds of a classifier of the two."""

    features: Features
    classifier: Any
    prior_log_odds: float
    largest_log_ratio: float

    @classmethod
    def learn(cls, X: Rows, deployment_X: Rows, seed: int, columns: list[int] | None) -> Self:
        """Learn from training rows and unlabelled deployment rows, by the classifier that predicts better."""
        rng = np.random.default_rng(seed)
        samples = [
            take_rows(rows, rng.permutation(count_rows(rows))[:_MOST_ROWS])
            for rows in (X, as_rows(deployment_X))
        ]
        sizes = [count_rows(sample) for sample in samples]
        features = Features.learn(samples[0], columns=columns)
        if min(sizes) < _LEAST_ROWS or not features.n_columns:
            raise ValueError(
                f"Estimating the shift takes a table with {_LEAST_ROWS} or more rows on each side. "
                f"Pass {Setting('likelihood_ratio')} instead."
            )
        matrix = np.vstack([features.matrix(sample) for sample in samples])
        deployed = np.repeat([0, 1], sizes)
        if len(apart := _telling_columns(matrix, deployed)):
            raise ValueError(
                f"Column {features.name_of(apart[0])!r} takes other values in {Setting('deployment_X')} "
                "than in the table, as an identifier or a date does. No weights can bridge that: leave it "
                "out."
            )

        def loss(classifier: Any) -> float:
            chance = cross_val_predict(
                classifier, matrix, deployed, cv=StratifiedKFold(3), method="predict_proba"
            )
            return float(log_loss(deployed, chance))

        boosting = HistGradientBoostingClassifier(
            max_iter=50, max_depth=3, min_samples_leaf=30, early_stopping=False, random_state=seed
        )
        best = min([LogisticRegression(max_iter=1000), boosting], key=loss)
        return cls(
            features, best.fit(matrix, deployed), float(np.log(sizes[1] / sizes[0])), _LARGEST_LOG_RATIO
        )

    def __call__(self, X: Rows) -> FloatArray:
        log_ratio = self.classifier.decision_function(self.features.matrix(X)) - self.prior_log_odds
        return np.asarray(
            np.exp(np.clip(log_ratio, -self.largest_log_ratio, self.largest_log_ratio)), dtype=np.float64
        )


def _telling_columns(matrix: FloatArray, deployed: Any) -> Any:
    """The features in which nearly every deployment row lies beyond all of the table's."""
    table, new = matrix[deployed == 0], matrix[deployed == 1]
    beyond = (new < table.min(axis=0)) | (new > table.max(axis=0))
    return np.flatnonzero(beyond.mean(axis=0) > 0.95)

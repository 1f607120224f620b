"""Estimating likelihood ratios for covariate shift."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sklearn

from .._errors import Setting
from ..columns._description import places_of
from ..columns._features import MOST_FEATURES, Features
from ..columns._frames import as_frame, column_labels
from ..core._arrays import FloatArray, IntArray
from ..core._rows import Rows, as_rows, count_rows, take_rows
from ..core._state import saved_as

_MOST_ROWS = 20_000
_LEAST_ROWS = 10
_MOST_COMPARED = 10_000
_FEW_FEATURES = 20
_CLEARLY_MOVED = 3.5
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
        """Learn from training rows and unlabelled deployment rows, by the classifier that predicts better.

        The target can depend on a shifted column that the model does not read, so `columns` limits nothing:
        it only tells which of them the new rows must have.
        """
        rng = np.random.default_rng(seed)
        samples = [
            take_rows(rows, rng.permutation(count_rows(rows))[:_MOST_ROWS])
            for rows in (X, as_rows(deployment_X))
        ]
        sizes = [count_rows(sample) for sample in samples]
        features = Features.learn(
            samples[0], columns=_shared_columns(samples[0], samples[1], columns), most=_MOST_COMPARED
        )
        if min(sizes) < _LEAST_ROWS or not features.n_columns:
            raise ValueError(
                f"Estimating the shift takes a table with {_LEAST_ROWS} or more rows on each side. "
                f"Pass {Setting('likelihood_ratio')} instead."
            )
        table, new = (features.matrix(sample) for sample in samples)
        kept = _shifted_features(features, table, new, columns)
        features, matrix = features.keeping(kept), np.vstack([table[:, kept], new[:, kept]])
        deployed = np.repeat([0, 1], sizes)

        def loss(classifier: Any) -> float:
            chance = sklearn.model_selection.cross_val_predict(
                classifier,
                matrix,
                deployed,
                cv=sklearn.model_selection.StratifiedKFold(3),
                method="predict_proba",
            )
            return float(sklearn.metrics.log_loss(deployed, chance))

        boosting = sklearn.ensemble.HistGradientBoostingClassifier(
            max_iter=50, max_depth=3, min_samples_leaf=30, early_stopping=False, random_state=seed
        )
        best = min([sklearn.linear_model.LogisticRegression(max_iter=1000), boosting], key=loss)
        return cls(
            features, best.fit(matrix, deployed), float(np.log(sizes[1] / sizes[0])), _LARGEST_LOG_RATIO
        )

    def require_columns(self, X: Rows) -> None:
        """Raise if a frame lacks a column that is weighed, which may be one that the model does not read."""
        if (columns := self.features.encoding.columns) is not None and column_labels(X) is not None:
            columns.used_part(X)

    def __call__(self, X: Rows) -> FloatArray:
        log_ratio = self.classifier.decision_function(self.features.matrix(X)) - self.prior_log_odds
        return np.asarray(
            np.exp(np.clip(log_ratio, -self.largest_log_ratio, self.largest_log_ratio)), dtype=np.float64
        )


def _shared_columns(X: Rows, deployment_X: Rows, read: list[int] | None) -> list[int] | None:
    """The columns that the model reads, and any others that the new rows have values of."""
    if read is None:
        return None
    names, new = column_labels(X), as_frame(deployment_X)
    places = list(range(new.shape[1])) if names is None else places_of(list(new.columns), names)
    filled = (at for at, place in enumerate(places) if place is not None and new.iloc[:, place].nunique() > 1)
    return sorted({*read, *filled})


def _shifted_features(
    features: Features, table: FloatArray, new: FloatArray, read: list[int] | None
) -> IntArray:
    """The features to weigh by. Of many, only those that have clearly moved, since the rest add noise."""
    apart = ((new < table.min(axis=0)) | (new > table.max(axis=0))).mean(axis=0) > 0.95
    for feature in np.flatnonzero(apart).tolist():
        if read is None or features.position_of(feature) in read:
            raise ValueError(
                f"Column {features.name_of(feature)!r} takes other values in {Setting('deployment_X')} than "
                "in the table, as an identifier or a date does. No weights can bridge that: leave it out."
            )
    if np.count_nonzero(~apart) <= _FEW_FEATURES:
        return np.flatnonzero(~apart)
    moved = np.maximum(_contrast(table, new), _contrast(np.abs(table), np.abs(new))) * ~apart
    count = np.clip(np.count_nonzero(moved > _CLEARLY_MOVED), 1, MOST_FEATURES)
    return np.sort(np.argsort(-moved, kind="stable")[:count])


def _contrast(first: FloatArray, second: FloatArray) -> FloatArray:
    """The difference of each column's means, in standard errors."""
    error = np.sqrt(first.var(axis=0) / len(first) + second.var(axis=0) / len(second))
    return np.asarray(np.abs(first.mean(axis=0) - second.mean(axis=0)) / np.maximum(error, 1e-12))

"""A second opinion on the target: kernel ridge regression with a learned metric.

It is smooth where trees are stepped and curved where linear models are flat, so it tends to see what the
user's model misses. It is quick to cross-validate, and is stored as plain arrays.

1. Gaussian bumps at a few hundred points, whitened (Nyström), plus the features, make a ridge regression.
2. The mean outer product of that fit's gradients shows which directions matter, and its square root
   becomes the metric of the next fit (Radhakrishnan et al., "Mechanism for feature learning in neural
   networks and backpropagation-free machine learning models").
3. The metric comes from one half of the rows and is judged on the other, both ways round, so that held-out
   predictions stay honest. The two fits are averaged.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..columns._kinds import FREQUENT
from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as

_PENALTIES = 10.0 ** np.arange(-6, 3.1, 0.5)
_LINEAR_WEIGHT = 0.3
_METRIC_SHARPNESS = 0.4
_METRIC_LANDMARKS = 120
_METRIC_ROWS = 3_000
_METRIC_ROUNDS = 2
_FOLDS = 3
_ROWS_IN_CACHE = 256


@saved_as("KernelFit", "projection landmarks heights slopes intercept")
@dataclass(frozen=True, eq=False)
class KernelFit:
    """f(x) = intercept + x·slopes + Σ heights·exp(-|x·projection - landmark|²)."""

    projection: FloatArray
    landmarks: FloatArray
    heights: FloatArray
    slopes: FloatArray
    intercept: float

    def predict(self, features: FloatArray) -> FloatArray:
        """f at each row."""
        result: FloatArray = features @ self.slopes + self.intercept
        rows, landmarks = _lifted(features @ self.projection, self.landmarks)
        for start in range(0, len(features), _ROWS_IN_CACHE):
            exponents = rows[start : start + _ROWS_IN_CACHE] @ landmarks
            result[start : start + _ROWS_IN_CACHE] += np.exp(exponents, out=exponents) @ self.heights
        return result

    def times(self, weight: float) -> "KernelFit":
        """The fit multiplied by a number."""
        return replace(
            self,
            heights=weight * self.heights,
            slopes=weight * self.slopes,
            intercept=weight * self.intercept,
        )


def cross_fitted_kernels(
    features: FloatArray, y: FloatArray, units: IntArray, sharpnesses: tuple[float, ...], n_landmarks: int
) -> Iterator[tuple[list[KernelFit], FloatArray]]:
    """For each sharpness, two fits whose sum is the regression, and held-out predictions of every row."""
    odd = units % 2 == 1
    halves = [(half, learned_metric(features[~half], y[~half], units[~half])) for half in (odd, ~odd)]
    # Bumps among the other half's rows: a bump on a judged row would keep a trace of it.
    own = [_landmarks(features[~half], metric, n_landmarks) for half, metric in halves]
    for sharpness in sharpnesses:
        fits, held_out = [], np.empty(len(y))
        for (half, metric), landmarks in zip(halves, own, strict=True):
            fit, predictions = fit_kernel(features, y, units, metric * np.sqrt(sharpness), landmarks)
            fits.append(fit.times(0.5))
            held_out[half] = predictions[half]
        yield fits, held_out


def quick_kernel(features: FloatArray, y: FloatArray, units: IntArray) -> KernelFit:
    """One small fit, for pilots."""
    projection = learned_metric(features, y, units, rounds=1) * np.sqrt(_METRIC_SHARPNESS)
    return fit_kernel(features, y, units, projection, _landmarks(features, projection, _METRIC_LANDMARKS))[0]


def learned_metric(
    features: FloatArray, y: FloatArray, units: IntArray, rounds: int = _METRIC_ROUNDS
) -> FloatArray:
    """A projection of about unit total variance that stretches the directions along which y changes."""
    features, y, units = features[:_METRIC_ROWS], y[:_METRIC_ROWS], units[:_METRIC_ROWS]
    metric = np.eye(features.shape[1]) / np.sqrt(features.shape[1])
    for _ in range(rounds):
        projection = metric * np.sqrt(_METRIC_SHARPNESS)
        fit, _ = fit_kernel(
            features, y, units, projection, _landmarks(features, projection, _METRIC_LANDMARKS)
        )
        points = features @ projection
        pulls = _bumps(points, fit.landmarks) * fit.heights
        gradients = (
            2 * (pulls @ fit.landmarks - pulls.sum(axis=1)[:, None] * points) @ projection.T + fit.slopes
        )
        strengths, directions = np.linalg.eigh(gradients.T @ gradients)
        strengths = np.sqrt(np.maximum(strengths, 0))
        if strengths.any():
            metric = directions * np.sqrt(strengths / strengths.sum())
    return np.asarray(metric)


def fit_kernel(
    features: FloatArray, y: FloatArray, units: IntArray, projection: FloatArray, landmark_rows: FloatArray
) -> tuple[KernelFit, FloatArray]:
    """The ridge fit whose penalty predicts best, and its held-out predictions."""
    landmarks = landmark_rows @ projection
    spectrum, vectors = np.linalg.eigh(_bumps(landmarks, landmarks))
    kept = spectrum > 1e-10 * spectrum[-1]
    whitening = vectors[:, kept] / np.sqrt(spectrum[kept])
    design = np.hstack([_bumps(features @ projection, landmarks) @ whitening, _LINEAR_WEIGHT * features])
    design_mean = design.mean(axis=0)
    design -= design_mean

    coefficients, errors = _tuned_ridge(design, y - y.mean(), units)
    on_bumps, on_features = np.split(coefficients, [whitening.shape[1]])
    intercept = float(y.mean() - design_mean @ coefficients)
    fit = KernelFit(projection, landmarks, whitening @ on_bumps, _LINEAR_WEIGHT * on_features, intercept)
    return fit, y - errors


def _tuned_ridge(design: FloatArray, y: FloatArray, units: IntArray) -> tuple[FloatArray, FloatArray]:
    """The coefficients under the best penalty, and each row's out-of-fold error.

    Leaving out single rows would be cheaper, but would flatter this fit beside the user's model, which is
    judged on three folds.
    """
    folds = [units % _FOLDS == fold for fold in range(_FOLDS)]
    parts = [design[rows] for rows in folds]
    grams = np.array([part.T @ part for part in parts])
    moments = np.array([part.T @ y[rows] for part, rows in zip(parts, folds, strict=True)])
    gram, moment = grams.sum(axis=0), moments.sum(axis=0)
    errors = np.empty((len(y), len(_PENALTIES)))
    for fold, rows in enumerate(folds):
        errors[rows] = y[rows, None] - parts[fold] @ _solve(gram - grams[fold], moment - moments[fold])
    best = int(np.argmin(np.abs(errors).mean(axis=0)))
    gram[np.diag_indices_from(gram)] += _PENALTIES[best]
    return np.linalg.solve(gram, moment), errors[:, best]


def _solve(gram: FloatArray, moment: FloatArray) -> FloatArray:
    """The coefficients for every penalty."""
    spectrum, vectors = np.linalg.eigh(gram)
    return np.asarray(
        vectors @ ((vectors.T @ moment)[:, None] / (np.maximum(spectrum, 0)[:, None] + _PENALTIES))
    )


def _landmarks(features: FloatArray, projection: FloatArray, count: int) -> FloatArray:
    """Points among the rows, of which none is a row: each is an uneven mix of a few neighbours.

    They are found at even steps, so that neither one group nor one stretch of time supplies them all.
    """
    features = features[:: max(len(features) // _METRIC_ROWS, 1)]
    points = features @ projection
    starts = np.linspace(0, len(points) - 1, min(count, len(points))).astype(int)
    closeness, size = np.matmul(*_lifted(points[starts], points)), min(FREQUENT, len(points))
    nearest = np.sort(np.argpartition(-closeness, size - 1, axis=1)[:, :size], axis=1)
    weights = np.random.default_rng(0).uniform(1, 2, nearest.shape)
    return np.asarray(
        np.einsum("lk,lkf->lf", weights / weights.sum(axis=1, keepdims=True), features[nearest])
    )


def _bumps(points: FloatArray, landmarks: FloatArray) -> FloatArray:
    exponents: FloatArray = np.matmul(*_lifted(points, landmarks))
    np.exp(exponents, out=exponents)
    return exponents


def _lifted(points: FloatArray, landmarks: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Two matrices whose product is minus the squared distances."""
    left = np.column_stack([points, -np.einsum("ij,ij->i", points, points), np.ones(len(points))])
    right = np.vstack(
        [2 * landmarks.T, np.ones(len(landmarks)), -np.einsum("ij,ij->i", landmarks, landmarks)]
    )
    return left, right

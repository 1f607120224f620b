"""What the expansions need of a noise distribution: quantiles, and the density's shape around them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from ..core._arrays import FloatArray

# Finite differences step this share of the distance over which a tail thins out.
_STEP = 1e-4
# On that scale a smooth density's slopes to the left and right differ by about _STEP, a corner's by about 1.
_CORNER = 1e-2
_SYMMETRY_PROBES = np.array([1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5])


class Quantile(NamedTuple):
    """A score's quantile Q, with the score's density g and its slope there: NaN where g is not smooth."""

    value: FloatArray
    density: FloatArray
    density_slope: FloatArray

    @property
    def slope(self) -> FloatArray:
        """Q′."""
        return 1 / self.density

    @property
    def curvature(self) -> FloatArray:
        """Q″."""
        return -self.density_slope / self.density**3

    @property
    def sensitivity(self) -> FloatArray:
        """The paper's G: how far the quantile moves for each unit of variance that is added to the noise."""
        return -self.density_slope / (2 * self.density)


class Noise:
    """A scipy continuous distribution, frozen (`norm(0, 2)`) or of the newer kind (`Normal()`).

    Attributes:
        is_symmetric: Whether it is symmetric about 0.
        tail_index: The β of P(|ε| > x) ≈ x^-β far out: 5 for Student's t(5), and large for a light tail.
    """

    def __init__(self, distribution: Any = None) -> None:
        if distribution is None:
            from scipy.stats import norm

            distribution = norm()
        newer = hasattr(distribution, "icdf")
        names = ("ccdf", "icdf", "iccdf", "variance") if newer else ("sf", "ppf", "isf", "var")
        try:
            self.pdf, self.cdf = distribution.pdf, distribution.cdf
            self.sf, self.ppf, self.isf, variance = (getattr(distribution, name) for name in names)
            width = float(self.isf(0.25) - self.ppf(0.25))
        except (AttributeError, TypeError):
            width = np.nan
        if not 0 < width < np.inf:
            raise ValueError(
                "noise must be one continuous scipy distribution with valid parameters, such as "
                f"scipy.stats.t(5); got {distribution!r}."
            )
        self.variance = float(variance())
        low, high = self.ppf(_SYMMETRY_PROBES), self.isf(_SYMMETRY_PROBES)
        self.is_symmetric = bool(np.allclose(-low, high, rtol=1e-7, atol=1e-9 * width))
        near, far = self._reach(np.array([1e-9, 1e-12]))
        self.tail_index = round(float(np.log(1e3) / np.log(far / near)), 2) if far > near else np.inf

    def lower(self, tail: Any) -> Quantile:
        """The quantile of ε with probability `tail` below it."""
        return _describe(self.pdf, self.ppf(tail), tail)

    def upper(self, tail: Any) -> Quantile:
        """The quantile of ε with probability `tail` above it."""
        return _describe(self.pdf, self.isf(tail), tail)

    def absolute(self, tail: Any) -> Quantile:
        """The quantile of |ε| with probability `tail` above it."""
        high = self._reach(tail / 2)
        if not self.is_symmetric:
            low = np.zeros_like(high)
            for _ in range(64):
                middle = (low + high) / 2
                too_low = self.sf(middle) + self.cdf(-middle) > tail
                low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        return _describe(lambda a: self.pdf(a) + self.pdf(-a), high, tail)

    def bias_sensitivity(self, a: FloatArray) -> FloatArray:
        """The paper's H: how far the quantile a of |ε| moves for each unit of the model's bias."""
        above, below = self.pdf(a), self.pdf(-a)
        return np.asarray((below - above) / (above + below))

    def blurred_reach(self, tail: float, bias: float, deviation: float) -> float:
        """The quantile of |ε - γ| with probability `tail` above it, for a normal γ."""
        errors = bias + deviation * ndtri((np.arange(400) + 0.5) / 400)

        def excess(a: float) -> float:
            return float(np.mean(self.sf(errors + a) + self.cdf(errors - a))) - tail

        return float(brentq(excess, 0, float(self._reach(tail / 4)) + np.abs(errors).max()))

    def _reach(self, tail: Any) -> FloatArray:
        return np.asarray(np.maximum(np.abs(self.ppf(tail)), np.abs(self.isf(tail))))


def _describe(pdf: Any, value: FloatArray, tail: Any) -> Quantile:
    density = np.asarray(pdf(value))
    density = np.where((density > 0) & (density < np.inf), density, np.nan)
    step = _STEP * np.minimum(tail, 1 - tail) / density
    left, right = pdf(value - step), pdf(value + step)
    smooth = np.abs(left - 2 * density + right) <= _CORNER * _STEP * density
    return Quantile(value, density, np.where(smooth, (right - left) / (2 * step), np.nan))

"""The theory of *On Optimal Data Splitting for Split Conformal Prediction*, with no data and no fitting.

An interval is longer than the oracle's for two reasons: the model errs, less so with more training rows,
and the threshold is a sample quantile, less biased with more calibration rows.

1. An error rate (`LeastSquares`, `PowerLaw`) gives the model's `ErrorMoments` at any training size.
2. `length_moments` expands the mean and variance of length from those and the noise's distribution.
3. `best_split` minimises that expansion over whole splits, and `rows_needed` inverts it.

Without constants, only the growth n_train ∝ n_calibration^b is known: `split_exponent` gives b, and
`extrapolate_share` uses it to carry a share from a small sample to a large one.
"""

from ._checks import NotApplicableError
from ._expansions import LengthMoments, length_moments, oracle_length
from ._exponents import extrapolate_share, kernel_decay, network_decay, split_exponent
from ._optimum import BestSplit, best_split, rows_needed
from ._rates import ErrorMoments, ErrorRate, LeastSquares, PowerLaw

__all__ = [
    "BestSplit",
    "ErrorMoments",
    "ErrorRate",
    "LeastSquares",
    "LengthMoments",
    "NotApplicableError",
    "PowerLaw",
    "best_split",
    "extrapolate_share",
    "kernel_decay",
    "length_moments",
    "network_decay",
    "oracle_length",
    "rows_needed",
    "split_exponent",
]

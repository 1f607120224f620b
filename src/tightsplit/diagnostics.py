"""Where intervals cover and where they miss: by prediction, by width, by a feature and by level.

The guarantee is an average over rows, so a model can keep it and still cover one kind of row too rarely.
Give these functions labelled rows that the model has never seen. Each coverage comes with its exact
(Clopper-Pearson) binomial range. `tightsplit.report` draws the results.
"""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from . import metrics
from .audit import as_verdicts, covered_rows
from .core._arrays import FloatArray, IntArray, finite_vector, require_length
from .core._calibration import InfiniteIntervalWarning
from .core._coverage_law import binomial_range
from .core._levels import Levels, as_fraction, as_levels
from .core._rows import Rows
from .estimators._base import ConformalEstimator

__all__ = [
    "Bins",
    "CoverageTable",
    "coverage_by",
    "coverage_by_feature",
    "coverage_by_level",
    "coverage_by_prediction",
    "coverage_by_width",
    "quantile_bins",
]

_MISSING = "(missing)"
_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Bins:
    """Ranges of a number. Each includes its upper edge, the outer two are open, and gaps form one more.

    Examples:
        >>> Bins((0, 10)).label([-3, 10, 99, None]).tolist()
        ['≤ 0', '0 to 10', '> 10', '(missing)']

    Attributes:
        edges: Where one bin ends and the next begins, rising.
    """

    edges: tuple[float, ...]

    def __post_init__(self) -> None:
        if np.isnan(self.edges).any() or any(low >= high for low, high in pairwise(self.edges)):
            raise ValueError(f"The edges of bins must be numbers that rise; got {self.edges!r}.")

    @property
    def names(self) -> list[str]:
        """The name of each code. The last is for missing values."""
        edges = [f"{float(edge):,}".removesuffix(".0") for edge in self.edges]
        if not edges:
            return ["all", _MISSING]
        return [f"≤ {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"> {edges[-1]}", _MISSING]

    def codes(self, values: ArrayLike) -> IntArray:
        """Each value's position in `names`.

        Args:
            values: Numbers, of shape (rows,).

        Returns:
            Shape (rows,).
        """
        numbers = _numbers(values)
        return np.where(np.isnan(numbers), len(self.edges) + 1, np.searchsorted(self.edges, numbers))

    def label(self, values: ArrayLike) -> NDArray[np.object_]:
        """The name of each value's bin, ready to pass as `strata=`.

        Args:
            values: Numbers, of shape (rows,).

        Returns:
            Text, of shape (rows,).
        """
        return np.asarray(np.array(self.names, dtype=object)[self.codes(values)])


def quantile_bins(values: ArrayLike, n_bins: int = 5) -> Bins:
    """Bins of about equal size, with round edges. Equal values always share a bin.

    For strata, learn the edges once and use them for every later row. Coverage per stratum is exact if the
    edges come from rows that do not calibrate, such as unlabelled ones.

    Examples:
        >>> quantile_bins([0, 0, 0, 0, 0, 0, 1.7, 2.2, 14, 31], n_bins=3).names
        ['≤ 0', '0 to 8', '> 8', '(missing)']

    Args:
        values: Numbers, of shape (rows,). Missing ones are passed over.
        n_bins: The most bins.

    Returns:
        The bins, whose `label` names the bin of any value.
    """
    _check_bin_count(n_bins)
    numbers = _numbers(values)
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    cuts = np.arange(len(distinct) - 1)
    if len(distinct) > n_bins:
        # A block of ties counts for one bin at most, so that it leaves the others to the other values.
        largest = np.sort(counts)[::-1][:n_bins]
        bin_size = ((counts.sum() - largest.cumsum() + largest) / np.arange(n_bins, 0, -1)).min()
        below = np.minimum(counts, bin_size).cumsum()[:-1]
        cuts = np.unique(np.searchsorted((below[:-1] + below[1:]) / 2, np.arange(1, n_bins) * bin_size))
    return Bins(tuple(_roundest(float(distinct[cut]), float(distinct[cut + 1])) for cut in cuts))


@dataclass(frozen=True, eq=False)
class CoverageTable:
    """The coverage of each of several sets of rows. `print` it, or plot it with `report.plot_coverage`.

    Attributes:
        by: What divides the rows.
        labels: The name of each set.
        n_rows: Its number of rows.
        covered: How many of them are covered.
        certainty: How often the range from `low` to `high` holds a set's true coverage, at least.
    """

    by: str
    labels: list[Any]
    n_rows: IntArray
    covered: IntArray
    certainty: float = 0.95

    def __post_init__(self) -> None:
        as_fraction(self.certainty, "certainty")

    @property
    def coverage(self) -> FloatArray:
        """The share of each set that is covered."""
        return self.covered / self.n_rows

    @property
    def low(self) -> FloatArray:
        """The lower end of each exact range."""
        return binomial_range(self.covered, self.n_rows, self.certainty)[0]

    @property
    def high(self) -> FloatArray:
        """The upper end of each exact range."""
        return binomial_range(self.covered, self.n_rows, self.certainty)[1]

    def to_frame(self) -> pd.DataFrame:
        """The figures, a row for each set."""
        columns = {name: getattr(self, name) for name in ("n_rows", "covered", "coverage", "low", "high")}
        return pd.DataFrame(columns, index=pd.Index(self.labels, name=self.by, tupleize_cols=False))

    def __str__(self) -> str:
        return str(self.to_frame().to_string(float_format="{:.3f}".format))


def coverage_by(
    covered: ArrayLike, values: Any, *, n_bins: int | None = None, name: str = "", certainty: float = 0.95
) -> CoverageTable:
    """The coverage within bins of a number or a date, or within the categories of anything else.

    Examples:
        >>> print(coverage_by([1, 1, 0, 1, 1], ["a", "a", "b", "b", "b"], name="site"))
        ... # doctest: +NORMALIZE_WHITESPACE
              n_rows  covered  coverage   low  high
        site
        b          3        2     0.667 0.094 0.992
        a          2        2     1.000 0.158 1.000

    Args:
        covered: Whether each row was covered at one level, of shape (rows,).
        values: One value a row. Missing ones form a set of their own.
        n_bins: The most bins (5 by default), or the most categories (12); rarer ones are pooled.
        name: What the values are; by default, the name of their column.
        certainty: Of each exact range.

    Returns:
        A table with a line for each bin or category.
    """
    verdicts = as_verdicts(covered)
    if verdicts.shape[1] != 1:
        raise ValueError("Give the intervals or verdicts of one level at a time, such as intervals[:, :, 0].")
    column = _column(values)
    require_length(column, len(verdicts), "values")
    codes, labels = _sets(column, n_bins)
    n_rows = np.bincount(codes, minlength=len(labels))
    hits = np.bincount(codes[verdicts[:, 0]], minlength=len(labels))
    present = np.flatnonzero(n_rows)
    name = name or str(getattr(values, "name", None) or "value")
    return CoverageTable(name, [labels[code] for code in present], n_rows[present], hits[present], certainty)


def coverage_by_feature(
    y: ArrayLike,
    intervals: ArrayLike,
    feature: Any,
    *,
    n_bins: int | None = None,
    name: str = "",
    certainty: float = 0.95,
) -> CoverageTable:
    """The coverage of intervals by one feature, numeric or text.

    Args:
        y: The targets, of shape (rows,).
        intervals: Their intervals at one level, of shape (rows, 2).
        feature: One value a row.
        n_bins: As in `coverage_by`.
        name: Likewise.
        certainty: Likewise.

    Returns:
        A table with a line for each bin or category.
    """
    return coverage_by(metrics.covered(y, intervals), feature, n_bins=n_bins, name=name, certainty=certainty)


def coverage_by_prediction(
    y: ArrayLike,
    intervals: ArrayLike,
    prediction: ArrayLike,
    *,
    n_bins: int | None = None,
    name: str = "prediction",
    certainty: float = 0.95,
) -> CoverageTable:
    """The coverage of intervals by predicted value. Bins of the target would mislead: its extremes miss.

    Args:
        y: The targets, of shape (rows,).
        intervals: Their intervals at one level, of shape (rows, 2).
        prediction: Shape (rows,).
        n_bins: As in `coverage_by`.
        name: Likewise.
        certainty: Likewise.

    Returns:
        A table with a line for each bin.
    """
    values = finite_vector(prediction, "The prediction")
    return coverage_by_feature(y, intervals, values, n_bins=n_bins, name=name, certainty=certainty)


def coverage_by_width(
    y: ArrayLike,
    intervals: ArrayLike,
    *,
    n_bins: int | None = None,
    name: str = "width",
    certainty: float = 0.95,
) -> CoverageTable:
    """The coverage of intervals by their width. Widths that differ only by rounding share a bin.

    Args:
        y: The targets, of shape (rows,).
        intervals: Their intervals at one level, of shape (rows, 2).
        n_bins: As in `coverage_by`.
        name: Likewise.
        certainty: Likewise.

    Returns:
        A table with a line for each bin.
    """
    verdicts, bounds = metrics.covered(y, intervals), np.asarray(intervals, dtype=np.float64)
    widths = (bounds[:, 1] - bounds[:, 0]).ravel()
    rounding = 8 * np.spacing(np.abs(bounds[np.isfinite(bounds)]).max(initial=0))
    distinct, position = np.unique(widths, return_inverse=True)
    firsts = distinct[np.append(True, np.diff(distinct) > rounding)]
    merged = firsts[np.searchsorted(firsts, distinct, side="right") - 1]
    return coverage_by(verdicts, merged[position], n_bins=n_bins, name=name, certainty=certainty)


def coverage_by_level(
    model: ConformalEstimator,
    X: Rows | None,
    y: Any,
    levels: Levels | None = None,
    *,
    certainty: float = 0.95,
    strata: Any = None,
    subgroups: Any = None,
    likelihood_ratio: ArrayLike | None = None,
    prediction: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
) -> CoverageTable:
    """The coverage of a fitted regressor's intervals, or a classifier's sets, at each level.

    A level that the calibration is too small for has infinite bounds, which cover every row.

    Args:
        model: The fitted estimator.
        X: Rows that it has never seen.
        y: Their targets.
        levels: By default 0.1, 0.2, ..., 0.9 and 0.95; for CV+, those from 0.5.
        certainty: Of each exact range.
        strata: Needed if the model's `conditions_` names it.
        subgroups: Likewise.
        likelihood_ratio: Likewise.
        prediction: Likewise.
        probabilities: Likewise.

    Returns:
        A table whose labels are the levels.
    """
    if levels is None:
        levels = [level for level in _LEVELS if level >= 0.5 or model.guarantee_.method != "cross"]
    exact = as_levels(levels)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InfiniteIntervalWarning)
        verdicts = covered_rows(
            model,
            X,
            y,
            exact,
            strata=strata,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            prediction=prediction,
            probabilities=probabilities,
        )
    n_rows = np.full(len(exact), len(verdicts))
    return CoverageTable("level", list(map(float, exact)), n_rows, verdicts.sum(axis=0), certainty)


def _check_bin_count(n_bins: Any) -> None:
    if not isinstance(n_bins, int | np.integer) or n_bins < 1:
        raise ValueError(f"n_bins must be a whole number, 1 or more; got {n_bins!r}.")


def _column(values: Any) -> pd.Series:
    if isinstance(values, pd.Series | pd.Categorical | list | tuple):
        return pd.Series(values).infer_objects()
    array = np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"Give one value a row, not an array of shape {array.shape}.")
    return pd.Series(array).infer_objects()


def _numbers(values: Any) -> FloatArray:
    column = _column(values)
    if column.dtype.kind not in "fiub" and not (
        column.isna().all() or isinstance(column.dtype, pd.CategoricalDtype)
    ):
        raise ValueError(f"Bins are for numbers, but these values are of type {column.dtype}.")
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))


def _sets(column: pd.Series, n_bins: int | None) -> tuple[IntArray, list[Any]]:
    """Each row's set, and the names of the sets."""
    dated, most = column.dtype.kind == "M", 5 if n_bins is None else n_bins
    _check_bin_count(most)
    if dated or (column.dtype.kind in "fiu" and column.nunique() > most):
        numbers = column.rank(method="dense") if dated else column
        bins = quantile_bins(numbers, most)
        codes, names = bins.codes(numbers), bins.names
        if dated:
            for code, days in column.groupby(codes).agg(["min", "max"]).dropna().iterrows():
                names[code] = f"{days['min']:%Y-%m-%d} to {days['max']:%Y-%m-%d}"
        return codes, names
    counts = column.value_counts(sort=False)
    counts, most = counts[counts > 0], 12 if n_bins is None else n_bins
    kept = counts.sort_values(ascending=False, kind="stable").iloc[
        : most if len(counts) <= most else most - 1
    ]
    if column.dtype.kind in "fiub" or getattr(column.dtype, "ordered", False):
        kept = kept.sort_index()
    codes = np.where(column.isna(), len(kept) + 1, kept.index.get_indexer(column) % (len(kept) + 1))
    names = [f"{label:.6g}" if isinstance(label, float) else label for label in kept.index.tolist()]
    return codes, [*names, f"({len(counts) - len(kept):,} others)", _MISSING]


def _roundest(low: float, high: float) -> float:
    """A number with few digits that is at least `low` and below `high`."""
    if np.isinf(low) or np.isinf(high) or low == 0:
        return low
    candidates = (float(f"{value:.{digits}e}") for digits in range(17) for value in (low, low / 2 + high / 2))
    return next((edge for edge in candidates if low <= edge < high), low)

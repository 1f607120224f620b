"""A small dense matrix of features from whatever the model accepts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core import FloatArray, IntArray, count_rows
from ._table import TidyTable

_MOST_CATEGORIES = 24
_LEAST_CATEGORY_ROWS = 5
_MOST_SPARSE_COLUMNS = 100
_FARTHEST = 6.0


@dataclass(frozen=True, eq=False)
class Features:
    """Standardised numbers, and indicators of frequent categories and of gaps.

    Input that is no table, such as documents or images, has no columns here.

    Attributes:
        tidy: Reads tables; None for sparse matrices and for input that is no table.
        sources: The input column that each feature comes from.
        matches: The category code that a feature indicates, -1 if it indicates a gap, NaN for a number.
        centre: Subtracted from each feature.
        scale: Divides each feature.
    """

    tidy: TidyTable | None
    sources: IntArray
    matches: FloatArray
    centre: FloatArray
    scale: FloatArray

    @classmethod
    def learn(cls, X: Any) -> Self:
        """Choose and scale the features on these rows."""
        tidy, pairs = None, []
        if hasattr(X, "tocsr"):
            filled = np.bincount(X.tocsr().indices, minlength=X.shape[1])
            pairs = [(column, np.nan) for column in np.argsort(-filled, kind="stable")[:_MOST_SPARSE_COLUMNS]]
        elif _is_table(X):
            tidy = TidyTable().fit(X)
            pairs = _table_features(tidy, tidy.codes(X))
        sources = np.array([source for source, _ in pairs], dtype=np.int64)
        matches = np.array([match for _, match in pairs], dtype=np.float64)
        values = np.ma.masked_invalid(_unscaled(X, tidy, sources, matches))
        centre, scale = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
        varying = scale > 1e-12 * np.abs(centre)
        scale[~np.isnan(matches)] = 0.5  # rare indicators would otherwise dominate distances
        return cls(tidy, sources[varying], matches[varying], centre[varying], scale[varying])

    @property
    def n_columns(self) -> int:
        """The number of features."""
        return len(self.sources)

    def subset(self, columns: IntArray) -> "Features":
        """Only these features."""
        return Features(
            self.tidy, self.sources[columns], self.matches[columns], self.centre[columns], self.scale[columns]
        )

    def matrix(self, X: Any) -> FloatArray:
        """The features of these rows. Gaps take the mean, and outliers are drawn in."""
        values = _unscaled(X, self.tidy, self.sources, self.matches)
        values -= self.centre
        values /= self.scale
        values[np.isnan(values)] = 0
        return np.clip(values, -_FARTHEST, _FARTHEST, out=values)


def _is_table(X: Any) -> bool:
    if isinstance(X, list):
        return (
            all(isinstance(row, list | tuple | np.ndarray) for row in X)
            and np.array(X, dtype=object).ndim == 2
        )
    return len(X.shape) == 2


def _table_features(tidy: TidyTable, codes: FloatArray) -> list[tuple[int, float]]:
    gaps = np.isnan(codes)
    pairs = [(int(column), -1.0) for column in np.flatnonzero(gaps.sum(axis=0) >= _LEAST_CATEGORY_ROWS)]
    for column, categories in enumerate(tidy.categories_):
        if not categories:
            pairs.append((column, np.nan))
            continue
        counts = np.bincount(codes[~gaps[:, column], column].astype(np.int64))
        shown = 1 if len(counts) == 2 else _MOST_CATEGORIES
        pairs += [(column, float(code)) for code in np.flatnonzero(counts[:shown] >= _LEAST_CATEGORY_ROWS)]
    return pairs


def _unscaled(X: Any, tidy: TidyTable | None, sources: IntArray, matches: FloatArray) -> FloatArray:
    if not len(sources):
        return np.empty((count_rows(X), 0))
    if hasattr(X, "tocsr"):
        values: FloatArray = X.tocsr()[:, sources].toarray().astype(np.float64)
    elif tidy is None:  # learned on a sparse matrix
        values = np.asarray(X, dtype=np.float64)[:, sources]
    else:
        values = tidy.codes(X)[:, sources]
    indicators = np.flatnonzero(~np.isnan(matches))
    if len(indicators):
        taken, wanted = values[:, indicators], matches[indicators]
        values[:, indicators] = np.where(wanted < 0, np.isnan(taken), taken == wanted)
    return values

"""A small dense matrix of features from whatever the model accepts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core import FloatArray, IntArray, as_rows, count_rows, take_rows
from ._protocol import HeldOut
from ._table import TidyTable

MOST_FEATURES = 100
FARTHEST = 6.0
LARGEST_TO_SQUARE = 1e150
_MOST_CATEGORIES = 32
_LEAST_CATEGORY_ROWS = 5
_MOST_SPARSE_COLUMNS = 1_000
_MOST_LEARNING_ROWS = 3_000
_CELLS_A_BLOCK = 2_000_000
# By their own spread, rare indicators would dominate every distance.
_INDICATOR_SCALE = 0.5


@dataclass(frozen=True, eq=False)
class Features:
    """Standardised numbers, and indicators of frequent categories and of gaps.

    Input that is no table, such as documents or images, has no columns here.

    Attributes:
        columns: The positions of the input columns that may be read; None for all.
        names: Their names, if the input was a frame.
        tidy: Reads tables; None for numeric matrices and for input that is no table.
        sources: The input column that each feature comes from.
        matches: The category code that a feature indicates, -1 if it indicates a gap, NaN for a number.
        centre: Subtracted from each feature.
        scale: Divides each feature.
        complete: Whether these features hold all that the input does.
    """

    columns: list[int] | None
    names: list[Any] | None
    tidy: TidyTable | None
    sources: IntArray
    matches: FloatArray
    centre: FloatArray
    scale: FloatArray
    complete: bool

    @classmethod
    def learn(cls, X: Any, guides: FloatArray | None = None, columns: list[int] | None = None) -> Self:
        """Choose and scale the features on these rows, from the given columns.

        The first column of `guides` is the target: a feature that is a copy of it is left out. Of too many
        features, keep those that correlate most with a guide, or else the first.
        """
        labels = np.array(X.columns, dtype=object).tolist() if hasattr(X, "columns") else None
        names = [labels[column] for column in columns] if columns and labels else None
        X, tidy, pairs = _chosen(X, columns, names), None, []
        if hasattr(X, "tocsr"):
            filled = np.bincount(X.tocsr().indices, minlength=X.shape[1])
            pairs = [
                (int(column), np.nan) for column in np.argsort(-filled, kind="stable")[:_MOST_SPARSE_COLUMNS]
            ]
        elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiub":
            pairs = _table_features(X.astype(np.float64, copy=False), [[]] * X.shape[1])
        elif _is_table(X):
            tidy = TidyTable().fit(X)
            pairs = _table_features(tidy.codes(X), tidy.categories_)
        sources = np.array([source for source, _ in pairs], dtype=np.int64)
        matches = np.array([match for _, match in pairs], dtype=np.float64)

        values = _unscaled(X, tidy, sources, matches)
        if guides is not None:
            values[:, (values == guides[:, :1]).all(axis=0)] = 0
        known = np.isfinite(values)
        counts = np.maximum(known.sum(axis=0), 1)
        centre = np.where(known, values, 0).sum(axis=0) / counts
        values = np.where(known, values - centre, 0)
        scale = np.sqrt(np.einsum("ij,ij->j", values, values) / counts)
        kept = np.flatnonzero(np.isfinite(scale) & (scale > 1e-12 * np.abs(centre)))
        complete = 0 < len(kept) <= MOST_FEATURES and not _drops_columns(X, tidy)
        if len(kept) > MOST_FEATURES and guides is not None:
            guides = (guides - guides.mean(axis=0)) / np.maximum(guides.std(axis=0), np.finfo(float).tiny)
            relevance = np.abs(values[:, kept].T @ guides).max(axis=1) / scale[kept]
            kept = kept[np.argsort(-relevance, kind="stable")]
        kept = kept[:MOST_FEATURES]
        scale[~np.isnan(matches)] = _INDICATOR_SCALE
        return cls(columns, names, tidy, sources[kept], matches[kept], centre[kept], scale[kept], complete)

    @classmethod
    def for_errors(cls, held_out: HeldOut, columns: list[int] | None) -> tuple[Self, HeldOut]:
        """Features for learning the errors, and the rows that remain to learn them from.

        Rows that picked the best of many columns would flatter those columns, so they are set aside.
        """
        n_rows = len(held_out.y)
        sample = np.unique(np.linspace(0, n_rows - 1, _MOST_LEARNING_ROWS).astype(np.int64))
        features = cls.learn(take_rows(held_out.X, sample), held_out.y[sample, None], columns)
        cut = int(np.searchsorted(held_out.units, held_out.units[min(n_rows // 4, _MOST_LEARNING_ROWS)]))
        if features.complete or features.n_columns < MOST_FEATURES or cut < _LEAST_CATEGORY_ROWS:
            return features, held_out
        screen, rest = held_out.take(np.arange(cut)), held_out.take(np.arange(cut, n_rows))
        return cls.learn(
            screen.X, np.column_stack([screen.y, screen.residuals, np.abs(screen.residuals)]), columns
        ), rest

    @property
    def n_columns(self) -> int:
        """The number of features."""
        return len(self.sources)

    def name_of(self, feature: int) -> Any:
        """The name, or else the position, of the input column behind a feature."""
        source = int(self.sources[feature])
        if self.tidy is not None and hasattr(self.tidy, "feature_names_in_"):
            return self.tidy.columns_[source]
        return source if self.columns is None else self.columns[source]

    def blocks(self, X: Any) -> Iterator[tuple[slice, FloatArray]]:
        """The features, some rows at a time. Gaps take the mean, and outliers are drawn in."""
        X = _chosen(as_rows(X), self.columns, self.names)
        n_rows, n_inputs = count_rows(X), 1 if self.tidy is None else self.tidy.n_features_in_
        step = max(_CELLS_A_BLOCK // max(n_inputs, MOST_FEATURES), 1)
        for start in range(0, n_rows, step):
            rows = slice(start, min(start + step, n_rows))
            block = X if n_rows <= step else take_rows(X, np.arange(rows.start, rows.stop))
            values = _unscaled(block, self.tidy, self.sources, self.matches)
            values -= self.centre
            values /= self.scale
            values[~np.isfinite(values)] = 0
            yield rows, np.clip(values, -FARTHEST, FARTHEST, out=values)

    def matrix(self, X: Any) -> FloatArray:
        """The features of all the rows."""
        return np.vstack([np.empty((0, self.n_columns)), *(values for _, values in self.blocks(X))])


def _chosen(X: Any, columns: list[int] | None, names: list[Any] | None) -> Any:
    if columns is None:
        return X
    if not columns:
        return np.empty((count_rows(X), 0))
    if hasattr(X, "columns"):
        return X[[X.columns[column] for column in columns] if names is None else names]
    return np.asarray(X)[:, columns]


def _drops_columns(X: Any, tidy: TidyTable | None) -> bool:
    if tidy is None:
        return hasattr(X, "tocsr") and X.shape[1] > _MOST_SPARSE_COLUMNS
    return any(len(categories) > _MOST_CATEGORIES for categories in tidy.categories_)


def _is_table(X: Any) -> bool:
    if isinstance(X, list):
        return (
            all(isinstance(row, list | tuple | np.ndarray) for row in X)
            and np.array(X, dtype=object).ndim == 2
        )
    return len(X.shape) == 2 and X.shape[1] > 0


def _table_features(codes: FloatArray, categories_by_column: list[list[str]]) -> list[tuple[int, float]]:
    gaps = np.isnan(codes)
    pairs = [(int(column), -1.0) for column in np.flatnonzero(gaps.sum(axis=0) >= _LEAST_CATEGORY_ROWS)]
    for column, categories in enumerate(categories_by_column):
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
    elif tidy is None:
        values = np.asarray(X)[:, sources].astype(np.float64, copy=False)
    else:
        values = tidy.codes(X)[:, sources]
    indicators = np.flatnonzero(~np.isnan(matches))
    if len(indicators):
        taken, wanted = values[:, indicators], matches[indicators]
        values[:, indicators] = np.where(wanted < 0, np.isnan(taken), taken == wanted)
    return values

"""A small dense matrix of features from whatever the model accepts, for shapes to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._rows import Rows, as_rows, count_rows, is_sparse, take_rows
from ..core._state import saved_as
from ._description import InputColumns, moments
from ._encoding import GAP, Encoding, standardise
from ._frames import is_numeric_matrix
from ._kinds import FREQUENT

MOST_FEATURES = 100
LARGEST_TO_SQUARE = 1e150
_FARTHEST = 6.0
_MOST_CATEGORIES = 32
_MANY_CATEGORIES = 10
_MOST_SPARSE_COLUMNS = 1_000
_CELLS_A_BLOCK = 2_000_000
# By their own spread, rare indicators would dominate every distance.
_INDICATOR_SCALE = 0.5


@saved_as("Features", "encoding centre scale complete farthest")
@dataclass(frozen=True, eq=False)
class Features:
    """Standardised numbers, and indicators of frequent categories and of gaps.

    Input that is no table, such as documents or images, has no columns here.

    Attributes:
        encoding: Gives the features before scaling.
        centre: Subtracted from each feature.
        scale: Divides each feature.
        complete: Whether these features hold all that the input does.
        farthest: Outliers are drawn in to so many standard deviations.
    """

    encoding: Encoding
    centre: FloatArray
    scale: FloatArray
    complete: bool
    farthest: float

    @classmethod
    def learn(
        cls,
        X: Rows,
        guides: FloatArray | None = None,
        columns: list[int] | None = None,
        most: int = MOST_FEATURES,
    ) -> Self:
        """Choose and scale the features on these rows, from the given columns.

        The first column of `guides` is the target: a feature that is a copy of it is left out. Of too many
        features, keep those that correlate most with a guide, or else the first.
        """
        encoding, whole = _every_feature(X, columns)
        values = encoding.values(X)
        if guides is not None:
            values[:, (values == guides[:, :1]).all(axis=0)] = 0
        centre, scale = moments(values)
        kept = np.flatnonzero(np.isfinite(scale) & (scale > 1e-12 * np.abs(centre)))
        complete = whole and 0 < len(kept) <= most
        if len(kept) > most and guides is not None:
            guides = (guides - guides.mean(axis=0)) / np.maximum(guides.std(axis=0), np.finfo(float).tiny)
            relevance = np.abs(standardise(values[:, kept], centre[kept], scale[kept]).T @ guides).max(axis=1)
            kept = kept[np.argsort(-relevance, kind="stable")]
        kept = kept[:most]
        scale[~np.isnan(encoding.matches)] = _INDICATOR_SCALE
        return cls(encoding, centre, scale, complete, _FARTHEST).keeping(kept)

    @property
    def n_columns(self) -> int:
        """The number of features."""
        return len(self.centre)

    def position_of(self, feature: int) -> int:
        """The position of the input column behind a feature."""
        source, columns = int(self.encoding.sources[feature]), self.encoding.columns
        return source if columns is None else columns.source_of(source)

    def name_of(self, feature: int) -> Any:
        """That column's name, if it has one."""
        position, columns = self.position_of(feature), self.encoding.columns
        return position if columns is None else columns.name_of(position)

    def blocks(self, X: Rows) -> Iterator[tuple[slice, FloatArray]]:
        """The features, some rows at a time, before outliers are `drawn_in`."""
        X, columns = as_rows(X), self.encoding.columns
        n_rows, n_inputs = count_rows(X), self.n_columns if columns is None else len(columns.kinds)
        step = max(_CELLS_A_BLOCK // max(n_inputs, MOST_FEATURES), 1)
        for start in range(0, n_rows, step):
            rows = slice(start, min(start + step, n_rows))
            block = X if n_rows <= step else take_rows(X, np.arange(rows.start, rows.stop))
            yield rows, standardise(self.encoding.values(block), self.centre, self.scale)

    def strangers(self, X: Rows) -> BoolArray:
        """The rows with a new value in a column of many categories, where training had no such rows."""
        found, columns = np.zeros(count_rows(X), dtype=bool), self.encoding.columns
        if columns is not None and self._closed_sources:
            cells = columns.cells(X)
            for source in self._closed_sources:
                found |= np.isnan(columns.column_codes(cells, source))
        return found

    @cached_property
    def _closed_sources(self) -> list[int]:
        sources, matches = self.encoding.sources, self.encoding.matches
        many = np.flatnonzero(np.bincount(sources[matches >= 0]) >= _MANY_CATEGORIES)
        return [source for source in many.tolist() if source not in sources[matches == GAP]]

    def drawn_in(self, values: FloatArray) -> FloatArray:
        """Clip in place."""
        return np.clip(values, -self.farthest, self.farthest, out=values)

    def keeping(self, kept: IntArray) -> Self:
        """Some of the features."""
        encoding = Encoding(self.encoding.columns, self.encoding.sources[kept], self.encoding.matches[kept])
        return replace(self, encoding=encoding, centre=self.centre[kept], scale=self.scale[kept])

    def matrix(self, X: Rows, *, drawn_in: bool = True) -> FloatArray:
        """The features of all the rows."""
        values = np.vstack([np.empty((0, self.n_columns)), *(values for _, values in self.blocks(X))])
        return self.drawn_in(values) if drawn_in else values


def _every_feature(X: Any, used: list[int] | None) -> tuple[Encoding, bool]:
    """All the features to choose from, and whether they leave nothing out."""
    if is_sparse(X):
        filled = np.bincount(X.tocsr().indices, minlength=X.shape[1])
        fullest = np.argsort(-filled, kind="stable")[:_MOST_SPARSE_COLUMNS].tolist()
        return Encoding.of(None, [(column, np.nan) for column in fullest]), len(fullest) == X.shape[1]
    if is_numeric_matrix(X):
        used = list(range(X.shape[1])) if used is None else used
        features = _table_features(X[:, used].astype(np.float64, copy=False), [None] * len(used))
        return Encoding.of(None, [(used[source], match) for source, match in features]), True
    columns = InputColumns.of(X, used)
    if not columns.used:
        return Encoding.of(None, []), False
    counts = columns.n_categories()
    whole = all((count or 0) <= _MOST_CATEGORIES for count in counts)
    return Encoding.of(columns, _table_features(columns.codes(X), counts)), whole


def _table_features(codes: FloatArray, n_categories: list[int | None]) -> list[tuple[int, float]]:
    gaps = np.isnan(codes)
    features = [(int(source), GAP) for source in np.flatnonzero(gaps.sum(axis=0) >= FREQUENT)]
    for source, count in enumerate(n_categories):
        if count is None:
            features.append((source, np.nan))
            continue
        rows = np.bincount(codes[~gaps[:, source], source].astype(np.int64))
        shown = 1 if count == 2 else _MOST_CATEGORIES
        features += [(source, float(code)) for code in np.flatnonzero(rows[:shown] >= FREQUENT)]
    return features

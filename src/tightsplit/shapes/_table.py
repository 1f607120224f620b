"""Any table as a pandas frame of plain numbers and categories."""

from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core import FloatArray

_MOST_INDICATORS = 64
_NUMBER, _TIME, _TEXT = "number", "time", "text"
_INFERRED_KINDS = {
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"], _NUMBER),
    **dict.fromkeys(["datetime64", "datetime", "date"], _TIME),
}


class TidyTable(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn a pandas or polars frame, or an array of mixed values, into float and category columns.

    Dates become days since 1970 and infinities become missing. Text that was not seen in training is
    missing too. Columns of frames are matched by name, and those of arrays by position.

    Attributes:
        columns_: The names of the columns, as text.
        kinds_: "number", "time" or "text" for each column.
        categories_: Each column's values as text, the most frequent first; empty unless it is text.
        empty_: The positions of the columns that held no value.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind and categories."""
        frame = _as_frame(X)
        self.n_features_in_ = frame.shape[1]
        self.columns_ = [str(name) for name in frame.columns]
        if not frame.size:
            raise ValueError(
                f"Found {frame.shape[1]} feature(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
        columns = [column for _, column in frame.items()]
        self.kinds_ = [_kind(column) for column in columns]
        self.empty_ = [position for position, column in enumerate(columns) if column.isna().all()]
        self.categories_ = [
            _categories(column) if kind == _TEXT else []
            for column, kind in zip(columns, self.kinds_, strict=True)
        ]
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """A frame of the learned columns. Categories go by number, so that their spelling changes nothing."""
        values = self.codes(X)
        frame = pd.DataFrame(values, columns=self.get_feature_names_out(), copy=False)
        for position, kind in enumerate(self.kinds_):
            if kind == _TEXT:
                codes = np.nan_to_num(values[:, position], nan=-1).astype(np.int64)
                frame.isetitem(
                    position, pd.Categorical.from_codes(codes, range(len(self.categories_[position])))
                )
        return frame

    def codes(self, X: Any) -> FloatArray:
        """The same as a matrix, with each category's position in `categories_`, and NaN for missing."""
        check_is_fitted(self)
        frame = self._matched(_as_frame(X), by_name=hasattr(X, "columns"))
        if set(self.kinds_) == {_NUMBER} and all(dtype.kind in "fiub" for dtype in set(frame.dtypes)):
            values = frame.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        else:
            values = np.empty(frame.shape, order="F")
            for position, (_, column) in enumerate(frame.items()):
                values[:, position] = self._column_codes(column, position)
        values[np.isinf(values)] = np.nan
        values[:, self.empty_] = 0  # some models refuse a column that is all gaps
        return values  # type: ignore[no-any-return]

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns, if they had any."""
        if self.columns_ == [str(position) for position in range(self.n_features_in_)]:
            raise AttributeError("The columns had no names.")
        return np.array(self.columns_, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Names by position, since the user's may repeat. Text with very many values is "many…"."""
        stems = ["many" if len(categories) > _MOST_INDICATORS else "x" for categories in self.categories_]
        return np.array([f"{stem}{position}" for position, stem in enumerate(stems)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _matched(self, frame: pd.DataFrame, by_name: bool) -> pd.DataFrame:
        names = [str(name) for name in frame.columns]
        if by_name and hasattr(self, "feature_names_in_") and names != self.columns_:
            if missing := sorted(set(self.columns_) - set(names)):
                raise ValueError(f"These columns were there in training and are missing now: {missing}.")
            frame = frame.set_axis(names, axis=1)[self.columns_]
        if frame.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {frame.shape[1]} features, but TidyTable is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame

    def _column_codes(self, column: pd.Series, position: int) -> Any:
        kind = self.kinds_[position]
        if position in self.empty_:
            return 0.0
        if kind == _TEXT:
            codes, texts = _factorized(column)
            known = pd.Index(self.categories_[position], dtype=object).get_indexer(texts)
            return np.append(np.where(known < 0, np.nan, known), np.nan)[codes]
        try:
            if kind == _TIME:
                column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
            if column.dtype.kind == "m":
                column = column / pd.Timedelta(days=1)
            return column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {self.columns_[position]!r} held a {kind} in training, but: {error}"
            ) from error


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "get_columns"):  # polars, which needs pyarrow for its own to_pandas
        return pd.DataFrame({column.name: _from_polars(column) for column in X.get_columns()}, copy=False)
    if hasattr(X, "column_names"):
        return X.to_pandas()
    values = np.asarray(X, dtype=object if isinstance(X, list) else None)
    if values.ndim != 2:
        raise ValueError(
            f"Expected a table of rows and columns, got {values.ndim} dimensions. Reshape your data."
        )
    return pd.DataFrame(values, copy=False)


def _from_polars(column: Any) -> Any:
    values = column.to_numpy() if not column.dtype.is_nested() else np.full(len(column), np.nan)
    return pd.Series(values, dtype=values.dtype, copy=False)


def _kind(column: pd.Series) -> str:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, and column {column.name!r} holds some.")
    if column.dtype.kind in "fiubm" or column.isna().all():
        return _NUMBER
    return _INFERRED_KINDS.get(types.infer_dtype(column, skipna=True), _TEXT)


def _factorized(column: pd.Series) -> tuple[Any, list[str]]:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # lists or dicts in cells cannot be hashed
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    # A gap turns a column of whole-number codes into floats, and 7.0 must still be the category 7.
    return codes, [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct.tolist()]


def _categories(column: pd.Series) -> list[str]:
    codes, texts = _factorized(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    return list(dict.fromkeys(texts[code] for code in np.argsort(-counts, kind="stable")))

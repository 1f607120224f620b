"""The first step of our own models: any table in, what the model needs out."""

import re
from dataclasses import replace
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
import sklearn
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import Tags

from ..core._arrays import FloatArray
from ..core._rows import Rows
from ..core._state import saved_as
from ._description import InputColumns, moments
from ._doubts import is_identifier, may_be_identifier
from ._encoding import GAP, Encoding, standardise
from ._frames import as_frame
from ._kinds import CALENDAR_PARTS, FREQUENT

Output = Literal["indicators", "standardised", "categories", "categories with no gaps"]

_MOST_INDICATORS = 64
_MOST_INDICATORS_IN_ALL = 400
_INDICATORS_KEPT = 100
_MOST_CLASS_MEANS = 30
_FOLDS = 5
_NOT_IN_BOOSTERS_NAMES = re.compile(r'[\[\]{}<":,]')


@saved_as(
    "TableEncoder", "output classify keep_identifiers", fitted="columns_ names_ encoding_ centre_ scale_"
)
class TableEncoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """Encode a frame or an array of numbers, text, dates and gaps.

    A date also gives its weekday, day of the year and hour. A category that training saw at most once is a
    gap.

    Args:
        output: "indicators" gives a matrix for trees, with gaps left in. Text becomes indicators or, with
            over 64 values, the cross-fitted mean target of each value; if all columns together have over 400
            values, so do those with the most. "standardised" also fills in and
            scales the numbers. "categories" gives a frame, for models that take categories as they are; in
            "categories with no gaps", a gap among them is one more category.
        classify: Whether the target holds classes.
        keep_identifiers: Whether to read columns that look like identifiers; or the names of some to read.
    """

    def __init__(
        self,
        output: Output = "indicators",
        classify: bool = False,
        keep_identifiers: bool | list[str] = False,
    ) -> None:
        self.output = output
        self.classify = classify
        self.keep_identifiers = keep_identifiers

    def fit(self, X: Rows, y: ArrayLike | None = None) -> Self:
        """Learn the columns and their encoding."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Rows, y: ArrayLike | None = None) -> Rows:
        """Fit, and encode the same rows, each by the mean targets of other rows."""
        frame = as_frame(X)
        if not frame.size:
            raise ValueError(
                f"Found {frame.shape[1]} feature(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
        if any(dtype.kind == "c" for dtype in frame.dtypes):
            raise ValueError("Complex data not supported.")
        self.columns_ = self._without_identifiers(InputColumns.of(X), frame)
        self.names_ = _names(self.columns_)
        codes = self.columns_.codes(X)
        self.encoding_ = Encoding.of(self.columns_, [])
        self.centre_ = self.scale_ = np.empty(0)
        if self.output.startswith("categories"):
            return cast(Rows, self._as_categories(codes))
        plain = Encoding.of(self.columns_, self._plain_features(codes))
        means, cross_fitted = self._mean_targets(codes, y)
        self.encoding_, values = (
            replace(plain, means=means),
            np.hstack([plain.of_codes(codes), *cross_fitted]),
        )
        if self.output == "indicators":
            return values
        self.centre_, self.scale_ = moments(values)
        self.scale_[self.scale_ <= 1e-12 * np.abs(self.centre_)] = 1
        self.scale_[np.flatnonzero(plain.matches >= 0)] = 1  # or rare categories would dominate distances
        return standardise(values, self.centre_, self.scale_)

    def transform(self, X: Rows) -> Rows:
        """Encode new rows."""
        codes = self.columns_.codes(self.columns_.arranged(X))
        if self.output.startswith("categories"):
            return cast(Rows, self._as_categories(codes))
        values = self.encoding_.of_codes(codes)
        return values if self.output == "indicators" else standardise(values, self.centre_, self.scale_)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: the model that follows needs the output as it is."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _without_identifiers(self, columns: InputColumns, frame: pd.DataFrame) -> InputColumns:
        if self.keep_identifiers is True:
            return columns
        kinds = columns.kinds.copy()
        for position, name in enumerate(frame.columns):
            suspect = may_be_identifier(name, kinds[position]) and name not in (self.keep_identifiers or ())
            if suspect and is_identifier(name, kinds[position], frame.iloc[:, position]):
                kinds[position] = "unused"
        if set(kinds) == {"unused"}:
            return columns
        categories = [
            [] if kind == "unused" else values for kind, values in zip(kinds, columns.categories, strict=True)
        ]
        return replace(columns, kinds=kinds, categories=categories)

    def _averaged(self) -> set[int]:
        """The codes that become mean targets."""
        counts = np.array([count or 0 for count in self.columns_.n_categories()])
        averaged = counts > _MOST_INDICATORS
        if counts[~averaged].sum() > _MOST_INDICATORS_IN_ALL:
            fewest_first = np.argsort(counts, kind="stable")
            averaged[fewest_first] |= (counts[fewest_first].cumsum() > _INDICATORS_KEPT) & (
                counts[fewest_first] > FREQUENT
            )
        return set(np.flatnonzero(averaged).tolist())

    def _plain_features(self, codes: FloatArray) -> list[tuple[int, float]]:
        features: list[tuple[int, float]] = []
        averaged = self._averaged()
        for source, count in enumerate(self.columns_.n_categories()):
            if source in averaged:
                continue
            matches = [np.nan] if count is None else list(map(float, range(count)))
            # Trees see a missing number for themselves.
            if (count is not None or self.output == "standardised") and np.isnan(codes[:, source]).any():
                matches.append(GAP)
            features += [(source, match) for match in matches]
        return features

    def _mean_targets(
        self, codes: FloatArray, y: ArrayLike | None
    ) -> tuple[dict[int, FloatArray], list[FloatArray]]:
        """For each column of many categories, its table of means and these rows' cross-fitted ones."""
        # The rows come shuffled, with groups side by side. scikit-learn 1.9 changed how to ask for plain
        # folds.
        folds = (
            {"shuffle": False}
            if TargetEncoder().get_params().get("shuffle") is True
            else {"cv": sklearn.model_selection.KFold(_FOLDS)}
        )
        tables, cross_fitted, averaged = {}, [], self._averaged()
        if self.classify and averaged:  # each class makes a feature, so the rarest of very many share one
            labels = pd.factorize(np.ravel(cast(Any, y)), sort=True)[0]
            commonest = np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASS_MEANS]
            y = np.where(np.isin(labels, commonest), labels, -1)
        for source, count in enumerate(self.columns_.n_categories()):
            if count is not None and source in averaged:
                encoder = TargetEncoder(target_type="auto" if self.classify else "continuous", **folds)
                encoder.set_output(transform="default")
                cross_fitted.append(encoder.fit_transform(np.nan_to_num(codes[:, [source]], nan=GAP), y))
                # Too few rows with a gap would give their targets away, so a gap then gets the overall mean.
                gap = GAP if np.isnan(codes[:, source]).sum() >= FREQUENT else count
                tables[source] = encoder.transform(np.append(np.arange(count), gap)[:, None])
                if not self.classify:
                    for means in (cross_fitted[-1], tables[source]):
                        _shrink_bare_targets(means, np.asarray(y, dtype=np.float64))
        return tables, cross_fitted

    def _as_categories(self, codes: FloatArray) -> pd.DataFrame:
        frame = pd.DataFrame(codes, columns=self.names_, copy=False)
        for source, count in enumerate(self.columns_.n_categories()):
            if count is not None:
                gap = GAP if self.output == "categories" else count
                known = np.nan_to_num(codes[:, source], nan=gap).astype(np.int64)
                frame.isetitem(source, pd.Categorical.from_codes(known, range(count + (gap == count))))
        return frame


def _shrink_bare_targets(means: FloatArray, y: FloatArray) -> None:
    """The encoder does not shrink a mean of one target, which a tree could then keep as a cut point."""
    bare = np.isin(means, y)
    means[bare] += np.random.default_rng(0).uniform(0.02, 0.1, bare.sum()) * (y.mean() - means[bare])


def _names(columns: InputColumns) -> list[str]:
    """Distinct names for the codes, in characters that every booster takes."""
    names = [str(columns.name_of(position)) for position in columns.used]
    names += [
        f"{columns.name_of(position)} {part}" for position in columns.calendar for part in CALENDAR_PARTS
    ]
    names = [_NOT_IN_BOOSTERS_NAMES.sub("_", name) for name in names]
    distinct = len({name.replace(" ", "_") for name in names}) == len(names)
    return names if distinct else [f"{name}_{place}" for place, name in enumerate(names)]

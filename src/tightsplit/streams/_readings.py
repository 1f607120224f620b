"""A monitor's state, how rows change it, and what can be read off it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._martingale import Pool
from ..core._rows import Rows
from ..core._state import saved_as
from ..estimators._base import ConformalEstimator
from ..estimators._multi_output import MultiOutputConformalRegressor
from ._batch import Batch, census_of
from ._fresh_rows import FreshRows
from ._watches import ON_COLUMNS, ON_DIRECTIONS, ON_SIZES, Watch

_SHARE_OF_COLUMNS = 0.3
_SHARE_OF_DIRECTION = 0.25
_VERDICTS_KEPT = 5_000
_CHANCE_OF_NAMING_A_COLUMN = 0.01
_LEAST_LABELS = 30
_BIAS_FOR_A_REFIT = 0.5
_GROWTH_FOR_A_REFIT = 1.0


def require_watchable(model: Any) -> None:
    if not isinstance(model, ConformalEstimator) or not model.__sklearn_is_fitted__():
        raise TypeError(
            f"A monitor watches a fitted tightsplit model; this {type(model).__name__} is not one."
        )
    if model.guarantee_.method == "online":
        raise ValueError(
            "An online model follows drift by itself, and its summary gives its coverage so far."
        )
    if isinstance(model, MultiOutputConformalRegressor):
        raise ValueError("A monitor watches one target: in Python, give it one of the model's regressors_.")
    if model.guarantee_.method == "risk":
        raise ValueError(
            "A monitor watches intervals and sets. To check decisions on new labels, audit them."
        )
    if model.guarantee_.grouped:
        raise ValueError(
            "Rows that come in groups depend on each other, and would raise false alarms. Audit them with "
            "their groups instead."
        )


def fingerprint(model: Any) -> int:
    """Tells one calibration from another."""
    return crc32(model.calibration_.scores.tobytes())


@saved_as("Readings", "fingerprint watches fresh judged_rows covered n_rows n_labelled")
@dataclass(frozen=True, eq=False)
class Readings:
    """All that a monitor has seen.

    Attributes:
        fingerprint: Of the calibration that is watched.
        watches: Those of the errors, and then those of the columns.
        fresh: Tells rows that have been counted.
        judged_rows: The numbers of the latest labelled rows.
        covered: Whether each was covered, at the model's first level.
        n_rows: The rows so far.
        n_labelled: Those with a label.
    """

    fingerprint: int
    watches: list[Watch]
    fresh: FreshRows
    judged_rows: IntArray = field(repr=False)
    covered: BoolArray = field(repr=False)
    n_rows: int = 0
    n_labelled: int = 0

    @classmethod
    def starting(cls, model: Any) -> Self:
        """From the model's calibration rows. Where new rows need not be like those, from nothing."""
        census, alike = census_of(model), not model.guarantee_.shifted
        columns = (
            []
            if census is None
            else [
                Watch.starting(
                    "category" if category else "number",
                    model.inputs_.name_of(model.inputs_.used[place]),
                    _SHARE_OF_COLUMNS / len(census.places),
                    Pool(np.arange(len(counts), dtype=np.float64), counts * alike),
                    ON_COLUMNS,
                )
                for place, category, counts in zip(
                    census.places, census.categories, census.counts, strict=True
                )
            ]
        )
        scores = _calibration_scores(model) if alike and model.guarantee_.method == "split" else np.empty(0)
        share = 1 - _SHARE_OF_COLUMNS * bool(columns)
        if model.task == "classification":
            errors = [Watch.starting("size", None, share, Pool.of(scores), ON_SIZES)]
        else:
            errors = [
                Watch.starting("size", None, share - _SHARE_OF_DIRECTION, Pool.of(np.abs(scores)), ON_SIZES),
                Watch.starting("direction", None, _SHARE_OF_DIRECTION, Pool.of(scores), ON_DIRECTIONS),
            ]
        return cls(
            fingerprint(model), [*errors, *columns], FreshRows(), np.empty(0, np.int64), np.empty(0, bool)
        )

    def after(
        self,
        model: Any,
        X: Rows | None,
        y: ArrayLike | None,
        conditions: dict[str, Any],
        rate: float,
        seed: int,
    ) -> Self:
        """Once these rows have been seen."""
        batch = Batch.of(model, X, y, conditions)
        fresh, numbers, is_new, is_newly_labelled = self.fresh.after(
            batch.hashes, batch.labelled, self.n_rows
        )
        watches, bins = [], iter(batch.bins)
        for place, watch in enumerate(self.watches):
            values, rows = (
                (next(bins, None), is_new)
                if watch.of_a_column
                else (batch.errors.get(watch.topic), is_newly_labelled)
            )
            watches.append(
                watch
                if values is None
                else watch.after(values[rows].astype(np.float64), numbers[rows], rate, [seed, place])
            )
        return replace(
            self,
            watches=watches,
            fresh=fresh,
            judged_rows=np.append(self.judged_rows, numbers[is_newly_labelled])[-_VERDICTS_KEPT:],
            covered=np.append(self.covered, batch.covered[is_newly_labelled])[-_VERDICTS_KEPT:],
            n_rows=self.n_rows + int(is_new.sum()),
            n_labelled=self.n_labelled + int(is_newly_labelled.sum()),
        )

    def sounded(self) -> list[Watch]:
        """The watches that have, the earliest first."""
        return sorted(
            (each for each in self.watches if each.alarm_row is not None),
            key=lambda each: each.alarm_row or 0,
        )

    @property
    def alarm_row(self) -> int | None:
        return next((each.alarm_row for each in self.sounded()), None)

    @property
    def began_row(self) -> int | None:
        return next((each.began_row for each in self.sounded()), None)

    def coverage(self) -> tuple[float | None, int]:
        """Of the latest labelled rows since any change, and their number."""
        covered = self.covered[self.judged_rows >= (self.began_row or 0)]
        return float(covered.mean()) if len(covered) else None, len(covered)

    def moved_columns(self) -> dict[Any, str]:
        """Those that have sounded, or whose values since the change are clearly unlike the earlier ones."""
        if (began := self.began_row) is None:
            return {}
        columns, found = [each for each in self.watches if each.of_a_column], []
        for watch in columns:
            own = watch.since(began if watch.began_row is None else watch.began_row)
            if not len(own):
                continue
            # The earlier rows are a sample too, whose chance leanings would otherwise count as a change.
            size = 1 / (1 / len(own) + 1 / max(watch.martingale.pool.counts.sum() - len(own), 1))
            shift, spread = own.mean() * size**0.5, (np.square(own).mean() - 1) * (size / 2) ** 0.5
            clarity = max(abs(shift), abs(spread))
            if watch.alarm_row is not None or (
                len(own) >= 10 and clarity > -ndtri(_CHANCE_OF_NAMING_A_COLUMN / 4 / len(columns))
            ):
                found.append((clarity, watch.column, _how(watch, own)))
        return {name: how for _, name, how in sorted(found, key=lambda each: -each[0])}

    def errors_in_words(self) -> list[str]:
        lines = []
        for watch in self.sounded():
            rising = not watch.of_a_column and _first(watch.since(watch.began_row or 0)).mean() > 0
            if watch.topic == "size":
                lines.append(f"The errors have {'grown' if rising else 'shrunk'}.")
            elif watch.topic == "direction":
                lines.append(
                    f"The targets now tend to lie {'above' if rising else 'below'} where the model expects "
                    "them."
                )
        return lines

    def advice(self) -> Literal["none", "get labels", "watch", "recalibrate", "refit"]:
        """A refit pays where the model is biased, or its errors have grown a great deal."""
        if self.began_row is None:
            return "none"
        began = next((each.began_row for each in self.sounded() if not each.of_a_column), None)
        if began is None:
            return "get labels" if self.coverage()[1] < _LEAST_LABELS else "watch"
        moves = {
            each.topic: float(_first(each.since(began)).mean())
            for each in self.watches
            if not each.of_a_column
        }
        wrong = abs(moves.get("direction", 0)) > _BIAS_FOR_A_REFIT or moves["size"] > _GROWTH_FOR_A_REFIT
        wrong |= (
            any(each.topic == "direction" for each in self.sounded())
            and abs(moves["direction"]) > moves["size"]
        )
        return "refit" if wrong else "recalibrate"


def _first(scores: FloatArray) -> FloatArray:
    """Later rows are ranked among ever more changed ones, and so look ordinary again."""
    return scores[:100] if len(scores) else np.zeros(1)


def _how(watch: Watch, scores: FloatArray) -> str:
    if watch.topic == "category":
        return "has another mix of values"
    mean, deviation = _first(scores).mean(), _first(scores).std()
    if watch.has_new_blanks:
        return "is blank more often"
    if abs(mean) > abs(deviation - 1):
        return "has risen" if mean > 0 else "has fallen"
    return "varies more" if deviation > 1 else "varies less"


def _calibration_scores(model: Any) -> FloatArray:
    if model.task == "classification":
        return np.asarray(model.calibration_.scores)
    distribution = model.calibrated_.distribution
    return np.asarray(distribution.scores if distribution.plain is None else distribution.plain)

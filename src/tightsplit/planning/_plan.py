"""The record of a split, and its summary."""

from dataclasses import dataclass, field
from math import floor, isfinite
from typing import Any

from .._errors import Setting, listed
from ..calibration._aim import ON_AVERAGE, Aim
from ..calibration._risk import RiskGuarantee
from ..calibration._split_guarantee import SplitGuarantee
from ..calibration._step import Terms
from ..columns._copies import copies_in_words
from ..core._arrays import IntArray
from ..core._levels import as_fraction
from ..core._messages import number
from ..core._state import saved_as
from ._problem import LengthCurve, Pilot

_FEW_CALIBRATION_MISSES = 3
_STRATA_SHOWN = 8


@saved_as(
    "SplitPlan",
    "train_indices calibration_indices confidence_levels reason lower_tail_share curve pilots stratum_sizes "
    "group_counts weighted chronological frozen pretrained measure recalibrated n_copies "
    "unseen_share aim gain_from_doubling",
)
@dataclass(frozen=True, eq=False)
class SplitPlan:
    """Which rows train and which calibrate, why, and what coverage follows.

    `print(plan)` gives the summary, and `tightsplit.report.plot_plan(plan)` draws the curve.

    Attributes:
        train_indices: Positions of the training rows in the table.
        calibration_indices: Positions of the calibration rows. Nothing was learned from them.
        confidence_levels: The levels planned for.
        reason: Why the split is where it is.
        lower_tail_share: The share of the misses that fall below the interval; None if symmetric.
        curve: The predicted mean length for each candidate split; None if no pilot measured it.
        pilots: The trial fits spent on the choice.
        stratum_sizes: Pairs of a stratum and its calibration size, when coverage is per stratum.
        group_counts: The numbers of training and calibration groups, when rows come in groups.
        weighted: Whether calibration is weighted for covariate shift.
        chronological: Whether the rows were kept in the table's order.
        frozen: Whether the model was fitted beforehand, so that training rows only teach the shape.
        pretrained: Whether any part of the model or the shape was fitted beforehand.
        measure: What was minimised: "interval length", "set size", or for decisions a share that is lost.
        recalibrated: Whether the calibration rows are those given to `recalibrate`. Their positions are then
            in that table, and those of the training rows in the one given to `fit`.
        n_copies: How many rows are copies of an earlier one. They neither train nor calibrate.
        unseen_share: The share of new rows that is expected to bring a class that has not been seen.
        aim: What is to be promised besides the level on average.
        gain_from_doubling: The share by which twice the rows are predicted to lower the `measure`, if known.
    """

    train_indices: IntArray = field(repr=False)
    calibration_indices: IntArray = field(repr=False)
    confidence_levels: tuple[float, ...]
    reason: str
    lower_tail_share: float | None = None
    curve: LengthCurve | None = field(default=None, repr=False)
    pilots: tuple[Pilot, ...] = field(default=(), repr=False)
    stratum_sizes: list[tuple[Any, int]] | None = field(default=None, repr=False)
    group_counts: tuple[int, int] | None = None
    weighted: bool = False
    chronological: bool = False
    frozen: bool = False
    pretrained: bool = False
    measure: str = "interval length"
    recalibrated: bool = False
    n_copies: int = 0
    unseen_share: float = 0.0
    aim: Aim = field(default=ON_AVERAGE, repr=False)
    gain_from_doubling: float | None = None

    @property
    def n_train(self) -> int:
        """The number of training rows."""
        return len(self.train_indices)

    @property
    def n_calibration(self) -> int:
        """The number of calibration rows."""
        return len(self.calibration_indices)

    @property
    def n_rows(self) -> int:
        """The number of rows in the table, without any copies."""
        return self.n_train + self.n_calibration

    @property
    def unit_counts(self) -> tuple[int, int]:
        """Training and calibration sizes as the curve counts them: in groups if there are any, else rows."""
        return self.group_counts or (self.n_train, self.n_calibration)

    @property
    def rows_fitted(self) -> int:
        """The training rows of all pilots together."""
        return sum(pilot.n_train for pilot in self.pilots)

    @property
    def predicted_length(self) -> float | None:
        """The predicted mean length of a constant-width interval (or size of a set) at this split."""
        return None if self.curve is None else self.curve.at(self.unit_counts[1])

    def gain_over(self, train_share: float) -> float | None:
        """How much shorter this split's intervals are predicted to be than a fixed split's.

        Args:
            train_share: The share of the rows that the fixed split trains on.

        Returns:
            The gain, where 0.05 is 5%. It is 1 where the fixed split has too few calibration rows, and None
                with no curve.
        """
        if self.curve is None:
            return None
        n_units = sum(self.unit_counts)
        fixed = self.curve.at(n_units - floor(n_units * as_fraction(train_share, "train_share")))
        return 1 - self.curve.at(self.unit_counts[1]) / fixed

    @property
    def terms(self) -> Terms:
        """The terms on which the calibration rows are read."""
        sets = self.measure == "set size"
        return Terms(
            self.confidence_levels,
            self.lower_tail_share,
            self.chronological,
            self.pretrained,
            sets,
            self.unseen_share,
            self.aim,
        )

    @property
    def promise(self) -> SplitGuarantee:
        """The `Guarantee` that calibrating on these rows gives."""
        sizes = [self.unit_counts[1]] if self.stratum_sizes is None else [n for _, n in self.stratum_sizes]
        return (SplitGuarantee if self.aim.demand is None else RiskGuarantee)(
            **vars(self.terms),
            sizes=tuple(sizes),
            stratified=self.stratum_sizes is not None,
            grouped=self.group_counts is not None,
            shifted=self.weighted,
        )

    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float] | None:
        """Bounds on the coverage averaged over calibration sets.

        Args:
            confidence_level: One level; by default, the first that was planned for.

        Returns:
            The least and the greatest coverage, or None in time order, which has no such bounds.
        """
        return self.promise.coverage_bounds(confidence_level)

    def coverage_range(self, confidence_level: float | None = None) -> tuple[float, float] | None:
        """Where the coverage of this one model lies, 9 times in 10; with strata, for the smallest.

        Args:
            confidence_level: One level; by default, the first that was planned for.

        Returns:
            The two ends, or None with groups, weights or time order, where the Beta law does not hold.
        """
        return self.promise.coverage_range(confidence_level)

    def deciding_size(self, confidence_level: float) -> int:
        """The calibration size in units; with strata, that of the smallest one whose bounds are finite."""
        return self.promise.deciding_size(confidence_level)

    def to_dict(self) -> dict[str, Any]:
        """The plan's figures, without the indices, ready for JSON."""
        length = self.predicted_length
        return {
            "n_rows": self.n_rows,
            "n_train": self.n_train,
            "n_calibration": self.n_calibration,
            "n_copies": self.n_copies,
            "reason": self.reason,
            "certainty": self.aim.certainty,
            "predicted_length": length if length is not None and isfinite(length) else None,
            "gain_over_50_50": self.gain_over(0.5),
            "gain_over_80_20": self.gain_over(0.8),
            "gain_from_doubling": self.gain_from_doubling,
            "n_pilots": len(self.pilots),
            "rows_fitted": self.rows_fitted,
            "levels": [
                {
                    "confidence_level": level,
                    "coverage_bounds": self.coverage_bounds(level),
                    "coverage_range": self.coverage_range(level),
                }
                for level in self.confidence_levels
            ],
            "guarantee": self.guarantee(),
            "notes": self.notes(),
        }

    def guarantee(self) -> list[str]:
        """What is and is not promised, in plain sentences."""
        return self.promise.sentences()

    def notes(self) -> list[str]:
        """Anything about this plan that deserves a second look."""
        notes = copies_in_words(self.n_copies)
        if failed := [pilot for pilot in self.pilots if pilot.error]:
            notes.append(
                f"Planned without {len(failed)} of {len(self.pilots)} trial fits, which the model could not "
                f"fit or predict with (on {failed[-1].n_train:,} rows: {failed[-1].error})"
            )
        promise, own_levels = self.promise, self.aim.stratum_levels or {}
        needed = promise.needed(max(self.confidence_levels))
        if self.stratum_sizes and (small := [self.stratum_sizes[code][0] for code in promise.short_strata()]):
            wanted = (
                max(needed, *(promise.needed(own_levels[name]) for name in small)) if own_levels else needed
            )
            pooling = (
                ""
                if own_levels or promise.sets or promise.certainty
                else f" {Setting('subgroups')} pools rare values instead."
            )
            notes.append(
                f"Too few calibration rows ({wanted:,} needed) in: {listed(small, _STRATA_SHOWN)}.{pooling}"
            )
        few = self.n_rows < 4 * _FEW_CALIBRATION_MISSES * (needed + 1)
        if (
            few
            and promise.follows_beta_law
            and self.aim == ON_AVERAGE
            and not (self.frozen or self.recalibrated)
            and self.measure == "interval length"
        ):
            notes.append(
                f"The rows are too few to split well; {Setting('CrossConformalRegressor')} (CV+) uses each "
                "for both jobs."
            )
        return notes

    @property
    def training_job(self) -> str:
        """What the training rows do, as a verb."""
        return "train" if not self.frozen else "choose thresholds" if self.aim.demand else "learn the shape"

    def division(self) -> str:
        """How the rows are divided, in one sentence."""
        train, calibrate = f"{self.n_train:,} rows", f"{self.n_calibration:,}"
        if self.group_counts:
            train += f" ({self.group_counts[0]:,} groups)"
            calibrate += f" ({self.group_counts[1]:,} groups)"
        if self.recalibrated:
            return f"Calibrate on {calibrate} newly labelled rows."
        if not self.n_train:
            return f"Calibrate on all {calibrate} rows."
        return f"{self.training_job.capitalize()} on {train} and calibrate on {calibrate}."

    def summary(self) -> str:
        """The plan in words."""
        lines = [self.division(), self.reason]
        if self.lower_tail_share in (0, 1):
            lines.append(f"There is only {'a lower' if self.lower_tail_share else 'an upper'} bound.")
        elif self.curve is not None:
            gains = [_gain_in_words(self.gain_over(s), name) for s, name in ((0.5, "50/50"), (0.8, "80/20"))]
            measure = (
                "length at one width for all rows" if self.measure == "interval length" else self.measure
            )
            length = number(self.curve.at(self.unit_counts[1]))
            lines.append(f"Predicted {measure}: {length} ({', '.join(gains)}).")
        if self.pilots:
            lines.append(f"Choosing took {len(self.pilots)} trial fits on {self.rows_fitted:,} rows in all.")
        return "\n".join([*lines, *self.guarantee(), *self.notes()])

    def __str__(self) -> str:
        return self.summary()


def _gain_in_words(gain: float | None, name: str) -> str:
    assert gain is not None
    if gain == 1:
        return f"{name} leaves too few rows to calibrate"
    if round(gain, 3) == 0:
        return f"the same as at {name}"
    return f"{abs(gain):.1%} {'less' if gain >= 0 else 'more'} than at {name}"

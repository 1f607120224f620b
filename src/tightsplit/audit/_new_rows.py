"""Whether newly labelled rows are covered as often as exchangeable rows would be.

One calibration set that covers k of n + 1 placements has a coverage that is Beta(k, n + 1 - k), so the
number of m new rows that it covers is beta-binomial. A binomial band would forget the luck of the
calibration set, and raise false alarms. Strata are calibrated apart, so their counts add independently.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._errors import Setting
from ..core._arrays import FloatArray, IntArray
from ..core._coverage_law import binomial_range
from ..core._levels import Level, Levels, as_fraction, as_levels
from ..core._messages import percent
from ..core._ranks import covered_placements
from ._verdicts import as_verdicts, members, row_labels

FALSE_ALARM_RATE = 0.01


@dataclass(frozen=True)
class CoverageBand:
    """The covered rows of one segment at one level, against the band of counts that chance explains.

    Attributes:
        confidence_level: The level.
        segment: The label that the rows share; None for all rows.
        n_rows: The number of rows.
        covered: How many are covered.
        low: The least count in the band.
        high: The greatest count in the band.
        p_value: The chance of this count or a lower one, before allowing for the other checks.
    """

    confidence_level: float
    segment: Any
    n_rows: int
    covered: int
    low: int
    high: int
    p_value: float

    @property
    def coverage(self) -> float:
        """The share of the rows that is covered."""
        return self.covered / self.n_rows

    @property
    def own_range(self) -> tuple[float, float]:
        """The exact 95% range of this one model's coverage, whatever luck its calibration rows had."""
        low, high = binomial_range(np.array(self.covered), np.array(self.n_rows), 0.95)
        return float(low), float(high)

    @property
    def falls_short(self) -> bool:
        """Whether that whole range lies below the level."""
        return self.own_range[1] < self.confidence_level

    def own_coverage(self) -> str:
        """The coverage and that range, in words."""
        return "{:.1%} (95% range {:.1%} to {:.1%})".format(self.coverage, *self.own_range)

    @property
    def verdict(self) -> Literal["below", "within", "above"]:
        """Where the count lies. Only "below" is a fault: ties can rightly push it above."""
        return "below" if self.covered < self.low else "above" if self.covered > self.high else "within"

    def __str__(self) -> str:
        rows = "all rows" if self.segment is None else repr(self.segment)
        return (
            f"{rows} at {percent(self.confidence_level)}: {self.covered:,} of {self.n_rows:,} covered "
            f"({self.coverage:.1%}), {self.verdict} the band {self.low:,} to {self.high:,}"
        )


@dataclass(frozen=True)
class CoverageCheck:
    """The bands of all levels and segments.

    Attributes:
        bands: Level by level, all rows and then each segment.
        false_alarm_rate: The greatest chance of a count below any band, if the rows are exchangeable with
            the calibration rows and no segment is harder than the rest of its stratum.
        notes: What a reader must know to interpret the bands.
    """

    bands: list[CoverageBand]
    false_alarm_rate: float
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether no count is below its band."""
        return all(band.verdict != "below" for band in self.bands)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.bands), *self.notes])


def check_coverage(
    covered: ArrayLike,
    confidence_level: Levels | Mapping[Any, Level],
    n_calibration: int | Mapping[Any, int],
    *,
    lower_tail_share: Level | None = None,
    certainty: Level | None = None,
    strata: Any = None,
    by: Any = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> CoverageCheck:
    """Compare the coverage of new rows, overall and by segment, with the exact beta-binomial band.

    The false alarm rate is shared among the levels. With segments, half of a level's share goes to
    all rows together and half is shared among the segments.

    Args:
        covered: Whether each new row was covered, of shape (rows,) or (rows, levels).
        confidence_level: The level of each column, or a mapping that gives each stratum its own.
        n_calibration: The number of calibration scores; with strata, a mapping from label to number.
        lower_tail_share: The lower tail's share of the misses, if the rule is asymmetric.
        certainty: As in `conformal_rank`, if each stratum's rank was taken for one.
        strata: Each row's stratum, if strata were calibrated apart.
        by: Each row's segment; the strata by default. Nothing promises coverage within a segment that is
            not a stratum, so one below its band shows where the intervals are too short.
        false_alarm_rate: How often exchangeable rows may fail the check.

    Returns:
        A band for each level and segment, and whether the check `passed`.

    Examples:
        >>> print(check_coverage([True] * 150 + [False] * 50, 0.9, n_calibration=99))
        all rows at 90%: 150 of 200 covered (75.0%), below the band 160 to 194
    """
    level_of = confidence_level if isinstance(confidence_level, Mapping) else {}
    verdicts, levels = (
        as_verdicts(covered),
        as_levels(min(level_of.values()) if level_of else confidence_level),
    )
    n_rows = len(verdicts)
    if verdicts.shape[1] != len(levels):
        raise ValueError(f"covered has {verdicts.shape[1]} columns, for {len(levels)} confidence levels.")
    risk = float(as_fraction(false_alarm_rate, str(Setting("false_alarm_rate")))) / len(levels)
    stratum_of, names, sizes = _calibration_sizes(n_calibration, strata, n_rows)

    parts = [(None, np.arange(n_rows), risk)]
    if (segments := strata if by is None else by) is not None:
        codes, labels = row_labels(segments, n_rows, "by")
        parts = [(None, np.arange(n_rows), risk / 2)]
        parts += [(*part, risk / 2 / len(labels)) for part in zip(labels, members(codes), strict=True)]

    bands = []
    for column, level in enumerate(levels):
        own = [level_of.get(name, level) for name in names]
        ranks = np.array(
            [covered_placements(*each, lower_tail_share, certainty) for each in zip(sizes, own, strict=True)]
        )
        for label, rows, tail in parts:
            present, counts = np.unique(stratum_of[rows], return_counts=True)
            law = _law_of_count(counts, sizes[present], ranks[present])
            at_most, count = law.cumsum(), int(verdicts[rows, column].sum())
            low, high = int((at_most <= tail).sum()), len(rows) - int((law[::-1].cumsum() <= tail).sum())
            p_value = float(at_most[count].clip(0, 1))
            bands.append(
                CoverageBand(
                    float(min(own[code] for code in present)), label, len(rows), count, low, high, p_value
                )
            )
    powerless = all(band.low == 0 for band in bands)
    notes = (
        ("The rows are too few to show any shortfall: even none covered would pass.",) if powerless else ()
    )
    return CoverageCheck(bands, false_alarm_rate, notes)


def _calibration_sizes(n_calibration: Any, strata: Any, n_rows: int) -> tuple[IntArray, list[Any], IntArray]:
    """Each row's stratum, and each stratum's label and number of calibration scores."""
    if isinstance(n_calibration, Mapping) != (strata is not None):
        raise ValueError("Give strata together with a mapping from stratum to n_calibration, or neither.")
    if strata is None:
        return np.zeros(n_rows, dtype=np.int64), [None], np.array([n_calibration])
    codes, labels = row_labels(strata, n_rows, "strata")
    return codes, labels, np.array([n_calibration.get(label, 0) for label in labels])


def _law_of_count(n_rows: IntArray, sizes: IntArray, ranks: IntArray) -> FloatArray:
    """The chances that 0, 1, 2, ... rows are covered, of so many rows in strata of these sizes and ranks."""
    from scipy.signal import convolve
    from scipy.stats import betabinom

    laws = [
        np.eye(1, m + 1, m)[0] if k > n else betabinom.pmf(np.arange(m + 1), m, k, n + 1 - k)
        for m, n, k in zip(n_rows, sizes, ranks, strict=True)
    ]
    law: FloatArray = reduce(convolve, laws)
    return law

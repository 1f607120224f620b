"""From each row's distribution to scores and bounds.

At the threshold t, the interval reaches from the signed score -t to t, and each end is then moved to the
nearest value that the target can take. A row's score is the least t whose interval holds its target, so
rounding and limits lie inside the score, and the guarantee stays exact. A limit yields only at a threshold
far above any usual one, which is therefore the least score of a target beyond it.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ..columns._support import ANY_NUMBER, Support
from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._ladder import Ladder
from ..core._state import saved_as

LIMITS_YIELD_AT = 15.0


@saved_as("Tilt", "damping lean typical farthest")
@dataclass(frozen=True)
class Tilt:
    """A threshold for each row and side.

    Equal tails for all give the least interval score. A slight tilt costs next to none of it, and saves
    width.

    Attributes:
        damping: A side's threshold goes with its scale to minus this power.
        lean: The lower side's grows by this share, and the upper side's shrinks by it.
        typical: The scales below and above that are not damped.
        farthest: Scales further from those than this factor are damped no more.
    """

    damping: float
    lean: float
    typical: tuple[float, float]
    farthest: float = 8.0

    def factors(self, ladder: Ladder) -> tuple[Any, Any]:
        """By which the threshold is multiplied below and above."""
        if not self.damping:
            return 1 + self.lean, 1 - self.lean
        below, above = (
            np.clip(scale / typical, 1 / self.farthest, self.farthest) ** -self.damping
            for scale, typical in zip(ladder.location[1:], self.typical, strict=True)
        )
        return (1 + self.lean) * below, (1 - self.lean) * above


@saved_as("Rule", "support lower_tail_share holds_prediction margin least_score yields_at tilt rounding")
@dataclass(frozen=True)
class Rule:
    """How intervals are cut from ladders.

    Attributes:
        support: What the target can be.
        lower_tail_share: As in `IntervalShape`. With a share, scores are signed, and nothing is held.
        holds_prediction: Whether an interval always holds the model's prediction, or else the centre.
        margin: It holds the possible values that are nearest to that, less and plus this margin.
        least_score: The score of a target that is held anyway.
        yields_at: The threshold from which the support's limits no longer count.
        tilt: Only where there is no tail share.
        rounding: More than the share that is lost on the way from a target to its score and back.
    """

    support: Support = ANY_NUMBER
    lower_tail_share: float | None = None
    holds_prediction: bool = False
    margin: float = 0.0
    least_score: float = 0.0
    yields_at: float = LIMITS_YIELD_AT
    tilt: Tilt | None = None
    rounding: float = 2.0**-46

    def scores(self, ladder: Ladder, prediction: FloatArray, y: FloatArray) -> FloatArray:
        """Each target's score."""
        start, end = self.support.cells(y)
        rising = ladder.scores(start)
        falling = rising if end is start else ladder.scores(end)
        for beyond, outward in ((y > self.support.cap, 1), (y < self.support.floor, -1)):
            if beyond.any():
                free = ladder.scores(Support(self.support.step).cells(y)[outward < 0])
                rising[beyond] = falling[beyond] = outward * np.maximum(
                    outward * free[beyond], self.yields_at
                )
        if (share := self.lower_tail_share) is not None:
            # Where one score must serve both ends, it is the least in size of its cell.
            signed = (
                rising
                if share == 0
                else falling
                if share == 1
                else np.minimum(np.maximum(rising, 0), falling)
            )
            return np.nan_to_num(signed, neginf=-self.yields_at, posinf=self.yields_at)
        (low, high), (down, up) = self._held(ladder, prediction), self._factors(ladder)
        return np.maximum(
            np.where(y > high, rising / up, np.where(y < low, -falling / down, -np.inf)), self.least_score
        )

    def bounds(
        self,
        ladder: Ladder,
        prediction: FloatArray,
        thresholds: Thresholds,
        slack: float = 0.0,
        wider: Ladder | None = None,
    ) -> FloatArray:
        """The lower and the upper bounds, stacked, each moved out by `slack` before it is rounded.

        With a `wider` ladder they hold its bounds too, which need not be wider where the threshold is
        negative.
        """
        lowest, highest = thresholds
        if self.lower_tail_share is None:
            down, up = self._factors(ladder)
            lowest, highest = -down * highest, up * highest
        ladders = [ladder] if wider is None else [ladder, wider]
        lowers = [self._end(each, lowest, -1, slack) for each in ladders]
        uppers = [self._end(each, highest, 1, slack) for each in ladders]
        if self.lower_tail_share is None:
            low, high = self._held(ladder, prediction)
            lowers, uppers = [*lowers, low], [*uppers, high]
        return np.array([reduce(np.minimum, lowers), reduce(np.maximum, uppers)])

    def _end(self, ladder: Ladder, score: FloatArray, outward: int, slack: float) -> FloatArray:
        score = score * (1 + outward * self.rounding * np.sign(score))
        end = ladder.at(score)
        end += outward * (
            slack + self.rounding * (np.minimum(np.abs(end), np.finfo(float).max) + np.abs(ladder.centre))
        )
        limited = self.support.nearest(end, outward)
        if not (yielded := outward * score >= self.yields_at).any():
            return limited
        free = Support(self.support.step).nearest(end, outward)
        return np.where(yielded & (outward * free > outward * limited), free, limited)

    def _factors(self, ladder: Ladder) -> tuple[Any, Any]:
        return (1.0, 1.0) if self.tilt is None else self.tilt.factors(ladder)

    def _held(self, ladder: Ladder, prediction: FloatArray) -> tuple[FloatArray, FloatArray]:
        held = prediction if self.holds_prediction else ladder.centre
        if not self.margin:
            return (self.support.nearest(held),) * 2
        return self.support.nearest(held - self.margin), self.support.nearest(held + self.margin, -1)

"""A fitted learned shape: a distribution for each row, and the rule that cuts intervals from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._ladder import CentreAndScales, Ladder
from ..core._rows import Rows
from ..core._state import saved_as
from ._constant import Absolute, Asymmetric
from ._protocol import IntervalShape
from ._rule import Rule


class LadderSource(Protocol):
    """Gives each row's distribution."""

    @property
    def name(self) -> str: ...

    def ladder(self, X: Rows, prediction: FloatArray) -> Ladder: ...


@saved_as("CutShape", "source rule corrects_prediction candidate_widths reason")
@dataclass(eq=False)
class CutShape(IntervalShape):
    """Intervals cut from each row's distribution. If it `corrects_prediction`, its centre predicts."""

    source: LadderSource
    rule: Rule
    corrects_prediction: bool = False
    candidate_widths: Mapping[str, float] = field(default_factory=dict, repr=False)
    reason: str = field(default="", repr=False)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def lower_tail_share(self) -> float | None:  # type: ignore[override]
        return self.rule.lower_tail_share

    def ladder(self, X: Rows, prediction: FloatArray) -> Ladder:
        return self.source.ladder(X, prediction)

    def location_and_scales(self, X: Rows, prediction: FloatArray) -> CentreAndScales:
        return self.ladder(X, prediction).location

    def score(self, X: Rows, prediction: FloatArray, y: FloatArray) -> FloatArray:
        return self.rule.scores(self.ladder(X, prediction), prediction, y)

    def invert(self, X: Rows, prediction: FloatArray, thresholds: Thresholds) -> FloatArray:
        return self.rule.bounds(self.ladder(X, prediction), prediction, thresholds)


def follows_the_row(shape: IntervalShape) -> bool:
    """Whether this is one of our fitted shapes whose width depends on the features."""
    return isinstance(shape, CutShape) and not isinstance(shape.source, Absolute | Asymmetric)

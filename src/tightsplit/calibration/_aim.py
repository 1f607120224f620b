"""What a calibration is to promise besides the level on average."""

from dataclasses import dataclass
from typing import Any

from ..core._state import saved_as
from ..core._subgroups import SubgroupSizes
from ._demand import Demand


@saved_as("Aim", "certainty stratum_levels subgroups n_targets joint demand")
@dataclass(frozen=True)
class Aim:
    """It passes from the request through the plan to the guarantee.

    Attributes:
        certainty: The probability with which this one model is to reach the level.
        stratum_levels: Each stratum's own level, in the order of their codes.
        subgroups: The subgroups that are to have the level, once their calibration rows are known.
        n_targets: How many targets are predicted.
        joint: Whether the level is for all of them at once.
        demand: What is asked of decisions, in place of any coverage.
    """

    certainty: float | None = None
    stratum_levels: dict[Any, float] | None = None
    subgroups: SubgroupSizes | None = None
    n_targets: int = 1
    joint: bool = False
    demand: Demand | None = None


ON_AVERAGE = Aim()

"""How many rows train and how many calibrate.

The rows are shuffled once, and a split is a cut in that order: the front trains, the back calibrates. A
`Planner` is handed a `SplitProblem`, which runs pilot fits for it and notes how far into the order they
read. The cut never falls before that mark, so no planner can learn from a calibration row. The planner
answers with a `SplitChoice`, and the user gets the `SplitPlan`.

Planners see only lengths, so the same ones serve intervals and sets of classes.
"""

from ._fixed import ChronologicalPlanner, FixedPlanner
from ._length import LengthPlanner
from ._plan import SplitPlan
from ._problem import LengthCurve, Pilot, Planner, SplitChoice, SplitProblem
from ._subsample import SubsampleEstimate, SubsamplePlanner

__all__ = [
    "ChronologicalPlanner",
    "FixedPlanner",
    "LengthCurve",
    "LengthPlanner",
    "Pilot",
    "Planner",
    "SplitChoice",
    "SplitPlan",
    "SplitProblem",
    "SubsampleEstimate",
    "SubsamplePlanner",
]

"""The learners that a shape tries, unless it is given others."""

from ._correction import KernelCentre
from ._protocol import CentreLearner, SpreadLearner
from ._spread import ForestSpread

CENTRES: tuple[CentreLearner, ...] = (KernelCentre(),)
SPREADS: tuple[SpreadLearner, ...] = (ForestSpread(),)

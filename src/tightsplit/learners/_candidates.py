"""The learners that a shape tries, unless it is given others."""

from ._kernel_centre import KernelCentre
from ._network_centre import NetworkCentre
from ._protocol import CentreLearner, SpreadLearner
from ._spread import ForestSpread

CENTRES: tuple[CentreLearner, ...] = (NetworkCentre(), KernelCentre())
SPREADS: tuple[SpreadLearner, ...] = (ForestSpread(),)

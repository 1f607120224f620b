"""What predicts: the default model, the named families, and the learners behind learned shapes.

A learned shape has a centre, which corrects the model's prediction, and a spread about that centre. Any
`CentreLearner` or `SpreadLearner` can be given to a shape, which weighs each by how it does out of fold.
"""

from ._kernel_centre import KernelCentre
from ._network_centre import NetworkCentre
from ._protocol import Centre, CentreLearner, ErrorRows, Spread, SpreadLearner
from ._spread import ForestSpread

__all__ = [
    "Centre",
    "CentreLearner",
    "ErrorRows",
    "ForestSpread",
    "KernelCentre",
    "NetworkCentre",
    "Spread",
    "SpreadLearner",
]

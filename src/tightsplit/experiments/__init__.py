"""The experiments of *On Optimal Data Splitting for Split Conformal Prediction*.

The parts are usable alone: `make_data` draws the paper's synthetic data, and `NadarayaWatsonRegressor`
and `ReLUNetworkRegressor` are its models as scikit-learn regressors. `reproduce` cuts the experiments into
batches of repeats, runs those that are not yet on disk, and gives a `Reproduction`: the tables behind
both figures, and the paper's claims beside the measurements.
"""

from ._figures import draw_figure1, draw_figure2
from ._generators import NOISES, f1, f2, make_data
from ._kernel import NadarayaWatsonRegressor
from ._mean_length import mean_length
from ._network import ReLUNetworkRegressor
from ._reproduce import Reproduction, load_concrete, reproduce

__all__ = [
    "NOISES",
    "NadarayaWatsonRegressor",
    "ReLUNetworkRegressor",
    "Reproduction",
    "draw_figure1",
    "draw_figure2",
    "f1",
    "f2",
    "load_concrete",
    "make_data",
    "mean_length",
    "reproduce",
]

"""scikit-learn estimators that join the steps: plan, train, learn a shape, calibrate."""

from ._classifier import ConformalClassifier
from ._cross_conformal import CrossConformalRegressor
from ._default import default_model, table_pipeline
from ._online import OnlineConformalRegressor
from ._plan_split import plan_split
from ._regressor import ConformalRegressor
from ._residual_checks import TrainingRowsWarning
from ._subsample import family_exponent, subsample_split

__all__ = [
    "ConformalClassifier",
    "ConformalRegressor",
    "CrossConformalRegressor",
    "OnlineConformalRegressor",
    "TrainingRowsWarning",
    "default_model",
    "family_exponent",
    "plan_split",
    "subsample_split",
    "table_pipeline",
]

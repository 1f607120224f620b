"""scikit-learn estimators that join the steps: plan, train, learn a shape, calibrate."""

from ._classifier import ConformalClassifier
from ._cross_conformal import CrossConformalRegressor
from ._default import default_model, table_pipeline
from ._online import OnlineConformalRegressor
from ._regressor import ConformalRegressor, TrainingRowsWarning, plan_split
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

"""scikit-learn estimators that join the steps: plan, train, learn a shape, calibrate."""

from ._default import default_model, table_pipeline
from ._regressor import ConformalRegressor, TrainingRowsWarning, plan_split
from ._subsample import family_exponent, subsample_split

__all__ = [
    "ConformalRegressor",
    "TrainingRowsWarning",
    "default_model",
    "family_exponent",
    "plan_split",
    "subsample_split",
    "table_pipeline",
]

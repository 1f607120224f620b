"""scikit-learn estimators that join the steps: plan, train, learn a shape, calibrate."""

from ._default import default_model, table_pipeline
from ._regressor import ConformalRegressor, TrainingRowsWarning, plan_split

__all__ = [
    "ConformalRegressor",
    "TrainingRowsWarning",
    "default_model",
    "plan_split",
    "table_pipeline",
]

"""scikit-learn estimators that join the steps: plan, train, learn a shape, calibrate."""

from ..learners._families import table_pipeline
from ._answers import RowAnswers
from ._base import ConformalEstimator
from ._classifier import ConformalClassifier
from ._cross_conformal import CrossConformalRegressor
from ._multi_output import MultiOutputConformalRegressor
from ._online import OnlineConformalRegressor
from ._plan_split import plan_split
from ._regressor import ConformalRegressor
from ._risk_controlled import RiskControlledClassifier
from ._subsample import subsample_split

__all__ = [
    "ConformalClassifier",
    "ConformalEstimator",
    "ConformalRegressor",
    "CrossConformalRegressor",
    "MultiOutputConformalRegressor",
    "OnlineConformalRegressor",
    "RiskControlledClassifier",
    "RowAnswers",
    "plan_split",
    "subsample_split",
    "table_pipeline",
]

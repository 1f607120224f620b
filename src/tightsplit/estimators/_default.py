"""The model used when the user gives none, with its preprocessing inside."""

from typing import Any

from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from ..shapes import TidyTable


def table_pipeline(model: Any, *, standardise: bool = False) -> Pipeline:
    """`model` behind preprocessing for a table with text, dates and missing values.

    Text becomes indicators or, with more than 64 values, the cross-fitted mean target of each value.

    Args:
        model: The last step, named "model".
        standardise: Fill in missing numbers and scale them, as models other than trees need.
    """
    numbers = (
        make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
        if standardise
        else "passthrough"
    )
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    # The rows come shuffled, with groups side by side. scikit-learn 1.9 changed how to ask for plain folds.
    folds = {"shuffle": False} if TargetEncoder().get_params().get("shuffle") is True else {"cv": KFold()}
    means = TargetEncoder(target_type="auto" if is_classifier(model) else "continuous", **folds)
    many_valued = make_pipeline(means, StandardScaler()) if standardise else means
    columns = ColumnTransformer(
        [
            ("numbers", numbers, make_column_selector(dtype_exclude="category")),
            ("text", text, make_column_selector("^x", dtype_include="category")),
            ("many_valued", many_valued, make_column_selector("^many")),
        ]
    )
    return Pipeline([("tidy", TidyTable()), ("encode", columns), ("model", model)])


def default_model(X: Any = None, *, classify: bool = False) -> Any:
    """Gradient boosting for tables, and a linear model for sparse matrices. Only the type of X is read."""
    if hasattr(X, "tocsr"):
        return LogisticRegression(max_iter=1000) if classify else Ridge()
    boosting = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    # Early stopping would hold out rows at random, across groups.
    model = boosting(min_samples_leaf=10, l2_regularization=1.0, early_stopping=False)
    return table_pipeline(model)

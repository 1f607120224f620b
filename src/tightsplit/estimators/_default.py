"""The model used when the user gives none, with its preprocessing inside."""

from typing import Any

from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ..shapes import TidyTable

_MOST_CATEGORIES = 64


def table_pipeline(model: Any, *, standardise: bool = False) -> Pipeline:
    """`model` behind preprocessing for a table with text, dates and missing values.

    Args:
        model: The last step, named "model".
        standardise: Fill in missing numbers and scale them, as models other than trees need.
    """
    numbers = (
        make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
        if standardise
        else "passthrough"
    )
    text = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False)
    columns = ColumnTransformer(
        [
            ("numbers", numbers, make_column_selector(dtype_exclude="category")),
            ("text", text, make_column_selector(dtype_include="category")),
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

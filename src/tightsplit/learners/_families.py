"""The one default model and the other named families, each behind the encoder."""

from typing import Any, cast

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from ..columns._encoder import Output, TableEncoder
from ..core._rows import Rows, is_sparse
from ._models import Trainable, classifies


def table_pipeline(model: Trainable, *, standardise: bool = False) -> Pipeline:
    """`model` behind preprocessing for a table with text, dates and missing values.

    Text becomes indicators or, with more than 64 values, the cross-fitted mean target of each value. A date
    also gives its weekday, day of the year and hour. What looks like an identifier is left out.

    Args:
        model: The last step, named "model".
        standardise: Fill in missing numbers and scale them, as models other than trees need.

    Returns:
        An unfitted scikit-learn Pipeline.
    """
    return encoded_pipeline(model, "standardised" if standardise else "indicators")


def encoded_pipeline(model: Trainable, output: Output, *, keep_identifiers: bool = False) -> Pipeline:
    """`model` behind a `TableEncoder` with this output."""
    return Pipeline([("encode", TableEncoder(output, classifies(model), keep_identifiers)), ("model", model)])


def default_model(X: Rows, *, classify: bool) -> Trainable:
    """Gradient boosting for tables, and a linear model for sparse matrices. Only the type of X is read."""
    if is_sparse(X):
        return cast(Trainable, LogisticRegression(max_iter=1000) if classify else Ridge())
    return family_model("boosting", classify=classify)


def family_model(family: str, *, classify: bool) -> Trainable:
    """An unfitted pipeline of "boosting", "linear", "forest", "neighbours", "kernel" or "mlp"."""
    standardise = family not in ("boosting", "forest")
    return cast(Trainable, table_pipeline(_model(family, classify), standardise=standardise))


def _model(family: str, classify: bool) -> Any:
    if family == "boosting":
        boosting = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
        # Early stopping would hold out rows at random, across groups.
        return boosting(min_samples_leaf=10, l2_regularization=1.0, early_stopping=False)
    if family == "forest":
        return (RandomForestClassifier if classify else RandomForestRegressor)(min_samples_leaf=2)
    if family == "neighbours":
        return KNeighborsClassifier(25, weights="distance") if classify else KNeighborsRegressor(5)
    if family == "mlp":
        network = (MLPClassifier if classify else MLPRegressor)(
            hidden_layer_sizes=(64, 64), alpha=0.1, learning_rate_init=0.003, tol=1e-3, max_iter=1000
        )
        return network if classify else TransformedTargetRegressor(network, transformer=StandardScaler())
    if family == "linear":
        return LogisticRegression(max_iter=1000) if classify else _ridge()
    # Random features stand in for the Gaussian kernel, so time is linear in rows and none is stored.
    head = LogisticRegression(C=30, max_iter=1000) if classify else _ridge()
    return make_pipeline(RBFSampler(gamma="scale", n_components=500), head)


def _ridge() -> RidgeCV:
    return RidgeCV(alphas=np.logspace(-4, 4, 17).tolist())


def is_ours(model: object) -> bool:
    """Whether a model is a pipeline behind our encoder."""
    return isinstance(model, Pipeline) and isinstance(model.steps[0][1], TableEncoder)

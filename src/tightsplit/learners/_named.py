"""The families that the command line knows by name, each behind the encoder."""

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
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import StandardScaler

from ._families import table_pipeline
from ._models import Trainable


def family_model(family: str, *, classify: bool, own_penalty: bool = False) -> Trainable:
    """An unfitted pipeline of "boosting", "linear", "forest", "neighbours", "kernel" or "mlp".

    With `own_penalty`, the caller will set the penalty, and the pipeline leaves it as it is.
    """
    standardise = family not in ("boosting", "forest")
    return cast(Trainable, table_pipeline(_model(family, classify, own_penalty), standardise=standardise))


def _model(family: str, classify: bool, own_penalty: bool) -> Any:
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
    features = RBFSampler(gamma="scale", n_components=500)
    if not classify:
        return make_pipeline(features, _ridge())
    # Larger features weaken the penalty as C=30 would, and scikit-learn is retiring C.
    enlarged = FeatureUnion([("kernel", features)], transformer_weights={"kernel": np.sqrt(30.0).item()})
    return make_pipeline(features if own_penalty else enlarged, LogisticRegression(max_iter=1000))


def _ridge() -> RidgeCV:
    return RidgeCV(alphas=np.logspace(-4, 4, 17).tolist())

"""The models that `--model` names, each behind the library's own preprocessing."""

import ast
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from ..estimators import default_model, table_pipeline
from ..shapes import TidyTable
from ._calendar import CalendarParts

_WORDS = {"true": True, "false": False, "none": None}


def family_model(family: str, settings: list[str], *, classify: bool, dates: list[str]) -> Pipeline:
    """An unfitted pipeline, with each NAME=VALUE of `settings` applied to its model."""
    if family == "boosting":
        pipeline = default_model(classify=classify)
    else:
        pipeline = table_pipeline(_model(family, classify), standardise=family != "forest")
    _apply(settings, pipeline["model"], family)
    return Pipeline([("calendar", CalendarParts(tuple(dates))), *pipeline.steps]) if dates else pipeline


def _model(family: str, classify: bool) -> Any:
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


def _apply(settings: list[str], model: Any, family: str) -> None:
    paths = {path.split("__")[-1]: path for path in model.get_params()}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not equals:
            raise ValueError(f"--param takes NAME=VALUE, such as max_depth=4; got {setting!r}.")
        if name == "alpha" and "alphas" in paths:  # ridge chooses among the penalties that it is given
            name, text = "alphas", f"[{text}]"
        if name not in paths:
            close = "".join(f" Did you mean {match}?" for match in get_close_matches(name, paths, n=1))
            raise ValueError(
                f"The {family} model has no --param {name}.{close} It has: {', '.join(sorted(paths))}."
            )
        model.set_params(**{paths[name]: _value(text)})


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)


def column_model(name: str) -> FrozenEstimator:
    """A fitted model whose prediction is exactly this column."""
    model = make_pipeline(TidyTable(), LinearRegression(fit_intercept=False))
    model.fit(pd.DataFrame({name: [1.0]}), [1.0])
    model[-1].coef_ = np.ones(1)
    return FrozenEstimator(model)

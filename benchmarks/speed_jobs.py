"""The work that speed.py times. Each job gives, for a size and an interface, one callable a library."""

from functools import partial

import numpy as np
import pandas as pd
from crepes import WrapRegressor
from deel.puncc.api.prediction import BasePredictor
from deel.puncc.regression import SplitCP
from mapie import classification as mapie_classification
from mapie import regression as mapie
from mapie.risk_control import BinaryClassificationController
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

import tightsplit as ts
from tightsplit.audit import audit_model

NINE_LEVELS = [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9]


class Trivial(RegressorMixin, BaseEstimator):
    """Costs next to nothing, so that the time is the library's."""

    def fit(self, X, y=None):
        self.fitted_, self.n_features_in_ = True, X.shape[1]
        return self

    def predict(self, X):
        return np.zeros(len(X))


class GivenProbabilities(ClassifierMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.classes_, self.n_features_in_ = np.arange(X.shape[1]), X.shape[1]
        return self

    def predict_proba(self, X):
        return np.asarray(X)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def curved(rows, columns=8):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, columns))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + np.exp(X[:, 3] / 2) * rng.normal(size=rows) / 2


def calibrators(X, y, levels):
    """For each library, a callable that calibrates a fitted model and returns its predict function."""
    model = Trivial().fit(X)

    def ours():
        return (
            ts.ConformalRegressor(FrozenEstimator(model), levels, interval_shape="absolute")
            .fit(X, y)
            .predict_interval
        )

    def by_mapie():
        return mapie.SplitConformalRegressor(model, levels, prefit=True).conformalize(X, y).predict_interval

    def by_crepes():
        wrapper = WrapRegressor(model).calibrate(X, y)
        return lambda X: [wrapper.predict_int(X, confidence=level) for level in levels]

    def by_puncc():
        wrapper = SplitCP(BasePredictor(model, is_trained=True), train=False)
        wrapper.fit(X_calib=X, y_calib=y)
        return lambda X: [wrapper.predict(X, alpha=1 - level) for level in levels]

    libraries = {"tightsplit": ours, "MAPIE": by_mapie, "crepes": by_crepes}
    return libraries | {"puncc": by_puncc} if isinstance(X, np.ndarray) else libraries


def calibrate_and_predict(rows, convert):
    X, y = curved(rows)
    X = convert(X)
    return {name: lambda make=make: make()(X) for name, make in calibrators(X, y, NINE_LEVELS).items()}


def one_row(rows, convert):
    X, y = curved(rows)
    row = convert(X[:1])
    return {name: partial(make(), row) for name, make in calibrators(convert(X), y, [0.9]).items()}


def stratified(rows, convert):
    X, y = curved(rows)
    X, strata = convert(X), np.random.default_rng(0).integers(min(100, rows // 30), size=rows)
    ours = ts.ConformalRegressor(FrozenEstimator(Trivial().fit(X)), interval_shape="absolute")
    peer = WrapRegressor(Trivial().fit(X))
    calibrate = {
        "tightsplit": lambda: ours.fit(X, y, strata=strata),
        "crepes": lambda: peer.calibrate(X, y, mc=lambda X: strata),
    }
    predict = {
        "tightsplit": lambda: ours.predict_interval(X, strata=strata),
        "crepes": lambda: peer.predict_int(X, confidence=0.9),
    }
    return calibrate, predict


def strata_calibrate(rows, convert):
    return stratified(rows, convert)[0]


def strata_predict(rows, convert):
    calibrate, predict = stratified(rows, convert)
    for work in calibrate.values():
        work()
    return predict


def weighted(rows, convert):
    X, y = curved(rows)
    ratio, X = np.exp(X[:, 0] / 4), convert(X)
    model = ts.ConformalRegressor(FrozenEstimator(Trivial().fit(X)), interval_shape="absolute")
    return {
        "tightsplit": lambda: model.fit(X, y, likelihood_ratio=ratio).predict_interval(
            X, likelihood_ratio=ratio
        )
    }


def grouped(rows, convert):
    X, y = curved(rows)
    X, groups = convert(X), np.arange(rows) // 4
    model = ts.ConformalRegressor(FrozenEstimator(Trivial().fit(X)), interval_shape="absolute")
    return {"tightsplit": lambda: model.fit(X, y, groups=groups).predict_interval(X)}


def quantiles(rows, convert):
    X, y = curved(rows)
    X, levels = convert(X), np.arange(1, 10) / 10
    ours = ts.ConformalRegressor(FrozenEstimator(Trivial().fit(X)), interval_shape="absolute")
    peer = WrapRegressor(Trivial().fit(X))
    contenders = {
        "tightsplit": lambda: ours.fit(X, y).predict_quantiles(X, levels),
        "crepes": lambda: peer.calibrate(X, y, cps=True).predict_percentiles(
            X, higher_percentiles=list(100 * levels)
        ),
    }
    if rows > 10_000:  # its time grows with the square of the rows
        del contenders["crepes"]
    return contenders


def online(rows, convert):
    X, y = curved(rows)
    X = convert(X)
    model = ts.OnlineConformalRegressor(FrozenEstimator(Trivial().fit(X)))
    return {"tightsplit": lambda: model.fit(X[:1000], y[:1000]).replay(X, y)}


def class_sets(rows, convert, score):
    rng = np.random.default_rng(0)
    chances = special.softmax(2 * rng.normal(size=(rows, 100 if 1000 < rows <= 100_000 else 10)), axis=1)
    y = (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    X, known = convert(chances), min(rows, 10_000)
    model = GivenProbabilities().fit(X)
    ours = ts.ConformalClassifier(FrozenEstimator(model), conformity_score=score).fit(X[:known], y[:known])
    peer = mapie_classification.SplitConformalClassifier(model, 0.9, conformity_score=score, prefit=True)
    peer.conformalize(chances[:known], y[:known])
    return {"tightsplit": lambda: ours.predict_set(X), "MAPIE": lambda: peer.predict_set(X)}


def lac_sets(rows, convert):
    return class_sets(rows, convert, "lac")


def aps_sets(rows, convert):
    return class_sets(rows, convert, "aps")


def cv_plus_predict(rows, convert):
    X, y = curved(rows)
    X = convert(X)
    ours = ts.CrossConformalRegressor(Ridge(), cv=10, random_state=0).fit(X, y)
    contenders = {"tightsplit": lambda: ours.predict_interval(X)}
    if rows <= 10_000:  # beyond that its matrix of all pairs does not fit in memory
        peer = mapie.CrossConformalRegressor(Ridge(), 0.9, cv=10).fit_conformalize(X, y)
        contenders["MAPIE"] = lambda: peer.predict_interval(X)
    return contenders


def plan(rows, convert):
    X, y = curved(rows)
    X = convert(X)
    return {"tightsplit": lambda: ts.plan_split(Ridge(), X, y, random_state=0)}


def default_fit(rows, convert):
    X, y = curved(rows)
    X = convert(X)
    return {"tightsplit": lambda: ts.ConformalRegressor(Ridge(), random_state=0).fit(X, y)}


def default_predict(rows, convert):
    model, X = default_fit(rows, convert)["tightsplit"](), convert(curved(rows)[0])
    return {"tightsplit": lambda: model.predict_interval(X)}


def audit(rows, convert):
    X, y = curved(rows)
    model = ts.ConformalRegressor(FrozenEstimator(Trivial().fit(X)), interval_shape="absolute").fit(
        convert(X), y
    )
    return {"tightsplit": lambda: audit_model(model)}


def certain(rows, convert):
    X, y = curved(rows)
    X = convert(X)
    model = ts.ConformalRegressor(FrozenEstimator(Trivial().fit(X)), interval_shape="absolute", certainty=0.9)
    return {"tightsplit": lambda: model.fit(X, y).predict_interval(X)}


def subgroups(rows, convert):
    X, y = curved(rows)
    members, X = convert(X[:, :4] > 0), convert(X)
    model = ts.ConformalRegressor(FrozenEstimator(Trivial().fit(X)), 0.8, interval_shape="absolute")
    return {"tightsplit": lambda: model.fit(X, y, subgroups=members).predict_interval(X, subgroups=members)}


def select(rows, convert):
    X, y = curved(rows)
    centre, model = X[:, 1] * X[:, 2], ts.ConformalRegressor(interval_shape="absolute")
    return {
        "tightsplit": lambda: model.fit(None, y, prediction=centre).select(None, above=0, prediction=centre)
    }


def decisions(rows, convert):
    rng = np.random.default_rng(0)
    X = np.column_stack([1 - (chances := rng.random(rows)), chances])
    X, y = convert(X), (rng.random(rows) < chances).astype(int)
    model = GivenProbabilities().fit(X)
    ours = ts.RiskControlledClassifier(FrozenEstimator(model), min_precision=0.6, random_state=0)
    peer = BinaryClassificationController(model.predict_proba, "precision", 0.6)
    return {"tightsplit": lambda: ours.fit(X, y), "MAPIE": lambda: peer.calibrate(X, y)}


def several_targets(rows, convert):
    X, y = curved(rows)
    Y, X = y[:, None] + X[:, :3], convert(X)
    model = ts.MultiOutputConformalRegressor(Ridge(), interval_shape="absolute", random_state=0)
    return {"tightsplit": lambda: model.fit(X, Y).predict_interval(X)}


def at_rows(rows):
    def mark(job):
        job.rows = rows
        return job

    return mark


@at_rows(5_000)
def forest_fit(rows, convert):
    X, y = curved(rows)
    forest = RandomForestRegressor(100, random_state=0)
    return {
        "tightsplit": lambda: ts.ConformalRegressor(forest, random_state=0).fit(X, y),
        "MAPIE CV+": lambda: mapie.CrossConformalRegressor(forest, 0.9, cv=10).fit_conformalize(X, y),
    }


def fit_and_predict(estimator, X, y):
    return {
        "tightsplit": lambda: ts.ConformalRegressor(estimator, random_state=0).fit(X, y).predict_interval(X)
    }


@at_rows(10_000)
def wide_2000_columns(rows, convert):
    return fit_and_predict(Ridge(), *curved(rows, 2000))


@at_rows(50_000)
def category_5000_levels(rows, convert):
    X, y = curved(rows)
    rng = np.random.default_rng(0)
    codes = rng.integers(5000, size=rows)
    table = pd.DataFrame(X).add_prefix("x").assign(shop=codes.astype(str))
    return fit_and_predict(None, table, y + rng.normal(size=5000)[codes])


@at_rows(200_000)
def sparse_100000_columns(rows, convert):
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, 100_000), density=2e-4, format="csr", rng=rng)
    return fit_and_predict(Ridge(), X, X @ rng.normal(size=100_000) + rng.normal(size=rows))


JOBS = [
    calibrate_and_predict, one_row, strata_calibrate, strata_predict, weighted, grouped, quantiles, online,
    lac_sets, aps_sets, cv_plus_predict, plan, default_fit, default_predict, audit,
    certain, subgroups, select, decisions, several_targets,
]  # fmt: skip
AWKWARD_JOBS = [forest_fit, wide_2000_columns, category_5000_levels, sparse_100000_columns]

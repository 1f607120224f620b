"""The user's own model: arrays of outputs, a function, fit arguments, and columns in any order."""

import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import ExtraTreeRegressor
from support import SHAPES, FirstColumn, assert_follows_coverage_law, curved_data, linear_data

from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    CrossConformalRegressor,
    InputError,
    OnlineConformalRegressor,
    conformal_rank,
    load,
    metrics,
    save,
)
from tightsplit.audit import audit_model
from tightsplit.report import fit_page

RIDGE = Ridge().fit(*curved_data(200, seed=9))
NAMES = np.array(["ant", "bee", "cow"])


def classes_data(n, seed=0):
    """Rows, labels, and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    chances = softmax(2 * X, axis=1)
    return X, NAMES[(rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)], chances


@pytest.mark.parametrize("shape", SHAPES)
def test_predictions_a_function_and_a_frozen_model_give_the_same_answers(shape):
    X, y = curved_data(300)
    frozen, function = (
        ConformalRegressor(model, interval_shape=shape, random_state=0).fit(X, y)
        for model in (FrozenEstimator(RIDGE), RIDGE.predict)
    )
    prediction = RIDGE.predict(X)
    arrays = ConformalRegressor(interval_shape=shape, random_state=0).fit(X, y, prediction=prediction)
    assert_allclose(function.predict_interval(X), frozen.predict_interval(X))
    assert_allclose(arrays.predict_interval(X, prediction=prediction), frozen.predict_interval(X), rtol=1e-6)
    assert_allclose(
        arrays.predict_quantiles(X, 0.3, prediction=prediction), frozen.predict_quantiles(X, 0.3), rtol=1e-6
    )
    assert arrays.summary() == frozen.summary()
    assert (arrays.conditions_, function.conditions_) == (("prediction",), ())


def test_with_no_features_the_width_follows_the_prediction_and_the_coverage_is_exact():
    hits, sizes = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        prediction = rng.uniform(1, 10, 1300)
        y = prediction * (1 + 0.2 * rng.normal(size=1300))
        model = ConformalRegressor(interval_shape="scaled", random_state=seed)
        model.fit(None, y[:300], prediction=prediction[:300])
        hits.append(metrics.covered(y[300:], model.predict_interval(None, prediction=prediction[300:])).sum())
        sizes.append(model.plan_.n_calibration)
    assert_follows_coverage_law(hits, 1000, conformal_rank(np.array(sizes), 0.9), np.array(sizes) + 1)
    low, high = np.diff(model.predict_interval(None, prediction=[2, 9]))
    assert high > 2 * low


def test_outputs_alone_can_be_audited_reported_and_saved(tmp_path):
    X, y = curved_data(600)
    prediction = RIDGE.predict(X)
    model = ConformalRegressor(random_state=0).fit(None, y[:300], prediction=list(prediction[:300]))
    assert audit_model(model, None, y[300:], prediction=prediction[300:]).coverage.bands[0].n_rows == 300
    assert "calibration rows" in fit_page(model, None, y[:300], prediction=prediction[:300]).to_html()
    save(model, tmp_path / "m")
    expected = model.predict_interval(None, prediction=prediction)
    assert_array_equal(load(tmp_path / "m").predict_interval(X, prediction=prediction), expected)


def test_an_online_model_needs_no_model_either():
    X, y = curved_data(300)
    prediction = RIDGE.predict(X)
    arrays = OnlineConformalRegressor().fit(None, y[:100], prediction=prediction[:100])
    frozen = OnlineConformalRegressor(FrozenEstimator(RIDGE)).fit(X[:100], y[:100])
    assert_allclose(
        arrays.replay(None, y[100:], prediction=prediction[100:]), frozen.replay(X[100:], y[100:])
    )


def test_what_is_missing_without_a_model_is_named():
    X, y = curved_data(200)
    prediction = RIDGE.predict(X)
    model = ConformalRegressor(interval_shape="scaled", random_state=0).fit(X, y, prediction=prediction)
    with pytest.raises(InputError, match="Pass prediction"):
        model.predict_interval(X)
    with pytest.raises(ValueError, match="Pass X too"):
        model.predict_interval(None, prediction=prediction)
    with pytest.raises(ValueError, match="would be trained"):
        ConformalRegressor(Ridge()).fit(X, y, prediction=prediction)
    with pytest.raises(ValueError, match="200 rows but 199"):
        model.fit(X, y, prediction=prediction[1:])
    with pytest.raises(InputError) as refusal:
        model.fit(X, y, prediction=np.where(np.arange(200) == 17, np.nan, prediction))
    assert refusal.value.row == 17


@pytest.mark.parametrize("score", ["lac", "aps"])
@pytest.mark.parametrize("per_class", [False, True])
def test_probabilities_a_function_and_a_frozen_model_give_the_same_sets(score, per_class):
    X, y, _ = classes_data(300)
    fitted = LogisticRegression().fit(*classes_data(100, seed=1)[:2])
    options = {"conformity_score": score, "per_class": per_class, "random_state": 0}
    expected = ConformalClassifier(FrozenEstimator(fitted), **options).fit(X, y).predict_set(X)
    assert_array_equal(
        ConformalClassifier(fitted.predict_proba, **options).fit(X, y).predict_set(X), expected
    )
    chances = pd.DataFrame(fitted.predict_proba(X), columns=NAMES)
    model = ConformalClassifier(**options).fit(X, y, probabilities=chances[["cow", "ant", "bee"]])
    assert_array_equal(model.predict_set(X, probabilities=chances), expected)
    assert_array_equal(model.predict(X, probabilities=chances), fitted.predict(X))


def test_sets_from_probabilities_alone_cover_exactly():
    hits = []
    for seed in range(40):
        _, y, chances = classes_data(599, seed)
        model = ConformalClassifier(conformity_score="aps", random_state=seed)
        model.fit(None, y[:99], probabilities=chances[:99])
        hits.append(model.covers(None, y[99:], [0.9], probabilities=chances[99:]).sum())
    assert_follows_coverage_law(hits, 500, [90] * 40, [100] * 40)


def test_the_classes_of_probabilities_are_never_guessed():
    _, y, chances = classes_data(200)
    two = y != "cow"
    with pytest.raises(InputError, match="3 columns, but y has 2 classes") as refusal:
        ConformalClassifier().fit(None, y[two], probabilities=chances[two])
    assert list(refusal.value.settings) == ["classes"]
    with pytest.raises(InputError, match="are not labels in y"):
        ConformalClassifier().fit(None, y, probabilities=pd.DataFrame(chances, columns=["a", "b", "c"]))
    named = ConformalClassifier().fit(None, y[two], probabilities=chances[two, ::-1], classes=NAMES[::-1])
    assert_array_equal(named.predict_proba(None, probabilities=chances[:, ::-1]), chances)
    binary = ConformalClassifier().fit(None, y == "cow", probabilities=chances[:, 2])
    assert_array_equal(binary.predict_proba(None, probabilities=[0.25]), [[0.75, 0.25]])


class Recording(FirstColumn):
    calls: ClassVar[list] = []

    def fit(self, X, y, offset=None, note=None):
        self.calls.append((np.array_equal(offset, 2 * y), note))
        return super().fit(X, y)


@pytest.mark.parametrize("wrapper", [ConformalRegressor, CrossConformalRegressor, OnlineConformalRegressor])
@pytest.mark.parametrize("prefix", [None, "", "recording__"])
def test_fit_arguments_reach_every_fit_and_follow_their_rows(wrapper, prefix):
    X, y = linear_data(100)
    model = Recording() if prefix is None else make_pipeline(StandardScaler(), Recording())
    Recording.calls.clear()
    arguments = {"offset": pd.Series(2 * y, index=np.arange(100)[::-1]), "note": [1, 2]}
    wrapper(model, random_state=0).fit(X, y, **{(prefix or "") + name: arguments[name] for name in arguments})
    assert len(Recording.calls) > 3
    assert all(call == (True, [1, 2]) for call in Recording.calls)


def test_a_mistyped_fit_argument_is_an_error():
    for model in (Ridge(), FrozenEstimator(RIDGE)):
        with pytest.raises(TypeError, match="strta"):
            ConformalRegressor(model).fit(*curved_data(50), strta=np.zeros(50))


class Handmade:
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


def test_a_model_that_would_be_lost_is_pointed_to_frozen_estimator():
    X, y = curved_data(60)
    for fitted in (RIDGE, make_pipeline(StandardScaler(), Ridge()).fit(X, y)):
        with pytest.warns(UserWarning, match="already fitted.*FrozenEstimator"):
            ConformalRegressor(fitted).fit(X, y)
    with pytest.raises(TypeError, match=r"cannot be cloned.*FrozenEstimator"):
        ConformalRegressor(Handmade()).fit(X, y)
    with warnings.catch_warnings(action="error"):
        ConformalRegressor(FrozenEstimator(Handmade())).fit(X, y).predict_interval(X)
        ConformalRegressor(make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge())).fit(X, y)


@pytest.mark.parametrize("wrapper", [ConformalRegressor, CrossConformalRegressor, OnlineConformalRegressor])
@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2]])
def test_columns_are_matched_by_name_around_a_model_that_would_not_check(wrapper, names):
    X, y = linear_data(100)
    frame = pd.DataFrame(X, columns=names)
    model = wrapper(FirstColumn(), random_state=0).fit(frame, y)
    moved = frame[names[::-1]].assign(other=1.0)
    assert_array_equal(model.predict(moved), X[:, 0])
    assert_array_equal(model.predict_interval(moved), model.predict_interval(frame))
    with pytest.raises(InputError, match="expecting 3 features"):
        model.predict_interval(X[:, :2])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_renamed_column_is_refused(convert):
    X, y = linear_data(100)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = ConformalRegressor(FirstColumn(), random_state=0).fit(convert(frame), y)
    assert_array_equal(model.predict(convert(frame[["c", "b", "a"]])), X[:, 0])
    with pytest.raises(InputError, match=r"missing now: \['a'\]"):
        model.predict_interval(convert(frame.rename(columns={"a": "A"})))
    middle = ConformalRegressor(lambda rows: np.asarray(rows)[:, 1], random_state=0).fit(convert(frame), y)
    assert_array_equal(middle.predict(convert(frame[["c", "b"]])), X[:, 1])


def shops(n, seed=0):
    rng = np.random.default_rng(seed)
    days, shop = rng.integers(700, size=n), rng.integers(80, size=n)
    table = pd.DataFrame(
        {"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), "shop": shop.astype(str)}
    )
    return table, 10.0 * (days % 7 >= 5) + shop / 80 + rng.normal(size=n)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(make_column_transformer((TargetEncoder(), ["shop"])), Ridge()),
        GridSearchCV(
            Pipeline([("pick", make_column_transformer((TargetEncoder(), ["shop"]))), ("model", Ridge())]),
            {"model": [ExtraTreeRegressor(max_depth=3)]},
            cv=2,
        ),
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_seed_reaches_target_encoders_and_the_models_in_a_grid(model):
    X, y = shops(200)
    wrapper = ConformalRegressor(model, split=0.5, interval_shape="absolute", random_state=0)
    assert_array_equal(clone(wrapper).fit(X, y).predict(X), wrapper.fit(X, y).predict(X))


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        lambda table: pl.from_pandas(table).with_columns(pl.col("day").cast(pl.Date)),
        lambda table: table.astype({"day": str}),
    ],
)
@pytest.mark.parametrize("config", [{}, {"enable_metadata_routing": True}, {"transform_output": "polars"}])
@pytest.mark.filterwarnings("error")
def test_the_default_model_sees_weekdays_under_any_configuration(convert, config):
    X, y = shops(500)
    model = ConformalRegressor(split=0.6, interval_shape="absolute", random_state=0)
    expected = clone(model).fit(X, y).predict_interval(X)
    with sklearn.config_context(**config):
        bounds = model.fit(convert(X), y, sample_weight=np.ones(500)).predict_interval(convert(X))
    assert_allclose(bounds, expected)
    assert metrics.mean_width(bounds) < 5  # 3.3 for the noise alone, and 15 without weekdays


@pytest.mark.parametrize("name", ["bad", "good", "p"])
@pytest.mark.parametrize("container", [pd.Series, lambda values, name: pd.DataFrame({name: values})])
def test_a_single_column_is_the_class_that_it_is_named_after(name, container):
    chance = np.linspace(0.1, 0.9, 50)
    column = container(1 - chance if name == "bad" else chance, name=name)
    model = ConformalClassifier().fit(None, np.where(chance > 0.5, "good", "bad"), probabilities=column)
    assert_allclose(model.predict_proba(None, probabilities=column), np.column_stack([1 - chance, chance]))


def test_probabilities_in_an_unclear_order_or_scale_are_refused():
    _, y, chances = classes_data(100)
    frame = pd.DataFrame(chances, columns=NAMES)
    model = ConformalClassifier().fit(None, y, probabilities=frame[NAMES[::-1]])
    for given, message in (
        (frame.add_prefix("p_"), "Name each"),
        (chances, "unclear"),
        (100 * frame, "0 to 1"),
    ):
        with pytest.raises(InputError, match=message):
            model.predict_set(None, probabilities=given)
    with pytest.raises(InputError, match="predicted labels"):
        ConformalClassifier().fit(None, y, probabilities=y)

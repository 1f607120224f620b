"""XGBoost, LightGBM and CatBoost, as their users set them up."""

from zipfile import ZipFile

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    CrossConformalRegressor,
    InputError,
    load,
    metrics,
    save,
)
from tightsplit.io.model_files._probes import make_probe
from tightsplit.shapes import QuantileModels

SMALL = {"n_estimators": 20, "learning_rate": 0.3, "max_depth": 3}
REGRESSORS = {
    "xgboost": lambda **more: XGBRegressor(n_jobs=1, **SMALL | more),
    "lightgbm": lambda **more: LGBMRegressor(n_jobs=1, **SMALL | more),
    "catboost": lambda **more: CatBoostRegressor(thread_count=1, **SMALL | more),
}
CLASSIFIERS = {
    "xgboost": lambda **more: XGBClassifier(n_jobs=1, **SMALL | more),
    "lightgbm": lambda **more: LGBMClassifier(n_jobs=1, **SMALL | more),
    "catboost": lambda **more: CatBoostClassifier(thread_count=1, **SMALL | more),
}
QUICK = {"split": 0.7, "random_state": 0}


def homes(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"floor area": rng.normal(size=n), "age": rng.normal(size=n)})
    X["town"] = pd.Categorical(rng.choice(["a", "b", "c", "d"], n))
    return X, 3 * X["floor area"] + 8 * X["town"].isin(["a", "c"]) + rng.normal(size=n)


X, Y = homes(400)
GRADES = np.array(["low", "middle", "top"])[np.digitize(Y, [2, 7])]


def n_trees(booster):
    if isinstance(booster, CatBoostRegressor | CatBoostClassifier):
        return booster.tree_count_
    return booster.n_estimators_ if isinstance(booster, lightgbm.LGBMModel) else booster.best_iteration + 1


@pytest.mark.parametrize("library", REGRESSORS)
def test_categories_are_native_and_files_need_no_trust(library, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model = ConformalRegressor(REGRESSORS[library](), random_state=0).fit(X, Y)
    bounds = model.predict_interval(X)
    assert metrics.mean_width(bounds) < 5.5  # 3.3 for the noise alone, and 11 without the town
    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])
    moved = X[["town", "age", "floor area"]].assign(town=X.town.cat.reorder_categories(["d", "c", "b", "a"]))
    assert_array_equal(model.predict_interval(moved), bounds)

    save(model, "the.model")
    assert make_probe(model) is not None
    assert any(name.startswith("boosters/") for name in ZipFile("the.model").namelist())
    loaded = load("the.model")
    assert_array_equal(loaded.predict_interval(X), bounds)
    assert_array_equal(clone(loaded).fit(X, Y).predict_interval(X), bounds)


@pytest.mark.parametrize("library", CLASSIFIERS)
def test_classifiers_take_text_labels_and_come_back_the_same(library, tmp_path):
    model = ConformalClassifier(CLASSIFIERS[library](), **QUICK).fit(X, GRADES)
    assert np.mean(model.predict(X) == GRADES) > 0.8
    save(model, tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict_set(X), model.predict_set(X))
    assert_array_equal(load(tmp_path / "m").predict(X), model.predict(X))


@pytest.mark.parametrize(
    "wrap", [lambda m: m, make_pipeline, lambda m: GridSearchCV(m, {"max_depth": [2]}, cv=2)]
)
def test_catboost_takes_a_list_of_categories(wrap, tmp_path):
    text = X.astype({"town": str})
    model = ConformalRegressor(
        wrap(REGRESSORS["catboost"](cat_features=["town"])), interval_shape="absolute", **QUICK
    )
    save(clone(model).fit(text, Y), tmp_path / "m")
    assert metrics.mean_width(load(tmp_path / "m").predict_interval(text)) < 6


@pytest.mark.parametrize("objective", [{}, {"objective": "multi:softprob"}])
@pytest.mark.parametrize("rare", [0, 1, 2])
def test_xgboost_when_a_rare_class_misses_the_training_rows(rare, objective):
    model = ConformalClassifier(CLASSIFIERS["xgboost"](**objective), **QUICK)
    labels = np.delete([0, 1, 2], rare)[(Y > 4).astype(int)]
    labels[model.plan(X, labels).calibration_indices[0]] = rare
    model.fit(X, labels)
    assert not model.predict_proba(X)[:, rare].any()
    assert np.mean(model.predict(X) == labels) > 0.9


@pytest.mark.parametrize("library", REGRESSORS)
@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.filterwarnings("error")
def test_early_stopping_gets_training_rows_and_no_others(library, piped):
    booster = REGRESSORS[library](n_estimators=500, early_stopping_rounds=3)
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = ConformalRegressor(
        make_pipeline(encode, booster) if piped else booster, interval_shape="absolute", **QUICK
    )
    if piped and library == "lightgbm":
        model.estimator[0].set_params(onehotencoder__sparse_output=False).set_output(transform="pandas")
    prediction = model.fit(X, Y, sample_weight=np.ones(400)).predict(X)
    assert 3 < n_trees(model.estimator_[-1] if piped else model.estimator_) < 200
    spoilt = Y.copy()
    spoilt[model.plan_.calibration_indices] = 0
    assert_array_equal(model.fit(X, spoilt, sample_weight=np.ones(400)).predict(X), prediction)


@pytest.mark.parametrize("library", CLASSIFIERS)
def test_early_stopping_with_classes_of_a_single_row(library):
    labels = np.where(np.arange(400) % 40 == 0, np.arange(400).astype(str), GRADES)
    booster = CLASSIFIERS[library](n_estimators=300, early_stopping_rounds=2)
    assert np.mean(ConformalClassifier(booster, **QUICK).fit(X, labels).predict(X) == labels) > 0.6


def test_lightgbms_callback_stops_early_too():
    model = ConformalRegressor(REGRESSORS["lightgbm"](n_estimators=500), interval_shape="absolute", **QUICK)
    assert n_trees(model.fit(X, Y, callbacks=[lightgbm.early_stopping(3, verbose=False)]).estimator_) < 200


def test_the_users_eval_set_is_used_unless_it_holds_rows_of_the_table():
    model = ConformalRegressor(
        REGRESSORS["xgboost"](early_stopping_rounds=2), interval_shape="absolute", **QUICK
    )
    other, target = homes(400, seed=1)
    assert n_trees(model.fit(X, Y, eval_set=[(other, -target)], verbose=False).estimator_) == 1
    with pytest.raises(InputError, match="also in X"):
        model.fit(X, Y, eval_set=[(X[:100], Y[:100])])


@pytest.mark.parametrize("native", [False, True])
def test_a_frozen_lightgbm_gets_its_columns_in_its_own_order(native, tmp_path):
    fitted = REGRESSORS["lightgbm"](verbose=-1).fit(*homes(400, seed=1))
    model = ConformalRegressor(
        FrozenEstimator(fitted.booster_ if native else fitted), interval_shape="absolute"
    )
    save(model.fit(X[["age", "floor area", "town"]], Y), tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict(X[X.columns[::-1]]), fitted.predict(X))
    with pytest.raises(InputError, match="missing here: 'age'"):
        model.fit(X.rename(columns={"age": "years"}), Y)


@pytest.mark.parametrize("library", REGRESSORS)
def test_a_fitted_booster_is_not_retrained_in_silence(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbers = X[["floor area", "age"]]
    with pytest.warns(UserWarning, match="FrozenEstimator"):
        ConformalRegressor(REGRESSORS[library]().fit(numbers, Y), interval_shape="absolute", **QUICK).fit(
            numbers, Y
        )


@pytest.mark.filterwarnings("error")
def test_frozen_catboost_models_stay_frozen_in_a_shape_and_in_a_file(tmp_path):
    rows, y = homes(400, seed=1)
    low, middle, high = (
        FrozenEstimator(
            REGRESSORS["catboost"](loss_function=f"Quantile:alpha={alpha}", allow_writing_files=False).fit(
                rows, y, cat_features=["town"], verbose=False
            )
        )
        for alpha in (0.05, 0.5, 0.95)
    )
    model = clone(ConformalRegressor(middle, interval_shape=QuantileModels(low, high))).fit(X, Y)
    save(model, tmp_path / "m")
    assert load(tmp_path / "m").fit(X, Y).plan_.n_calibration == 400


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_search_over_a_pipeline_stops_early_and_takes_classes_of_one_row(library, tmp_path):
    labels = np.where(np.arange(400) % 80 == 0, np.arange(400).astype(str), GRADES)
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    pipeline = Pipeline([("encode", encode), ("model", CLASSIFIERS[library](early_stopping_rounds=2))])
    search = GridSearchCV(pipeline, {"model__max_depth": [1, 3]}, cv=2, error_score="raise")
    model = ConformalClassifier(search, **QUICK).fit(X, labels)
    save(model, tmp_path / "m")
    assert np.mean(load(tmp_path / "m").predict(X) == labels) > 0.7


def test_a_pool_of_the_tables_rows_and_the_categories_of_polars_are_refused():
    with pytest.raises(InputError, match="also in X"):
        ConformalRegressor(REGRESSORS["catboost"]()).fit(X, Y, eval_set=Pool(X, Y, cat_features=["town"]))
    with pytest.raises(InputError, match="to_pandas"):
        ConformalRegressor(REGRESSORS["lightgbm"](), **QUICK).fit(pl.from_pandas(X), Y)


@pytest.mark.parametrize("library", REGRESSORS)
@pytest.mark.parametrize("wrapper", [ConformalRegressor, CrossConformalRegressor])
def test_new_rows_need_not_hold_their_categories_as_such(library, wrapper):
    model = wrapper(REGRESSORS[library](n_estimators=10), random_state=0).fit(X[:100], Y[:100])
    texts = X[:3].astype(dict.fromkeys(X.select_dtypes("category"), object))
    for rows in (texts, *[pl.from_pandas(X[:3]), pl.from_pandas(texts)] * (library != "xgboost")):
        np.testing.assert_array_equal(model.predict_interval(rows), model.predict_interval(X[:3]))


def test_polars_text_is_refused_before_lightgbm_ends_the_process():
    texts = pl.from_pandas(X.astype(dict.fromkeys(X.select_dtypes("category"), object)))
    for booster in (REGRESSORS["lightgbm"](), FrozenEstimator(REGRESSORS["lightgbm"](verbose=-1).fit(X, Y))):
        with pytest.raises(InputError, match="of type 'category'"):
            ConformalRegressor(booster).fit(texts, Y)

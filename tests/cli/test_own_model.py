"""`recalibrate`, `--model package.module:name`, and outputs from elsewhere."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cli.commands import QUICK, attempt, fit, refusal, run, sales, saved
from fixtures.make_model_files import FOLDER
from lightgbm import LGBMRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

import tightsplit
from tightsplit.io import load_metadata, read_table

OWN_CODE = """
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
import pandas as pd

def factory(alpha=1.0):
    print("building")
    return make_pipeline(make_column_transformer(("passthrough", ["size"])), Ridge(alpha))

def formula(X):
    return 20 + 2 * X["size"]

instance = factory()
frozen = FrozenEstimator(Ridge(1e-12).fit(pd.DataFrame({"size": [0, 1]}), [20, 22]))
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "pricing.py").write_text(OWN_CODE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("pricing", None)


def test_fit_recalibrate_predict(tmp_path):
    path, _ = fit(sales(400), tmp_path, "-m", "linear", "--strata", "shop", "--shape", "scaled")
    later = sales(300, seed=1).eval("price = price + 2")
    later.loc[0, "price"] = np.nan
    data, expected = saved(later, tmp_path / "later.csv"), tightsplit.load(path)
    result = run("recalibrate", path, data, "-o", path, "--json", "--report", tmp_path / "r.html")
    assert (result.json["n_calibration"], result.json["n_rows_without_target"]) == (299, 1)
    assert "Calibrate on 299 newly labelled rows" in (tmp_path / "r.html").read_text("utf-8")

    strata = later.shop.map({"007": "007", "012": "012", "113": 113})
    expected.recalibrate(later[1:], later.price[1:], strata=strata[1:])
    table = run("predict", path, data).table
    np.testing.assert_allclose(table[["lower", "upper"]], expected.predict_interval(later, strata=strata))
    assert "`recalibrate` was given these rows" in refusal("audit", path, data)
    assert run("audit", path, saved(sales(300, seed=2).eval("price = price + 2"), tmp_path / "next.csv"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (sales(200), "was trained on about"),
        (sales(8, seed=1), "needs 9 calibration rows, and there are 8"),
        (sales(50, seed=1).drop(columns="price"), "lacks the true values"),
    ],
)
def test_a_refused_recalibration_leaves_the_file(tmp_path, rows, message):
    path, _ = fit(sales(200), tmp_path, *QUICK)
    before = path.read_bytes()
    assert message in refusal("recalibrate", path, saved(rows, tmp_path / "new.csv"), "-o", path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["recentred", "prediction_column", "adaptive"])
def test_a_file_of_format_1_can_be_recalibrated(tmp_path, name):
    examples, path = FOLDER.parent.parent / "docs" / "examples", tmp_path / "m"
    shutil.copy(FOLDER / "format-1" / name / "fitted.model", path)
    rows = pd.read_csv(examples / ("estimates.csv" if name == "prediction_column" else "homes.csv"))
    assert "`fit` was given" in refusal("recalibrate", path, saved(rows, tmp_path / "all.csv"), "-o", path)
    later = saved(rows[-59:], tmp_path / "later.csv")
    run("recalibrate", path, later, "-o", path)
    table = run("predict", path, saved(rows[-59:].drop(columns="price"), tmp_path / "new.csv")).table
    assert rows.price[-59:].reset_index(drop=True).between(table.lower, table.upper).sum() == 54


def test_metadata_of_the_users_own_changes_no_reading(tmp_path):
    rows = sales(200).assign(shop=np.tile(["7", "12"], 100))
    path, _ = fit(rows, tmp_path, *QUICK, "--categorical", "shop", "--missing=-999")
    data = saved(rows[:5].assign(size=-999), tmp_path / "new.csv")
    expected, metadata = run("predict", path, data).out, load_metadata(path)
    metadata["columns"][0]["comment"] = "m²"
    tightsplit.save(tightsplit.load(path), path, metadata | {"owner": "pricing"})
    assert run("predict", path, data).out == expected
    run("recalibrate", path, saved(sales(50, seed=1), tmp_path / "later.csv"), "-o", path)
    assert load_metadata(path)["owner"] == "pricing"
    for change, message in (
        ({"columns": [{"kind": "number"}]}, "no longer says"),
        ({"recipe_version": 9}, "Upgrade"),
    ):
        tightsplit.save(tightsplit.load(path), path, metadata | change)
        assert message in refusal("predict", path, data)


def test_python_and_the_command_line_give_the_same_default_model(tmp_path):
    homes = FOLDER.parent.parent / "docs" / "examples" / "homes.csv"
    run("fit", homes, "-t", "price", "-o", tmp_path / "m")
    X = read_table(homes)
    y = X.pop("price")
    model = tightsplit.ConformalRegressor(random_state=0).fit(X, y)
    assert "leaves out what looks like an identifier: 'id'" in model.summary()
    table = run("predict", tmp_path / "m", homes).table
    np.testing.assert_allclose(table[["lower", "upper"]], model.predict_interval(X.drop(columns="id")))


@pytest.mark.parametrize("name", ["factory", "instance", "frozen", "formula"])
def test_the_users_own_code(here, name):
    path, result = fit(sales(200), here, "--model", f"pricing:{name}", "--shape", "absolute")
    assert (result["n_train"] == 0) == (name in ("frozen", "formula"))
    trust = ["--trust", "pricing.formula"] if name == "formula" else []
    if trust:
        assert "--trust pricing.formula" in refusal("predict", path, here / "old.csv")
    table = run("predict", path, here / "old.csv", *trust).table
    np.testing.assert_allclose(table.prediction, 20 + 2 * table["size"], atol=1)


@pytest.mark.parametrize(
    "model", ["xgboost:XGB{}", "lightgbm:LGBM{}", "catboost:CatBoost{}", "sklearn.ensemble:ExtraTrees{}"]
)
@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_a_librarys_class_takes_any_table(here, model, kind):
    rows = (
        sales(200)
        .assign(day=pd.date_range("2024-01-01", periods=200))
        .rename(columns={"size": "size [m, sq]"})
    )
    rows.loc[::9, ["size [m, sq]", "shop"]] = np.nan
    if kind == "Classifier":
        rows["price"] = 5 + (rows.price > 20)
    path, result = fit(rows, here, "-m", model.format(kind), "--param", "n_estimators=20", "--split", "0.7")
    assert result["task"] == {"Regressor": "regression", "Classifier": "classification"}[kind]
    table = run("predict", path, saved(rows.assign(shop=["new", *rows.shop[1:]]), here / "new.csv")).table
    assert np.corrcoef(table.prediction, table.price)[0, 1] > 0.5


def test_a_bare_estimator_on_numbers_is_the_one_that_python_gives(here):
    rows = sales(200).drop(columns="shop")
    path, _ = fit(rows, here, "-m", "sklearn.linear_model:Ridge", "--param", "alpha=30")
    model = tightsplit.ConformalRegressor(Ridge(30), random_state=0).fit(rows[["size"]], rows.price)
    np.testing.assert_allclose(tightsplit.load(path).predict_interval(rows), model.predict_interval(rows))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("nowhere:model", "Cannot import 'nowhere'"),
        ("pricing:factroy", "Did you mean factory"),
        ("pricing:pd", "must be a model"),
    ],
)
def test_a_wrong_address_is_explained(here, model, message):
    data = saved(sales(60), here / "t.csv")
    assert message in refusal("fit", data, "-t", "price", "-o", "m", "-m", model)
    assert attempt("fit", data, "-t", "price", "-o", "m", "-m", "boost").status == 2


@pytest.mark.parametrize("columns", ["p_dear,p_cheap", "p_dear", "score=dear"])
def test_columns_of_probabilities(tmp_path, columns):
    rows = sales(200).eval("score = 1 / (1 + 9 ** -size)").eval("p_dear = score").eval("p_cheap = 1 - score")
    rows["price"] = np.where(rows.price > 20, "dear", "cheap")
    path, result = fit(rows, tmp_path, "--probability-columns", columns)
    model = tightsplit.ConformalClassifier().fit(None, rows.price, probabilities=rows.p_dear)
    sizes = model.predict_set(None, probabilities=rows.p_dear).sum(axis=1).tolist()
    assert (result["n_calibration"], run("predict", path, tmp_path / "old.csv").table.set_size.tolist()) == (
        200,
        sizes,
    )
    tightsplit.save(model, path)
    assert (
        run("predict", path, tmp_path / "old.csv", "--probability-columns", columns).table.set_size.tolist()
        == sizes
    )


def test_a_file_from_python_with_no_model_takes_a_column_of_predictions(tmp_path):
    rows, path = sales(200).eval("guess = 20 + 2 * size"), tmp_path / "m"
    model = tightsplit.ConformalRegressor(random_state=0).fit(
        rows[["shop"]], rows.price, prediction=rows.guess
    )
    tightsplit.save(model, path)
    later = sales(99, seed=1).eval("guess = 20 + 2 * size")
    data = saved(later, tmp_path / "new.csv")
    assert "--prediction-column" in refusal("predict", path, data)
    run("recalibrate", path, data, "-o", path, "-t", "price", "--prediction-column", "guess")
    table = run("predict", path, data, "--prediction-column", "guess").table
    model.recalibrate(later, later.price, prediction=later.guess)
    np.testing.assert_allclose(
        table[["lower", "upper"]], model.predict_interval(later, prediction=later.guess)
    )


def test_a_model_from_python_gets_its_columns_in_the_types_that_it_knows(tmp_path):
    rows = sales(300).assign(zone=np.tile([30, 10, 20], 100)).eval("price = price + zone")
    X = rows[["size", "zone"]].astype({"zone": "category"})
    model = tightsplit.ConformalRegressor(LGBMRegressor(n_estimators=9, n_jobs=1), split=0.7, random_state=0)
    tightsplit.save(model.fit(X, rows.price), tmp_path / "m")
    table = run("predict", tmp_path / "m", saved(rows, tmp_path / "new.csv")).table
    np.testing.assert_allclose(table[["lower", "upper"]], model.predict_interval(X))


def test_a_frozen_model_gets_its_categories_as_it_knows_them(here, monkeypatch):
    rows = sales(400).assign(year=np.tile([2021, 2020], 200), sold=np.repeat(["true", "false"], 200))
    rows["price"] += 5 * (rows.year - 2020) + 9 * (rows.sold == "true")
    X = rows[["size", "year", "sold"]].astype({"year": "category", "sold": "category"})
    fitted = LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1).fit(X, rows.price + 0.1)
    monkeypatch.setitem(sys.modules, "fitted", SimpleNamespace(model=FrozenEstimator(fitted)))
    data = saved(rows, here / "old.csv")
    assert "--categorical" in refusal("fit", data, "-t", "price", "-o", "m", "-m", "fitted:model")
    path, _ = fit(rows, here, "-m", "fitted:model", "--categorical", "year,sold", "--shape", "absolute")
    np.testing.assert_allclose(run("predict", path, data).table.prediction, fitted.predict(X))
    tightsplit.save(tightsplit.ConformalRegressor(FrozenEstimator(fitted)).fit(X, rows.price), path)
    np.testing.assert_allclose(run("predict", path, data).table.prediction, fitted.predict(X))

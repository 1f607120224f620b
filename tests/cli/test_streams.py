"""`forecast`, `monitor`, and `predict` with an adaptive model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.commands import QUICK, attempt, run
from numpy.testing import assert_allclose, assert_array_equal

from tightsplit import ForecastIntervals
from tightsplit.io.tables import _table

SALES = pd.read_csv(Path(__file__).parents[2] / "docs" / "examples" / "sales.csv")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(table, name="t.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def test_forecast_gives_pythons_bounds_also_night_by_night():
    expected, last = ForecastIntervals().replay(SALES), SALES.cutoff == SALES.cutoff.max()
    own = SALES.set_axis(["Shop", "Week", "Made", "Plan", "Sold"], axis=1)
    names = ("--series", "shop", "--time", "week", "--cutoff", "made", "-t", "sold")
    early = own[~last].assign(Sold=own.Sold.where(own.Week < own.Made.max()))
    first = run(
        "forecast",
        written(early, sep=";", decimal=","),
        *names,
        "--state",
        "s",
        "-o",
        "o.csv",
        "--report",
        "r.html",
    )
    assert_allclose(pd.read_csv("o.csv")[["lower", "upper"]].fillna(np.inf).abs(), np.abs(expected[~last]))
    assert "early forecasts have no bounds" in first.err
    assert "Coverage by horizon" in Path("r.html").read_text("utf-8")
    actuals = written(own[["Shop", "Week", "Sold"]].drop_duplicates(), "a.csv")
    tonight = run("forecast", written(own[last].drop(columns="Sold")), "--state", "s", "--actuals", actuals)
    assert_allclose(tonight.table[["lower", "upper"]], expected[last])
    assert "leave out --level" in attempt("forecast", "t.csv", "--state", "s", "--level", "0.8").err
    assert "holds no model" in attempt("predict", "s", "t.csv").err


def test_forecast_names_the_row_in_the_file_and_writes_nothing():
    result = attempt(
        "forecast",
        written(SALES.assign(forecast=SALES.forecast.where(SALES.index != 5))),
        "-o",
        "o.csv",
        "--state",
        "s",
    )
    assert "missing in row 7 of t.csv" in result.err
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def prices(n, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"day": np.arange(n) // 10, "size": rng.normal(size=n), "city": rng.choice(["a", "b"], n)}
    )
    return table.assign(price=table["size"] + noise * rng.normal(size=n))


def test_monitor_resumes_sounds_and_starts_afresh_after_recalibration():
    run("fit", written(prices(600, 0)), "-t", "price", "--drop", "day", "-o", "m", *QUICK)
    assert (
        "No alarm after 200 rows, 0 of"
        in run("monitor", "m", written(prices(200, 1).drop(columns="price")), "--state", "s").out
    )
    assert (
        "No alarm after 200 rows, 200 of" in run("monitor", "m", written(prices(200, 1)), "--state", "s").out
    )
    result = attempt(
        "monitor", "m", written(prices(300, 2, noise=np.repeat([1, 3], 150))), "--state", "s", "--json"
    )
    assert (result.status, result.json["n_rows"]) == (3, 500)
    assert result.json["began_file_row"] == result.json["began_row"] - 200 + 2 == pytest.approx(152, abs=15)
    run("recalibrate", "m", written(prices(300, 3, noise=3)), "-o", "m")
    assert "starts afresh" in run("monitor", "m", written(prices(300, 4, noise=3)), "--state", "s").err


@pytest.mark.parametrize("chunk_cells", [500_000, 4 * 37])
def test_an_adaptive_model_uses_no_target_of_the_same_time(chunk_cells, monkeypatch):
    run(
        "fit",
        written(prices(400, 0)),
        "-t",
        "price",
        "--time",
        "day",
        "--adaptive",
        "--strata",
        "city",
        "-o",
        "m",
        *QUICK,
    )
    new = prices(200, 1)
    new.loc[::7, "price"] = np.nan
    expected = run("predict", "m", written(new)).table.upper
    monkeypatch.setattr(_table, "_TEXT_CHUNK_CELLS", chunk_cells)
    shocked = run("predict", "m", written(new.assign(price=new.price + 50 * (new.day == 7)))).table.upper
    assert_allclose(shocked[:80], expected[:80])
    assert_array_equal(shocked[80:90] > expected[80:90], True)
    assert "Sort the rows by time" in attempt("predict", "m", written(new[::-1])).err

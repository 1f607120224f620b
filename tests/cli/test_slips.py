"""Slips that an analyst makes, which must not pass for results."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from cli.commands import QUICK, attempt, fit, refusal, run, sales, saved

from tightsplit.io import TableError, load
from tightsplit.io.tables._recipe import Recipe

BOUNDS = ["prediction", "lower", "upper"]


def orders(n_rows, seed=0):
    rows = sales(n_rows, seed)
    town = rows.shop.map({"007": "Bath", "012": "Ely", "113": "York"})
    return rows.assign(town=town, day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.index, "D"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit(orders(200), tmp_path_factory.mktemp("slips"), *QUICK, "--split", "0.5", "--strata", "town")[0]


def test_a_file_that_a_spreadsheet_has_changed_gives_the_same_intervals(model, tmp_path):
    rows = orders(20, 1)
    changed = rows.assign(shop=rows.shop.astype(int), town=rows.town.str.upper(), day=45292 + rows.index)
    result = run("predict", model, saved(changed, tmp_path / "b.csv"))
    assert result.table[BOUNDS].equals(run("predict", model, saved(rows, tmp_path / "a.csv")).table[BOUNDS])
    assert "the number 45292 as the date 2024-01-01" in result.err
    assert "did not see" not in result.err


def test_a_model_with_dates_names_its_inputs(model):
    assert list(load(model).feature_names_in_) == ["size", "shop", "town", "day"]


def test_predict_points_out_rows_and_columns_with_no_values(model, tmp_path):
    (tmp_path / "t.csv").write_text("note,size,shop,town,day\n,1,007,Bath,\nSource: tills,,,,\n")
    notes = run("predict", model, tmp_path / "t.csv").err
    assert "1 row has no value in any input" in notes
    assert "No row has a value of 'day'" in notes


def test_a_total_with_no_label_is_refused(tmp_path):
    rows = sales(40)
    rows.loc[40, "price"] = rows.price.sum().round(2)
    message = refusal("fit", saved(rows, tmp_path / "t.csv"), "-t", "price", "-o", tmp_path / "model")
    assert "sum of all other rows" in message
    assert "--skip-rows 42" in message


def test_an_output_of_the_wrong_kind_replaces_nothing(model, tmp_path):
    data, other = saved(sales(40), tmp_path / "a.csv"), saved(sales(5), tmp_path / "b.csv")
    before = other.read_bytes()
    assert "name for a table" in refusal("fit", data, "-t", "price", "-o", other)
    assert "name for a table" in refusal("plan", data, "-t", "price", "--report", other)
    assert "name for a table" in refusal("audit", model, "--report", other)
    assert "Cannot write" in refusal("predict", model, model.with_name("old.csv"), "-o", tmp_path / "b.model")
    assert other.read_bytes() == before


def test_audit_refuses_the_rows_of_the_fit_in_any_order_or_company(model, tmp_path):
    old, new = orders(200), orders(200, 1)
    for rows in (old[::-1], old[50:90], pd.concat([old, new])):
        assert "`fit` was given" in refusal("audit", model, saved(rows, tmp_path / "t.csv"))
    assert "`fit` was given" not in run("audit", model, saved(new, tmp_path / "t.csv")).err


@pytest.mark.parametrize("n_values", [3, 30, 1000])
def test_rows_that_repeat_by_nature_are_not_taken_for_those_of_the_fit(n_values):
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.integers(n_values, size=(1000, 2)).astype(float)) for _ in range(2))
    recipe = Recipe([]).having_seen("fit", old[[0]], old[1])
    assert recipe.require_unseen("t", new[[0]], new[1]) == []
    with pytest.raises(TableError, match="was given these rows"):
        recipe.require_unseen("t", old[[0]], old[1])


def test_a_large_table_has_a_small_digest_that_measures_the_overlap():
    rows = pd.DataFrame({"x": np.arange(300_000.0)})
    recipe = Recipe([]).having_seen("fit", rows[:200_000], rows.x[:200_000])
    assert len(json.dumps(recipe.digests)) < 90_000
    (remark,) = recipe.require_unseen("t", rows[195_000:], rows.x[195_000:])
    assert re.search("about [45]% of these rows", remark)  # 4.8%, with a standard error of 0.2%


def test_a_report_names_no_folder_and_no_python_class(tmp_path):
    (folder := tmp_path / "takeover").mkdir()
    _, result = fit(orders(60), folder, *QUICK, "--time", "day", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "from old.csv" in page
    assert "takeover" not in page
    assert "--adaptive" in page
    assert "ConformalRegressor" not in page + json.dumps(result)


@pytest.mark.parametrize("method", [("--cv", "2"), ("--adaptive",)])
def test_an_audit_names_the_option_and_not_the_class(tmp_path, method):
    model, _ = fit(sales(40), tmp_path, "-m", "linear", *method)
    for options in ((), ("--json",)):
        output = attempt("audit", model, *options).out
        assert method[0] in output
        assert "ConformalRegressor" not in output

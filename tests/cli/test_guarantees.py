"""Certainty, decisions, levels for classes, shortlists, several targets and subgroups, from files."""

import numpy as np
import pytest
from cli.commands import QUICK, fit, refusal, run, sales, saved
from sklearn.linear_model import Ridge

import tightsplit
from tightsplit import MultiOutputConformalRegressor, conformal_rank

LINEAR = ("--model", "linear")


def claims(n_rows, seed=0):
    frame = sales(n_rows, seed)
    return frame.assign(price=np.where(frame["price"] > 22, "Fraud", "ok"))


def loads(n_rows, seed=0):
    frame = sales(n_rows, seed)
    return frame.assign(
        tax=(frame["price"] / 5 + np.random.default_rng(seed).normal(0, 0.05, n_rows)).round(4)
    )


def covered(table, name="price", prefix=""):
    return table[name].between(table[f"{prefix}lower"], table[f"{prefix}upper"])


def test_certainty_is_kept_by_recalibrate(tmp_path):
    model, said = fit(sales(400), tmp_path, *QUICK, "--certainty", "90%")
    assert said["certainty"] == 0.9
    later = saved(sales(1000, 1), tmp_path / "later.csv")
    run("recalibrate", model, later, "-o", model)
    assert covered(run("predict", model, later).table).sum() == 913


def test_decisions(tmp_path):
    model, said = fit(
        claims(1500), tmp_path, *LINEAR, "--min-recall", "0.9", "--report", tmp_path / "fit.html"
    )
    assert said["positive_class"] == "Fraud"
    later = saved(claims(800, 1), tmp_path / "later.csv")
    assert "Its recall is" in run("audit", model, later, "--report", tmp_path / "audit.html").out
    run("recalibrate", model, later, "-o", model, "--report", tmp_path / "again.html")
    table = run("predict", model, later).table
    frauds = table[table["price"] == "Fraud"]
    assert (frauds["prediction"] == "Fraud").sum() == conformal_rank(len(frauds), 0.9, 0.9)
    assert table.groupby("prediction")["probability"].min()["Fraud"] >= tightsplit.load(model).threshold_
    assert "that are &#39;Fraud&#39; are flagged" in (tmp_path / "fit.html").read_text()
    assert "audit them" in refusal("monitor", model, later)


def test_an_unanswered_row_is_blank(tmp_path):
    model, _ = fit(claims(1500), tmp_path, *LINEAR, "--min-accuracy", "0.95")
    table = run("predict", model, tmp_path / "old.csv").table
    assert (
        table["prediction"].fillna("").eq("") == (table["probability"] < tightsplit.load(model).threshold_)
    ).all()


def test_an_unmet_demand_is_refused_with_what_would_do(tmp_path):
    data = saved(claims(200), tmp_path / "old.csv")
    assert "They allow a recall of about" in refusal(
        "fit", data, "-t", "price", "-o", tmp_path / "m", *LINEAR, "--min-recall", "0.99"
    )
    assert not (tmp_path / "m").exists()


def test_a_level_for_each_class(tmp_path):
    model, _ = fit(
        claims(1500), tmp_path, *LINEAR, "--level", "fraud=98%,ok=0.7", "--report", tmp_path / "fit.html"
    )
    later = saved(claims(800, 1), tmp_path / "later.csv")
    assert "'Fraud' at 98%" in run("audit", model, later, "--review", tmp_path / "review.csv").out
    run("recalibrate", model, later, "-o", model)
    table = run("predict", model, later).table.fillna("")
    for label, level in (("Fraud", 0.98), ("ok", 0.7)):
        sets = table.loc[table["price"] == label, "set"]
        assert sets.str.contains(label).sum() == conformal_rank(len(sets), level)


def test_select_writes_pythons_shortlist_best_first(tmp_path):
    model, _ = fit(sales(900), tmp_path, *QUICK, "--strata", "shop")
    frame = sales(300, 1).drop(columns="price")
    new = saved(frame, tmp_path / "new.csv")
    result = run("select", model, new, "--below", "19", "--report", tmp_path / "list.html")
    mask = tightsplit.load(model).select(frame, below=19)
    assert sorted(result.table["file_row"]) == (np.flatnonzero(mask) + 2).tolist()
    assert result.table["prediction"].is_monotonic_increasing
    assert f"Picked {mask.sum()} of 300 rows" in (tmp_path / "list.html").read_text()
    nothing = run("select", model, new, "--above", "99")
    assert nothing.table.empty
    assert "None of the 300 rows" in nothing.err
    assert "--class is for" in refusal("select", model, new, "--class", "a")
    model, _ = fit(claims(900), tmp_path, *LINEAR)
    assert (
        run("select", model, new, "--class", "fraud", "--false-discovery-rate", "0.3")
        .table["probability"]
        .min()
        > 0.1
    )


@pytest.mark.parametrize("joint", ["--joint", "--no-joint"])
def test_several_targets(joint, tmp_path):
    frame = loads(400)
    frame.loc[3, "tax"] = np.nan
    model, said = fit(frame, tmp_path, *QUICK, "-t", "tax", joint, "--report", tmp_path / "fit.html")
    assert (said["target"], list(said["inputs"]), said["n_rows_without_target"]) == (
        ["price", "tax"],
        ["size", "shop"],
        1,
    )
    later = saved(loads(299, 1), tmp_path / "later.csv")
    run("audit", model, later, "--report", tmp_path / "audit.html")
    run("recalibrate", model, later, "-o", model, "--report", tmp_path / "again.html")
    table = run("predict", model, later, "--mean").table
    each = [covered(table, name, f"{name}_") for name in ("price", "tax")]
    assert (each[0] & each[1] if joint == "--joint" else each[1]).sum() == 270
    assert "tax_mean" in table


def test_several_predictions_from_another_system(tmp_path):
    frame = loads(100).assign(a=lambda rows: 20 + 2 * rows["size"], b=lambda rows: rows["a"] / 5)
    model, _ = fit(frame, tmp_path, "-t", "tax", "--prediction-column", "a,b")
    table = run("predict", model, tmp_path / "old.csv").table
    assert table["tax_prediction"].to_numpy() == pytest.approx(frame["b"])


def test_subgroups(tmp_path):
    def with_bands(frame):
        return frame.assign(big=np.where(frame["size"] > 0, "yes", "no"))

    model, said = fit(
        with_bands(sales(900)), tmp_path, *QUICK, "--subgroups", "shop,big", "--report", tmp_path / "fit.html"
    )
    assert "each of 5 subgroups" in said["summary"]
    later = saved(with_bands(sales(600, 1)), tmp_path / "later.csv")
    assert "'shop = 007' at 90%" in run("audit", model, later).out
    run("recalibrate", model, later, "-o", model)
    table = run("predict", model, later).table
    for name in ("shop", "big"):
        assert covered(table).groupby(table[name]).mean().between(0.9, 0.93).all()


def test_models_from_python_find_their_columns(tmp_path):
    frame = loads(400).assign(big=lambda rows: rows["size"] > 0)
    model = MultiOutputConformalRegressor(Ridge(), interval_shape="absolute", random_state=0)
    model.fit(frame[["size"]], frame[["price", "tax"]], subgroups=frame[["big", "shop"]])
    tightsplit.save(model, tmp_path / "model")
    new = loads(200, 1).assign(big=lambda rows: rows["size"] > 0)
    table = run("predict", tmp_path / "model", saved(new, tmp_path / "new.csv")).table
    assert table["tax_upper"].to_numpy() == pytest.approx(model.predict_interval(new, subgroups=new)[:, 1, 1])
    assert "Audit passed" in run("audit", tmp_path / "model", tmp_path / "new.csv").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--certainty", "0.9", "--cv", "5"], "--certainty does not go with --cv"),
        (["--certainty", "0.9", "--groups", "shop"], "--certainty needs independent rows"),
        (["--certainty", "0.99", "--level", "0.99"], "needs 459 calibration rows"),
        (["--min-recall", "0.9", "--strata", "shop"], "--strata does not go with --min-recall"),
        (["--subgroups", "size"], "too many to be subgroups"),
        (["--joint"], "several of --target"),
        (["-t", "size", "--cv", "5"], "that is for one target"),
        (["--level", "a=0.9,0.8"], "for every class or for none"),
        (["--positive-class", "a"], "goes with --min-precision"),
    ],
)
def test_refusals(options, message, tmp_path):
    assert message in refusal(
        "fit", saved(sales(200), tmp_path / "old.csv"), "-t", "price", "-o", tmp_path / "m", *LINEAR, *options
    )

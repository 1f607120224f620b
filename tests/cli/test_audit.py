import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from tightsplit import ConformalClassifier, ConformalRegressor, CrossConformalRegressor, load, save
from tightsplit.cli import main


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    size, region = rng.normal(size=n_rows), rng.choice(["north", "south"], n_rows)
    return pd.DataFrame({"size": size, "region": region, "price": size + rng.normal(size=n_rows)}).round(4)


def fit(folder, rows, *options):
    rows.to_csv(folder / "old.csv", index=False)
    arguments = [folder / "old.csv", "--target", "price", "--output", folder / "model", *options]
    assert main(["fit", *map(str, arguments)]) == 0
    return folder / "model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("audit"), table(400, 7), "--shape", "absolute", "--split", "0.5")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Gives the exit status, the output and the notes. A frame is passed as a file."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        for rows in (each for each in arguments if isinstance(each, pd.DataFrame)):
            rows.to_csv("new.csv", index=False)
        capsys.readouterr()
        texts = ["new.csv" if isinstance(each, pd.DataFrame) else str(each) for each in arguments]
        return main(["audit", *texts]), *capsys.readouterr()

    return run


def test_the_count_alone_passes_and_states_its_limit(run, model):
    status, output, _ = run(model, "--level", "80%")
    assert status == 0
    assert "exact at 80%: covers 161 of 201 placements" in output
    assert "cannot show that future rows are exchangeable" in output


def test_drift_in_one_segment_fails_with_status_3_and_still_writes_its_files(run, model, tmp_path):
    rows = table(600, 1)
    assert run(model, rows, "--by", "region")[0] == 0
    rows.loc[rows.region == "south", "price"] += 2
    status, output, _ = run(
        model, rows, "--by", "Region", "--json", "--report", "a.html", "--review", "r.csv"
    )
    result = json.loads(output)
    assert (status, result["verdict"], result["counts"][0]["verdict"]) == (3, "failed", "exact")
    assert {band["segment"] for band in result["labelled"]["bands"] if band["verdict"] == "below"} == {
        None,
        "south",
    }
    assert result["review"] == {"output": "r.csv", "bound": 0.5, "segment_bound": 1.5}
    assert "Audit FAILED" in (tmp_path / "a.html").read_text("utf-8")


def test_the_review_holds_every_labelled_row_in_a_balanced_order(run, model):
    rows = table(300, 1).sort_values("price", ignore_index=True)
    rows.loc[[4, 9], "price"] = np.nan
    status, _, notes = run(model, rows, "--review", "review.csv")
    assert (status, "Left out 2 rows with no 'price'" in notes) == (0, True)
    review = pd.read_csv("review.csv")
    assert review[list(rows)].set_axis(review.file_row - 2).sort_index().equals(rows.dropna())
    assert (review.covered == review.price.between(review.lower, review.upper)).all()
    assert (review.covered - review.covered.mean()).cumsum().abs().max() <= 0.5 + 1e-9
    assert review.running_coverage.to_numpy() == pytest.approx(review.covered.expanding().mean())


def test_the_review_keeps_columns_that_predict_wrote(run, model):
    run(model, table(50, 1).assign(prediction=7), "--review", "review.csv", "--level", "0.8,0.9")
    review = pd.read_csv("review.csv")
    assert (review.prediction == 7).all()
    assert {"audit_prediction", "audit_lower_80", "audit_covered_90"} <= set(review)


def test_strata_and_groups_are_read_as_they_were_in_fit(run, tmp_path):
    def in_streets(rows):
        return rows.assign(street=rows.region + (rows.index // 6).astype(str))

    options = "--strata", "region", "--groups", "street", "--shape", "absolute", "--split", "0.5"
    model, rows = fit(tmp_path, in_streets(table(400, 0)), *options), in_streets(table(300, 1))
    status, output, _ = run(model, rows, "--json")
    bands = json.loads(output)["labelled"]["bands"]
    assert (status, bands[0]["n_rows"]) == (0, rows.street.nunique())
    assert {band["segment"] for band in bands} == {None, "north", "south"}


@pytest.mark.parametrize("labels", [[0, 1], [0.0, 1.0], [False, True], ["1", "cheap"]])
def test_classes_of_a_python_model_are_matched_however_they_are_typed(run, labels):
    def classed(rows):
        return rows.assign(price=np.array(labels)[(rows.price > 0) * 1])

    old, new = classed(table(200, 0)), classed(table(100, 1))
    new = new[new.price == labels[0]]
    fitted = ConformalClassifier(LogisticRegression(), split=0.5, random_state=0).fit(
        old[["size"]], old.price
    )
    save(fitted, "model")
    assert "--target" in run("model", new)[2]
    band = json.loads(run("model", new, "--target", "price", "--json")[1])["labelled"]["bands"][0]
    assert band["covered"] == fitted.predict_set(new[["size"]])[:, 0].sum() > 0


def test_a_wrong_calibration_in_a_model_file_fails(run):
    rows = table(200, 0)
    fitted = ConformalRegressor(Ridge(), split=0.5, interval_shape="asymmetric").fit(
        rows[["size"]], rows.price
    )
    fitted.calibrated_ = replace(fitted.calibrated_, scores=replace(fitted.calibration_, tail_share=None))
    save(fitted, "model")
    assert load("model").calibration_.tail_share is None
    assert run("model")[0] == 3


def test_cv_plus_does_not_pass_without_labelled_rows(run):
    rows = table(100, 0)
    save(CrossConformalRegressor(Ridge(), cv=3, random_state=0).fit(rows[["size"]], rows.price), "model")
    status, output, _ = run("model", "--report", "audit.html")
    assert (status, "No count applies" in output) == (4, True)
    assert run("model", table(100, 1), "--target", "price", "--review", "review.csv")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--review", "review.csv"], "--review needs labelled rows"),
        ([table(9, 1).drop(columns="price")], "lacks the true values, 'price'"),
        ([table(9, 1).assign(price=np.nan)], "no row has a value"),
        ([table(9, 1), "--by", "regoin"], "Did you mean 'region'"),
        ([table(99, 1), "--by", "size"], "too many"),
        ([table(9, 1), "--review", "new.csv"], "is read by this command"),
        ([table(9, 1), "--false-alarm-rate", "5"], "--false-alarm-rate must be"),
    ],
)
def test_a_bad_call_is_an_error_and_not_a_verdict(run, model, arguments, message):
    status, output, notes = run(model, *arguments)
    assert (status, output, message in notes) == (1, "", True)

import numpy as np
import pandas as pd
import pytest
from cli.commands import QUICK, fit, refusal, run, sales, saved

import tightsplit
from tightsplit.cli._models import named_model
from tightsplit.io import load_metadata, read_table

SMALL = {
    "boosting": "max_iter=5",
    "linear": "fit_intercept=true",
    "forest": "n_estimators=5",
    "neighbours": "n_neighbors=7",
    "kernel": "n_components=40",
    "mlp": "hidden_layer_sizes=(8,)",
}


def bounds(model, rows, folder, *options):
    return run("predict", model, saved(rows, folder / "new.csv"), *options).table


@pytest.mark.parametrize("family", SMALL)
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_every_family_loads_untrusted_and_answers_in_python_as_on_the_command_line(tmp_path, family, task):
    rows = sales(120).assign(day=pd.date_range("2024-01-01", periods=120).astype(str))
    rows.loc[::9, ["size", "day"]] = np.nan
    if task == "classification":
        rows["price"] = np.where(rows.price > 20, "dear", "cheap")
    path, result = fit(rows, tmp_path, "--model", family, "--param", SMALL[family], "--split", "0.7")
    assert (result["task"], result["n_train"], result["n_calibration"]) == (task, 84, 36)
    assert result["inputs"] == {"size": "number", "shop": "category", "day": "date"}

    model, table = tightsplit.load(path), run("predict", path, tmp_path / "old.csv").table
    name, value = SMALL[family].split("=")
    settings = {key.split("__")[-1]: str(item).lower() for key, item in model.estimator_.get_params().items()}
    assert settings[name] == value
    for X in (read_table(tmp_path / "old.csv", load_metadata(path)["columns"]), rows):
        if task == "regression":
            np.testing.assert_allclose(table[["lower", "upper"]], model.predict_interval(X))
        else:
            expected = ["|".join(model.classes_[members]) for members in model.predict_set(X)]
            assert table["set"].fillna("").tolist() == expected


def test_plan_is_the_split_that_fit_follows(tmp_path):
    path, fitted = fit(sales(200), tmp_path, *QUICK, "--report", tmp_path / "fit.html")
    outputs = ["--output", tmp_path / "parts.csv", "--report", tmp_path / "plan.html"]
    planned = run("plan", tmp_path / "old.csv", "-t", "price", *QUICK, "--json", *outputs).json
    assert planned.items() <= fitted.items()
    parts = pd.read_csv(tmp_path / "parts.csv")
    assert set(parts.row[parts.part == "calibrate"] - 2) == set(
        tightsplit.load(path).plan_.calibration_indices
    )
    for page in ("fit.html", "plan.html"):
        assert f"calibrate on {planned['n_calibration']}" in (tmp_path / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("options", [(), ("--split", "0.3"), ("--min-calibration-size", "150")])
def test_overwriting_the_calibration_rows_changes_no_input_and_no_prediction(tmp_path, options):
    rows = sales(200).assign(sparse="", zone=np.arange(200) % 3 + 10, order_id=np.arange(200))
    rows = rows.astype({"zone": str})
    path, before = fit(rows, tmp_path, *QUICK, *options)
    model, metadata = tightsplit.load(path), load_metadata(path)
    # Read as a whole, these cells would add an input, make another a category, and spare the identifier.
    changes = {"sparse": "1.5", "zone": "007", "order_id": 1, "shop": "new", "price": 0.0}
    changed = rows.copy()
    changed.loc[model.plan_.calibration_indices, list(changes)] = list(changes.values())
    _, after = fit(changed, tmp_path, *QUICK, *options)
    assert before["inputs"] == after["inputs"] == {"size": "number", "shop": "category", "zone": "number"}
    assert [column["categories"] for column in load_metadata(path)["columns"]] == [
        column["categories"] for column in metadata["columns"]
    ]
    np.testing.assert_array_equal(tightsplit.load(path).predict(rows), model.predict(rows))


def test_cv_refuses_a_type_that_hangs_on_one_row(tmp_path):
    rows = sales(40).assign(zone=["007"] + ["11", "12", "13"] * 13)
    data = saved(rows, tmp_path / "t.csv")
    command = ["fit", data, "-t", "price", "-o", tmp_path / "m", "-m", "linear", "--cv", "4"]
    assert "'zone' hangs on a few rows" in refusal(*command)
    assert "CV+ on 40 rows: 4 models" in run(*command, "--categorical", "zone", "--verbose").out
    table = run("predict", tmp_path / "m", data).table
    np.testing.assert_allclose(
        table[["lower", "upper"]], tightsplit.load(tmp_path / "m").predict_interval(rows)
    )


def test_a_column_of_predictions_is_calibrated_exactly(tmp_path):
    rows = pd.DataFrame({"note": "x", "prediction": 0.1 + np.arange(19), "price": 0.1 + 2 * np.arange(19)})
    path, result = fit(rows, tmp_path, "--prediction-column", "prediction", "--shape", "absolute")
    assert (result["n_train"], result["n_calibration"]) == (0, 19)
    assert "must never have seen these rows" in result["summary"]
    table = bounds(path, pd.DataFrame({"prediction": [100.0]}), tmp_path)
    assert "far outside" in table.pop("unfamiliar")[0]
    assert table.to_dict("records") == [pytest.approx({"prediction": 100, "lower": 83, "upper": 117})]
    gap = saved(pd.DataFrame({"a": "x", "prediction": [1, None]}), tmp_path / "gap.csv")
    assert "row 3, column 'prediction': the prediction is missing" in refusal("predict", path, gap)


def test_strata_are_each_covered(tmp_path):
    path, _ = fit(sales(1500), tmp_path, *QUICK, "--strata", "shop", "--split", "0.4")
    new = sales(3000, seed=1)
    table = bounds(path, new, tmp_path)
    coverage = table.price.between(table.lower, table.upper).groupby(new.shop).mean()
    spread = np.sqrt(0.09 / 300 + 0.09 / 1000)  # of calibration and of testing
    np.testing.assert_allclose(coverage, 0.9, atol=3.5 * spread)
    unseen = run("predict", path, saved(new[:1].assign(shop="999"), tmp_path / "new.csv"))
    assert np.isinf(unseen.table.upper[0])
    assert "Warning: Bounds are infinite" in unseen.err


def test_groups_stay_whole_and_are_no_input(tmp_path):
    rows = sales(200).assign(patient_id=np.arange(200) // 4)
    path, result = fit(rows, tmp_path, *QUICK, "--groups", "patient_id")
    plan = tightsplit.load(path).plan_
    assert not set(plan.train_indices // 4) & set(plan.calibration_indices // 4)
    assert list(result["inputs"]) == ["size", "shop"]


def test_time_order_calibrates_on_the_latest_rows(tmp_path):
    rows = sales(100).assign(day=pd.date_range("2024-01-01", periods=100)[::-1].strftime("%d/%m/%Y"))
    data, parts = saved(rows, tmp_path / "t.csv"), tmp_path / "parts.csv"
    result = run("plan", data, "-t", "price", *QUICK, "--time", "day", "--split", "0.8", "-o", parts)
    assert pd.read_csv(parts).part.tolist() == ["calibrate"] * 20 + ["train"] * 80
    assert "no coverage guarantee" in result.out


def test_an_adaptive_model_follows_the_targets_that_it_is_shown(tmp_path):
    path, _ = fit(sales(200), tmp_path, "-m", "linear", "--adaptive", "--report", tmp_path / "r.html")
    new = sales(60, seed=1).eval("price = price + 5")
    table = bounds(path, new.assign(price=new.price.where(new.index < 58)), tmp_path)
    model = tightsplit.load(path)
    expected = np.vstack([model.replay(new[:58], new.price[:58]), model.predict_interval(new[58:])])
    np.testing.assert_allclose(table[["lower", "upper"]], expected)
    assert (table.upper - table.lower)[59] > (table.upper - table.lower)[0]


def test_a_shift_weights_the_calibration(tmp_path):
    rows = sales(400).eval("ratio = 1 + 9 * (shop == '007')")
    shifted, widths = sales(600, seed=1).query("shop == '007' or size > 1"), []
    deployment = saved(shifted.drop(columns="price"), tmp_path / "deployment.csv")
    for options in (
        ["--drop", "ratio"],
        ["--likelihood-ratio", "ratio"],
        ["--drop", "ratio", "--deployment", deployment],
    ):
        path, _ = fit(rows, tmp_path, *QUICK, "--split", "0.5", "--level", "0.7", *options)
        widths.append(bounds(path, rows, tmp_path).eval("upper - lower").median())
    assert min(widths[1:]) > 1.5 * widths[0]  # the noisy shop now counts for most


def test_bounds_tails_weights_and_sizes_reach_the_estimator(tmp_path):
    options = ["--lower-bound", "5", "--lower-tail-share", "0", "--coverage-tolerance", "5%", "--weight", "w"]
    rows = sales(300).assign(w=[1, 0] * 150).eval("price = price + 50 * (1 - w)")
    path, result = fit(rows, tmp_path, "-m", "linear", *options)
    table = bounds(path, rows, tmp_path)
    assert (table.lower == 5).all()
    assert table.prediction.mean() == pytest.approx(20, abs=1)
    assert result["levels"][0]["coverage_range"][0] >= 0.85


@pytest.mark.parametrize("name", ["rownames", "Row Number", "Unnamed: 0"])
def test_exported_row_numbers_are_no_input(tmp_path, name):
    rows = sales(100).sort_values("price").assign(**{name: range(100)})
    assert fit(rows, tmp_path, *QUICK)[1]["identifiers"] == [name]


def test_the_table_is_commented_on(tmp_path):
    rows = sales(100).assign(id=range(100), who=[f"p{n}" for n in range(100)], visit=range(100), blank="")
    rows.loc[:2, "price"], rows.loc[5:9, "size"] = np.nan, -999
    _, result = fit(rows, tmp_path, *QUICK)
    assert (result["n_rows"], result["n_rows_without_target"], result["identifiers"]) == (
        97,
        3,
        ["id", "who"],
    )
    for words in (
        "Dropped 3 rows",
        "no values in the training rows: 'blank'",
        "--missing='-999'",
        "'visit' counts",
    ):
        assert words in " ".join(result["table_notes"])
    assert fit(rows, tmp_path, *QUICK, "--numeric", "id")[1]["identifiers"] == ["who"]
    assert list(fit(rows, tmp_path, *QUICK, "--keep", "ID,size")[1]["inputs"]) == ["size", "id"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-t pirce", "Did you mean 'price'?"),
        ("-t price --drop size,shop", "no column left to predict from"),
        ("-t price --strata price", "is the --target"),
        ("-t price --level 0.99", "needs 99 calibration rows"),
        ("-t price --split 0.9", "needs 9 calibration rows, and this split leaves 6"),
        ("-t price --level 90", "--level must be strictly between 0 and 1"),
        ("-t price --split half", "--split must be auto"),
        ("-t price --param alpah=1", "Did you mean alpha"),
        ("-t price --param cv=often", "'cv' parameter of RidgeCV must be"),
        ("-t price --lower-bound 5 --upper-bound 1", "--lower-bound must be less than --upper-bound"),
        ("-t price --cv 5 --strata shop", "--strata does not go with --cv"),
        ("-t price --per-class", "pass --task classification"),
        ("-t shop --lower-bound 0", "--lower-bound does not go with classification"),
        ("-t price --task classification", "too many for classes"),
        ("-t price --upper-bound 99", "in row 9 of"),
        ("-t price --weight size", "--weight is negative in row 3 of"),
        ("-t price --min-calibration-size 100", "--min-calibration-size"),
        ("-t price -m neighbours --weight size", "--weight does not go with --model neighbours"),
        ("-t price --jobs 0", "--jobs must be"),
    ],
)
def test_a_bad_request_gets_one_message_and_writes_nothing(tmp_path, options, message):
    rows = sales(60)
    rows.loc[7, "price"] = 100
    data = saved(rows, tmp_path / "t.csv")
    assert message in refusal("fit", data, "-o", tmp_path / "model", "-m", "linear", *options.split())
    assert list(tmp_path.iterdir()) == [data]


def test_copies_and_a_mistyped_target_are_named_as_the_file_has_them(tmp_path):
    rows = sales(200)
    rows.loc[150, "price"] *= 100
    rows = pd.concat([rows, rows[:50]])
    _, result = fit(rows, tmp_path, *QUICK, "--report", tmp_path / "r.html")
    assert (result["n_rows"], result["n_copies"]) == (200, 50)
    for text in (result["summary"], (tmp_path / "r.html").read_text("utf-8")):
        assert "The target in row 152 of the file" in text
    run("plan", tmp_path / "old.csv", "-t", "price", *QUICK, "-o", tmp_path / "parts.csv")
    assert (pd.read_csv(tmp_path / "parts.csv").part == "copy").tolist() == [False] * 200 + [True] * 50


@pytest.mark.parametrize("family", [family for family in SMALL if family != "neighbours"])
def test_every_family_but_neighbours_trains_on_weights(tmp_path, family):
    rows = sales(120).assign(weight=np.tile([1.0, 0.001], 60)).eval("price = price + 10 * (weight < 1)")
    options = ["--model", family, "--param", SMALL[family], "--split", "0.7", "--shape", "absolute"]
    weighted, plain = (
        bounds(fit(rows, tmp_path, *options, option, "weight")[0], rows, tmp_path).prediction.mean()
        for option in ("--weight", "--drop")
    )
    assert weighted < plain - 2


def test_the_kernel_classifiers_own_penalty_is_that_of_a_given_30():
    X = sales(200)[["size"]]
    y = np.sin(3 * X["size"]) > 0
    ours, plain = (
        named_model("kernel", ["n_components=40", *given], classify=True) for given in ([], ["C=30"])
    )
    for pipeline in (ours, plain):
        seeds = {name: 0 for name in pipeline.get_params() if name.endswith("random_state")}
        pipeline.set_params(**seeds).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), plain.predict_proba(X), atol=0.02)

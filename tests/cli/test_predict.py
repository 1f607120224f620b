import re
import subprocess
import sys
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli.commands import QUICK, fit, refusal, run, sales, saved
from sklearn.linear_model import Ridge

import tightsplit

NEW = sales(50, seed=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit(sales(300), tmp_path_factory.mktemp("predict"), *QUICK)[0]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("tightsplit.io.tables._table._TEXT_CHUNK_CELLS", 60)
    monkeypatch.setattr("tightsplit.io.tables._table._TYPED_CHUNK_CELLS", 60)


def test_columns_are_read_by_name_and_copied_as_they_were(model, tmp_path):
    data = tmp_path / "new.csv"
    data.write_text('note,SHOP ,Size\n"a, b",113,1.50\n=1+1,999,\n00,999,?\n')
    result = run("predict", model, data)
    assert result.table.unfamiliar.str.contains("'size' is blank", na=False).tolist() == [False, True, True]
    assert "2 rows are unlike the training rows" in result.err
    assert [re.split(r",(prediction|\d+\.\d{4})", line)[0] for line in result.out.splitlines()] == [
        "note,SHOP,Size", '"a, b",113,1.50', "'=1+1,999,", "00,999,?"
    ]  # fmt: skip
    X = pd.DataFrame({"size": [1.5, np.nan, np.nan], "shop": ["113", "999", "999"]})
    np.testing.assert_array_equal(
        result.table[["lower", "upper"]], tightsplit.load(model).predict_interval(X)
    )
    assert "2 rows have a category of 'shop' that training saw once or never: '999'." in result.err
    assert run("predict", model, data, "-o", tmp_path / "o", "--json").json["unseen_categories"] == {
        "shop": 2
    }


def test_decimal_commas_give_the_same_output_as_points(model, tmp_path):
    clean, german = saved(NEW, tmp_path / "a.csv"), saved(NEW, tmp_path / "b.csv", sep=";", decimal=",")
    assert run("predict", model, german).out == run("predict", model, clean).out


@pytest.mark.parametrize("source", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("output", ["csv", "parquet", "xlsx"])
@pytest.mark.usefixtures("small_chunks")
def test_any_format_streams_to_any_other_in_order(model, tmp_path, source, output):
    data, path = tmp_path / f"new.{source}", tmp_path / f"out.{output}"
    getattr(NEW, {"xlsx": "to_excel"}.get(source, f"to_{source}"))(data, index=False)
    run("predict", model, data, "-o", path)
    if output == "xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        table = pd.DataFrame(rows, columns=header)
    else:
        table = pd.read_parquet(path) if output == "parquet" else pd.read_csv(path, dtype={"shop": str})
    loaded = tightsplit.load(model)
    lower, upper = loaded.predict_interval(NEW).T
    assert table.pop("unfamiliar").astype(object).fillna("").tolist() == loaded.unfamiliar(NEW).tolist()
    pd.testing.assert_frame_equal(table, NEW.assign(prediction=loaded.predict(NEW), lower=lower, upper=upper))


def test_memory_does_not_grow_with_the_file(model, tmp_path, monkeypatch):
    monkeypatch.setattr("tightsplit.io.tables._table._TEXT_CHUNK_CELLS", 6000)
    peaks = []
    for n_rows in (4000, 24_000):
        data = saved(sales(n_rows), tmp_path / "new.csv")
        tracemalloc.start()
        run("predict", model, data, "-o", tmp_path / "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 20_000 * 50  # holding a row's text alone takes over 150 bytes


def test_levels_quantiles_and_probabilities(model, tmp_path):
    options = ["-l", "80%,0.975", "--quantile", "0.5", "--cdf", "21", "--keep", "shop", "--prefix", "y_"]
    table, loaded = (
        run("predict", model, saved(NEW, tmp_path / "new.csv"), *options).table,
        tightsplit.load(model),
    )
    names = "prediction lower_80 upper_80 lower_97.5 upper_97.5 quantile_0.5 p_at_most_21 unfamiliar"
    assert list(table) == ["shop", *(f"y_{name}" for name in names.split())]
    expected = [*(loaded.predict_interval(NEW, level) for level in (0.8, 0.975))]
    expected += [loaded.predict_quantiles(NEW, 0.5), loaded.predict_cdf(NEW, 21)]
    np.testing.assert_array_equal(table.iloc[:, 2:-1], np.column_stack(expected))


def test_whole_number_classes_and_their_p_values(tmp_path):
    rows = sales(200).eval("price = 9 + (price > 20)")
    path, result = fit(
        rows, tmp_path, "-m", "linear", "--task", "classification", "--per-class", "--score", "aps"
    )
    table = run("predict", path, tmp_path / "old.csv", "--p-values").table
    assert result["classes"] == [9, 10]
    assert table.set_size.tolist() == (table[["p_value_9", "p_value_10"]] > 0.1).sum(axis=1).tolist()


def test_a_table_with_no_header_is_read_as_the_first_one_was(tmp_path):
    data = saved(sales(60), tmp_path / "t.data", sep=" ", header=False)
    run("fit", data, "--names", "size,shop,price", "-t", "3", "-o", tmp_path / "m", *QUICK)
    table = run("predict", tmp_path / "m", data).table
    assert (len(table), list(table)[:3]) == (60, ["size", "shop", "price"])


def test_a_model_saved_from_python_predicts_too(tmp_path):
    model = tightsplit.ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0)
    tightsplit.save(model.fit(NEW[["size"]], NEW.price), tmp_path / "m")
    table = run("predict", tmp_path / "m", saved(NEW, tmp_path / "new.csv")).table
    np.testing.assert_array_equal(table[["lower", "upper"]], model.predict_interval(NEW[["size"]]))


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NEW.assign(size=[*NEW["size"][:49], "big"]), "row 51, column 'size': 'big' is not a number"),
        (NEW.assign(zip=["123"] * 49 + ["007"]), "the code 007"),
        (NEW.drop(columns="shop"), "lacks the column 'shop'"),
        (NEW.assign(lower=0), "already has a column 'lower'"),
        (NEW[:0], "no rows"),
    ],
)
def test_a_late_error_leaves_the_old_output(model, tmp_path, rows, message):
    data, output = saved(rows, tmp_path / "new.csv"), tmp_path / "out.parquet"
    output.write_text("old")
    assert message in refusal("predict", model, data, "-o", output)
    assert output.read_text() == "old"
    assert set(tmp_path.iterdir()) == {data, output}


def test_no_input_is_overwritten(model, tmp_path):
    data = saved(NEW, tmp_path / "new.csv")
    (tmp_path / "link.csv").hardlink_to(data)
    for output in (data, tmp_path / "link.csv", model):
        assert "is read by this command" in refusal("predict", model, data, "-o", output)
    assert "is read by this command" in refusal("fit", data, "-t", "price", "-o", data)
    assert "not a tightsplit model file" in refusal("predict", data, model)


def test_processes_give_the_same_rows_notes_and_errors(tmp_path, monkeypatch):
    monkeypatch.setattr("tightsplit.io.tables._table._TEXT_CHUNK_CELLS", 60)
    model, _ = fit(sales(300), tmp_path, *QUICK, "--strata", "shop")
    frame = sales(200, seed=1)
    frame.loc[150, "shop"] = "new"
    alone, shared = (
        run("predict", model, saved(frame, tmp_path / "new.csv"), "--jobs", jobs) for jobs in (1, 2)
    )
    assert "Bounds are infinite" in alone.err
    assert shared == alone
    monkeypatch.setattr("tightsplit.cli._ahead._SECONDS_TO_JUDGE", 0)
    monkeypatch.setattr("tightsplit.cli._ahead._SECONDS_WORTH_SHARING", 0)
    assert run("predict", model, tmp_path / "new.csv") == alone  # changes over after the first chunk
    frame = frame.astype({"size": object})
    frame.loc[170, "size"] = "large"
    assert "row 172" in refusal(
        "predict", model, saved(frame, tmp_path / "new.csv"), "--jobs", 2, "-o", tmp_path / "out.csv"
    )
    assert not (tmp_path / "out.csv").exists()


def test_a_default_model_loads_no_learner_of_scikit_learn(tmp_path):
    model, _ = fit(sales(150), tmp_path)
    code = "import sys; from tightsplit.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "predict", model, tmp_path / "old.csv", "-o", tmp_path / "out.csv"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "tightsplit.estimators" in loaded
    assert not loaded & {
        "matplotlib",
        "scipy.stats",
        "skops",
        "sklearn.ensemble",
        "sklearn.linear_model",
        "sklearn.model_selection",
        "sklearn.tree",
    }

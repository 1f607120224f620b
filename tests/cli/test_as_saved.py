"""Files as analysts have them go in as they are, and their cells come out as they were."""

import datetime as dt
import io
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli.commands import QUICK, attempt, fit, refusal, run, sales, saved

from tightsplit.cli import main
from tightsplit.io import TableError, read_table
from tightsplit.io.tables._cells import choose_kind


def fitted(data, *options):
    return run("fit", data, "-o", data.parent / "model", "--json", *QUICK, *options).json


def workbook(path, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(path)
    return path


def sheet_of(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_a_first_column_is_a_row_label_only_under_a_blank_name(tmp_path):
    frame = pd.DataFrame({"area": 500 + 37 * np.arange(60) ** 2, "price": np.arange(60) ** 2 + 0.25})
    assert fitted(saved(frame, tmp_path / "bare.csv", header=False), "--no-header", "-t", "2")["inputs"] == {
        "column_1": "number"
    }
    frame.to_csv(tmp_path / "pandas.csv")
    assert fitted(tmp_path / "pandas.csv", "-t", "price")["identifiers"] == ["column_1"]
    assert list(read_table(tmp_path / "bare.csv", no_header=True)) == ["column_1", "column_2"]


NUMBERS = [str(7100 + 37 * place) for place in range(45)]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*NUMBERS, *(f"PC {number}" for number in NUMBERS[:15])], "category"),
        ([*NUMBERS, "12A", "12B", "14A", "9C"], "category"),
        (["2", "4", "more"] * 20, "category"),
        ([f"+4420712345{place:02}" for place in range(40)], "category"),
        ([*NUMBERS, "71O0", "tbd"], "number"),
        ([*NUMBERS, *["unknown"] * 20], "number"),
        ([*NUMBERS, *(f"{number} kg" for number in NUMBERS[:9])], "number"),
        ([f"{number} {'km/kg' if place % 5 else 'kmpl'}" for place, number in enumerate(NUMBERS)], "number"),
    ],
)
def test_codes_are_categories_and_a_few_strays_are_slips(cells, kind):
    assert choose_kind(pd.Series(cells, dtype=object)) == kind


def test_two_units_name_the_remedy(tmp_path):
    frame = sales(60).assign(
        economy=[f"{12 + row % 9}.5 {'kmpl' if row != 6 else 'km/kg'}" for row in range(60)]
    )
    message = refusal("fit", saved(frame, tmp_path / "t.csv"), "-t", "price", "-o", tmp_path / "m")
    assert (
        "different units. Convert them to one unit, or leave the column out with --drop 'economy'" in message
    )


@pytest.mark.parametrize(
    ("options", "task"),
    [
        ([], "classification"),
        (["--task", "regression"], "regression"),
        (["--shape", "absolute"], "regression"),
    ],
)
def test_zero_and_one_are_classes(options, task, tmp_path):
    model, said = fit(
        sales(200).assign(price=lambda rows: (rows["price"] > 20) * 1.0), tmp_path, "-m", "linear", *options
    )
    assert (said["task"], said.get("classes", [0, 1])) == (task, [0, 1])
    assert (
        "Audit passed"
        in run(
            "audit",
            model,
            saved(sales(50, 1).assign(price=lambda rows: (rows["price"] > 20) * 1), tmp_path / "new.csv"),
        ).out
    )


def test_durations_are_hours_in_any_format(tmp_path):
    hours = np.arange(60) * 2.75
    frame = pd.DataFrame({"took": pd.to_timedelta(hours, "h"), "cost": 3 * hours + np.sin(hours)})
    frame.to_parquet(tmp_path / "t.parquet")
    workbook(
        tmp_path / "t.xlsx",
        [list(frame), *([took.to_pytimedelta(), cost] for took, cost in frame.to_numpy())],
    )
    for data in (tmp_path / "t.parquet", tmp_path / "t.xlsx", saved(frame, tmp_path / "t.csv")):
        assert read_table(data)["took"].to_numpy() == pytest.approx(hours)
        assert fitted(data, "-t", "cost")["inputs"] == {"took": "time"}
        run("predict", tmp_path / "model", data, "-o", tmp_path / "out.xlsx")
        assert sheet_of(tmp_path / "out.xlsx")[20][0].value == dt.timedelta(hours=hours[19])
        assert "'took' is predicted in hours." in fitted(data, "-t", "took")["table_notes"]


def test_the_last_date_is_read_and_copied(tmp_path):
    days = np.datetime64("2020-01-01", "us") + np.arange(120) * np.timedelta64(1, "D")
    days[::7] = np.datetime64("9999-12-31")
    frame = sales(120).assign(ends=days)
    pq.write_table(
        pa.Table.from_pandas(frame),
        tmp_path / "t.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    for data in (tmp_path / "t.parquet", saved(frame, tmp_path / "t.csv")):
        assert (
            run("fit", data, "-t", "price", "-o", tmp_path / "model", "--json").json["inputs"]["ends"]
            == "date"
        )
        assert "later" not in run("fit", data, "-t", "price", "-o", tmp_path / "other", *QUICK).out
        for output in ("out.parquet", "out.xlsx", "out.csv"):
            run("predict", tmp_path / "model", data, "-o", tmp_path / output)
            assert (read_table(tmp_path / output)["ends"].to_numpy() == days).all()


def test_merged_cells_are_filled_and_hidden_sheets_ignored(tmp_path):
    def change(book):
        for cells in ("B2:D2", "B4:B5", "C6:D6"):
            book.active.merge_cells(cells)
        hidden = book.create_sheet("lookup", 0)
        hidden.append([1, 2]), hidden.append([3, 4])
        hidden.sheet_state = "hidden"

    rows = [
        [],
        [None, "Sales"],
        [None, "shop", "a", "b"],
        [None, "north", 1, 2],
        [None, None, 3, 4],
        [None, "south", 5],
    ]
    data = workbook(tmp_path / "t.xlsx", rows, change)
    assert read_table(data).to_numpy().tolist() == [["north", 1, 2], ["north", 3, 4], ["south", 5, 5]]
    assert read_table(data).index.tolist() == [4, 5, 6]
    assert read_table(data, sheet="lookup", no_header=True).shape == (2, 2)


def test_empty_rows_of_a_sheet_count_for_nothing(tmp_path):
    data = workbook(
        tmp_path / "t.xlsx", [["a", "b"], [0, 0], [3, 4]], lambda book: book.active.cell(50_000, 1, 9)
    )
    assert read_table(data, max_cells=20).index.tolist() == [2, 3, 50_000]


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    frame = sales(120).assign(year=np.repeat([2023, 2024], 60))
    for part in range(12):
        (folder := tmp_path / "parts" / f"year={2023 + part // 6}").mkdir(parents=True, exist_ok=True)
        frame[10 * part : 10 * part + 10].drop(columns="year").to_parquet(folder / f"part.{part}.parquet")
    (tmp_path / "parts" / "_SUCCESS").touch()
    table = read_table(tmp_path / "parts")
    assert table[["price", "year"]].to_numpy().tolist() == frame[["price", "year"]].to_numpy().tolist()
    frame[["size"]].to_parquet(folder / "part.99.parquet")
    with pytest.raises(TableError, match=r"part\.99\.parquet has other columns"):
        read_table(tmp_path / "parts")
    saved(frame, tmp_path / "a.csv")
    with pytest.raises(TableError, match="not one of Parquet files alone"):
        read_table(tmp_path)


def test_a_named_index_is_copied_and_is_no_input(tmp_path):
    sales(60).set_axis(pd.RangeIndex(500, 620, 2, name="customer")).to_parquet(tmp_path / "t.parquet")
    assert fitted(tmp_path / "t.parquet", "-t", "price")["identifiers"] == ["customer"]
    assert run("predict", tmp_path / "model", tmp_path / "t.parquet").table["customer"].tolist() == list(
        range(500, 620, 2)
    )


@pytest.mark.parametrize("text", ['size\n1\n\n3\n""\n', 'size\r\n1\r\n""\r\n3\r\n""\r\n\r\n'])
def test_one_column_gives_a_row_for_each_record(text, tmp_path):
    model, _ = fit(sales(100)[["size", "price"]], tmp_path, *QUICK)
    (tmp_path / "new.csv").write_bytes(text.encode())
    assert run("predict", model, tmp_path / "new.csv").table["size"].isna().tolist() == [
        False,
        True,
        False,
        True,
    ]


def test_old_mac_line_ends_are_counted(tmp_path):
    with pytest.raises(TableError, match="about 61 rows"):
        read_table(saved(sales(60), tmp_path / "t.csv", lineterminator="\r"), max_cells=100)


def test_arff(tmp_path):
    head = (
        "% a note\n" * 300
        + "@RELATION plants\n\n@attribute 'day light' real\n"
        + "@attribute pot {1,2}\n@attribute kind string\n@data\n"
    )
    (tmp_path / "t.arff").write_text(head + "0.5,1,'tall, green'\n% more\n?,2,low\n")
    table = read_table(tmp_path / "t.arff")
    assert table.astype(object).fillna("").to_dict("list") == {
        "day light": [0.5, ""],
        "pot": ["1", "2"],
        "kind": ["tall, green", "low"],
    }
    assert table.index.tolist() == [307, 309]
    (tmp_path / "t.arff").write_text(head + "{0 0.5}\n")
    with pytest.raises(TableError, match="sparse ARFF"):
        read_table(tmp_path / "t.arff")


def test_a_guessed_encoding_is_named(tmp_path):
    data = saved(sales(60).assign(shop="Łódź"), tmp_path / "t.csv", encoding="cp1250")
    command = ("plan", data, "-t", "price", *QUICK)
    assert "was read as cp1252. If letters look wrong, pass its --encoding" in run(*command).err
    assert "--encoding" not in run(*command, "--encoding", "cp1250").err
    with pytest.warns(UserWarning, match="read as cp1252"):
        read_table(data)


def test_cells_reach_a_sheet_as_they_were_and_new_numbers_look_round(tmp_path):
    model, _ = fit(sales(100), tmp_path, *QUICK)
    run(
        "predict",
        model,
        saved(sales(3).assign(phone="+442071234567"), tmp_path / "new.csv"),
        "-o",
        tmp_path / "out.xlsx",
    )
    row = sheet_of(tmp_path / "out.xlsx")[1]
    assert row[3].value == "+442071234567"
    assert row[4].value == pytest.approx(
        run("predict", model, tmp_path / "new.csv").table["prediction"][0], rel=1e-15
    )
    assert (row[0].number_format, row[4].number_format) in {("General", "#,##0.00"), ("General", "#,##0.000")}
    moment = dt.datetime(2024, 1, 31, 9)
    typed = {
        "day": moment.date(),
        "at": moment.replace(tzinfo=dt.UTC),
        "took": dt.timedelta(hours=30),
        "sum": Decimal("1.5"),
    }
    pq.write_table(pa.Table.from_pylist([{"size": 1.0, "shop": "007", **typed}]), tmp_path / "new.parquet")
    run("predict", model, tmp_path / "new.parquet", "-o", tmp_path / "out.xlsx")
    assert [cell.value for cell in sheet_of(tmp_path / "out.xlsx")[1][2:6]] == [
        dt.datetime(2024, 1, 31),
        moment,
        typed["took"],
        1.5,
    ]


def test_our_own_output_is_read_back(tmp_path):
    frame = sales(100).rename(columns={"size": "=size"}).assign(shop=np.tile(["-ve", "+ve"], 50))
    model, _ = fit(frame, tmp_path, *QUICK)
    run("predict", model, tmp_path / "old.csv", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("'=size")
    again = run("predict", model, tmp_path / "out.csv", "--prefix", "y_").table
    assert again["y_prediction"].equals(again["prediction"])


def test_no_escape_code_reaches_a_terminal(tmp_path, monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    model, _ = fit(sales(100), tmp_path, *QUICK)
    data = saved(sales(2).assign(note="\x1b[2J"), tmp_path / "new.csv")
    assert "\x1b[2J" in run("predict", model, data).out
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(screen := Terminal()))
    assert main(["predict", str(model), str(data)]) == 0
    assert b"\\x1b[2J" in screen.getvalue()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full disk")
@pytest.mark.parametrize("name", ["out.xlsx", "out.csv", "out.parquet"])
def test_a_failed_write_names_its_file(name, tmp_path):
    model, _ = fit(sales(100), tmp_path, *QUICK)
    (tmp_path / name).symlink_to("/dev/full")
    assert f"{name}: cannot be written (No space left" in refusal(
        "predict", model, tmp_path / "old.csv", "-o", tmp_path / name
    )


def test_an_interruption_says_what_was_written(tmp_path, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    model, _ = fit(sales(100), tmp_path, *QUICK)
    before, command = (
        model.read_bytes(),
        ("fit", tmp_path / "old.csv", "-t", "size", "-o", model, *QUICK, "--report", tmp_path / "r.html"),
    )
    with monkeypatch.context() as patch:
        patch.setattr("tightsplit.report.Page.to_html", stop)
        assert attempt(*command).err.endswith("Interrupted. Nothing was changed.\n")
    monkeypatch.setattr("tightsplit.io.model_files._file.save", stop)
    assert attempt(*command).err.endswith("r.html had been written; nothing else was changed.\n")
    assert model.read_bytes() == before


def test_only_warnings_for_the_user_are_shown(tmp_path, monkeypatch):
    def noisy(*arguments):
        np.log(np.zeros(1))
        warnings.warn("fragmented", pd.errors.PerformanceWarning, stacklevel=1)
        warnings.warn("the model's own", stacklevel=1)
        return []

    monkeypatch.setattr("tightsplit.cli._job.doubts", noisy)
    assert (
        run("plan", saved(sales(60), tmp_path / "t.csv"), "-t", "price", *QUICK).err
        == "Warning: the model's own\n"
    )


def test_empty_sets_are_counted(tmp_path):
    model, _ = fit(
        sales(400).assign(price=lambda rows: np.where(rows["size"] > 0, "a", "b")), tmp_path, "-m", "linear"
    )
    result = run("predict", model, tmp_path / "old.csv")
    assert f"{(result.table['set_size'] == 0).sum()} rows get an empty set" in result.err


def test_fit_prints_six_plain_lines_and_the_method_on_request(tmp_path):
    command = ("fit", saved(sales(600), tmp_path / "t.csv"), "-t", "price", "-o", tmp_path / "m", *QUICK)
    plain, verbose = run(*command).out, run(*command, "--verbose").out
    assert len(plain.splitlines()) == 6
    assert "calibrat" not in plain
    assert "Take care where shop is 007" in plain
    assert verbose.startswith(plain)
    assert "and calibrate on" in verbose


def test_fit_says_how_much_wider_later_rows_will_be(tmp_path):
    days = np.arange(500)
    frame = pd.DataFrame({"day": np.datetime64("2020-01-01") + days, "price": days + np.sin(days)})
    said = run(
        "fit", saved(frame, tmp_path / "t.csv"), "-t", "price", "-o", tmp_path / "m", "--shape", "absolute"
    ).out
    assert "Rows with a later 'day' get intervals about" in said

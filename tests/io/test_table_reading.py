import csv
import gzip
import io
import sys
import zipfile
from dataclasses import asdict
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightsplit.io import ReadOptions, TableError, read_table
from tightsplit.io.tables._columns import Column, ColumnReader
from tightsplit.io.tables._table import open_table

ROWS = [
    ["code", "when", "town", "price", "share", "ok"],
    ["007", "2024-01-15", "Zürich", "1250.5", "0.25", "true"],
    ["012", "2024-02-03", "None", "-980", "0.07", "false"],
    ["113", "2024-03-21", "Évry, Île", "", "0.5", "true"],
]
EXPECTED = {
    "code": ["007", "012", "113"],
    "when": [datetime(2024, 1, 15), datetime(2024, 2, 3), datetime(2024, 3, 21)],
    "town": ["Zürich", "None", "Évry, Île"],
    "price": [1250.5, -980, None],
    "share": [0.25, 0.07, 0.5],
    "ok": [1, 0, 1],
}


def text(separator=",", rows=ROWS, end="\n", quoting=csv.QUOTE_MINIMAL, **columns):
    """The table as text, with some columns written another way."""
    lines = [rows[0]] + [
        [columns[name][at] if name in columns else cell for name, cell in zip(rows[0], row, strict=True)]
        for at, row in enumerate(rows[1:])
    ]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=end, quoting=quoting).writerows(lines)
    return buffer.getvalue()


def values(frame):
    return {name: [None if pd.isna(value) else value for value in frame[name]] for name in frame}


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return values(read_table(path, columns, **options))

    return read


SAVED_AS = {
    "clean": text(),
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces": text(" ", price=["1250.5", "-980", "?"]).replace(" 0.", " \t 0."),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "windows": text(end="\r\n"),
    "old mac": text(end="\r"),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "cp1252": text().encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
    "separate accents": text(town=["Zu\u0308rich", " None ", "E\u0301vry, I\u0302le\0"]),
    "title": "Sales, by town\n\n" + text(),
    "padded title": "Sales,,,,,\nExported,2024-04-01,,,,\n,,,,,\n" + text(),
    "group names": "A,A,A,B,B,B\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "empty rows and columns": "".join(f",{line},,\n\n" for line in text().splitlines()) + ",,,,,,,,\n  \n",
    "padded names": text().replace("town", " town  "),
    "decimal commas": text(";", price=["1250,5", "-980", ""], share=["0,25", "0,07", ",5"]),
    "points for thousands": text(";", price=["1.250,50 €", "-980 €", "-"], share=["25 %", "7 %", "50,0 %"]),
    "spaces for thousands": text(";", price=["1\u00a0250,5", "−980", "n/a"], share=["0,25", "7e-2", "0,5"]),
    "accountants": text(price=["$1,250.50", "($980.00)", "#N/A"], share=["25%", "7%", "50%"]),
    "trailing minus": text(price=["1'250.5", "980-", "None"]),
    "units": text(price=["1250.5 kg", "-980 kg", "NULL"]),
    "day first": text(when=["15/01/2024", "03/02/2024", "21/03/24"]),
    "month first": text(when=["1/15/2024", "2/3/2024 12:00 AM", "3/21/2024"]),
    "dotted dates": text(when=["15.01.2024", "3.2.2024", "21.03.24"]),
    "named months": text(when=["15 Jan 2024", "February 3, 2024", "21-Mar-24"]),
    "tabs with spaces in cells": text("\t", when=["15 Jan 2024", "3 Feb 2024", "21 Mar 2024"]),
    "time zones": text(when=["2024-01-15T00:00:00Z", "2024-02-03T01:00+01:00", "2024-03-20 19:00:00-0500"]),
    "capitals": text(ok=["TRUE", "False", "true"]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    assert read(SAVED_AS[form]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options", "settled"),
    [
        ('a,b\nx,2\nx,"1,500"\n', r"row 3.*'b'.*1500 or 1.5.*decimal", {"decimal": "."}, [2, 1500]),
        ("a\tb\nx\t2\nx\t1.500\n", r"row 3, column 'b'.*decimal", {"decimal": "."}, [2, 1.5]),
        ("a,b\nx,1\n".encode("utf-16-le"), "encoding", {"encoding": "utf-16-le"}, [1]),
        ("a;b\nx;2\nx;1.500\n", r"row 3, column 'b'.*decimal", {"decimal": ","}, [2, 1500]),
        ("a,b\nx,1\nx,2\n\nx,soon\n", r"row 5.*'soon'.*missing=", {"missing": ("soon",)}, [1, 2, None]),
        ("a,b\nx,1\nx,2\nx,3+\n", r"row 4.*categorical=\['b'\]", {"categorical": ("B",)}, ["1", "2", "3+"]),
        ("a,b\nx,1\nx,2\nx,inf\n", r"row 4, column 'b'", {"missing": ("inf",)}, [1, 2, None]),
        ("a,b\nx,1\nx,2\nx,1_0\n", r"row 4, column 'b'", {"skip_rows": {4}}, [1, 2]),
        ("a,b\nx,kg\nx,1\nx,2\n", r"row 2.*skip_rows=\[2\]", {"skip_rows": {2}}, [1, 2]),
        ("x,1\ny,2\n", r"row 1.*header_row=0.*names", {"names": ("a", "b")}, [1, 2]),
        ("x,?\ny,2\nz,3\n", r"row 1.*header_row=0", {"names": ("a", "b")}, [None, 2, 3]),
        ("a,a\n1,2\n", r"row 1: columns 1 and 2 are both named 'a'.*names", {"names": ("a", "b")}, [2]),
        ("a,b\nx,1\ny,2\nTotal,3\n", r"row 4, column 'a'.*totals", {"skip_rows": {4}}, [1, 2]),
        ("a,b\nx,1\ny,2\nTotal,3\n", r"categorical=\['a'\]", {"categorical": ("a",)}, [1, 2, 3]),
        ("a,b,c\nx,1,1\nx,2\nx,3,3\nx,4,4\n", r"row 3: it has 2 cells", {"skip_rows": {3}}, [1, 3, 4]),
        ("a,b\nx,1\nx,y,2\nx,3\nx,4\n", r"row 3: it has 3 cells", {"skip_rows": {3}}, [1, 3, 4]),
        ("a,b\nx,01/02/2024\n", r"row 2.*date_order", {"date_order": "dmy"}, [datetime(2024, 2, 1)]),
    ],
)  # fmt: skip
def test_what_is_ambiguous_names_its_place_and_the_option_that_settles_it(
    read, content, message, options, settled
):
    with pytest.raises(TableError, match=rf"table\.csv.*{message}") as refusal:
        read(content)
    error = refusal.value
    assert "--" not in str(error)
    assert options.keys() <= error.settings.keys()
    assert f"row {error.row}" in str(error) or error.row is None
    assert read(content, **options)["b"] == settled


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ('a,b\n"x,1\ny,2\n', "row 2: a quote is not closed"),
        ("a;b\nx;1,5\nx;2.5\n", "row 3.*disagree on the decimal mark"),
        ("a,b\nx,12%\nx,12\n", "row 3.*different units"),
        ("a,b\nx,$1\nx,€2\n", "different units"),
        ("a,b\nx,13/01/2024\nx,01/13/2024\n", "row 3.*not in the order dmy"),
        ("a,b\nx,1\nx,1e999\n", "row 3"),
        (b"PAR1 and no more", "not a whole Parquet file"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-6], "not a whole gzip file"),
        pytest.param("a" * 2**23, "has a line of over", id="endless line"),
    ],
)
def test_what_cannot_be_read_says_why(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_other_numbers_in_the_file_settle_the_decimal_mark(read):
    assert read("a\tb\n1,500\t2,5\n")["a"] == [1.5]
    assert read("a\tb\n1,500\t2.5\n")["a"] == [1500]
    assert read("a\tb\n1.500\t2,5\n")["a"] == [1500]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1st", "2nd", "3rd", "3rd"], None),
        (["A4", "320", "X5"], None),
        (["2023_01", "2023_02"], None),
        (["12345678901234567", "12345678901234568"], None),
        (["TRUE", "false", "unsure"], ["True", "False", "unsure"]),
        (["18:30:00", "06.15.00"], [18.5, 6.25]),
        (["10²", "10³"], None),
    ],
)
def test_codes_stay_text_and_times_become_hours(read, cells, expected):
    assert read("n,b\n" + "".join(f"1,{cell}\n" for cell in cells))["b"] == (expected or cells)


def test_a_code_for_missing_is_matched_as_a_number(read):
    assert read("a;b\n-200;1,5\n-200,0;-200\n3;2\n", missing=("-200",)) == {
        "a": [None, None, 3],
        "b": [1.5, None, 2],
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["€", "ÀÉÎ", "é"])
def test_one_sign_is_enough_to_tell_the_encoding(read, word, encoding):
    assert read(f"name,x\n{word},1\nplain,22.5\n".encode(encoding))["name"] == [word, "plain"]


def test_accents_far_into_a_file_still_tell_its_encoding(read):
    content = "town,n\n" + "Bonn,1\n" * 12_000 + "Köln,2\n"
    assert read(content.encode("cp1252"))["town"][-1] == "Köln"
    assert read("town,n\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["town"] == ["Łódź"]


def test_learned_types_read_a_later_file_by_name(read):
    learned = [asdict(Column("Zip Code", "category")), asdict(Column("t", "number"))]
    assert read("extra,T,zip_code\nx,1,113\n", learned) == {"Zip Code": ["113"], "t": [1]}
    with pytest.raises(TableError, match=r"lacks the columns 'Zip Code', 't'"):
        read("extra,other\nx,1\n", learned)
    with pytest.raises(TableError, match="lacks the column 'X'"):
        read("x,other\n1,1\n", [asdict(Column("x", "number")), asdict(Column("X", "number"))])


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ("12%", "0.3", 0.3),
        ("0.12", "30%", 0.3),
        ("12", "$30", 30),
        ("1,234.5", "1,500", 1500),
        ("13/01/2024", "01/02/2024", datetime(2024, 2, 1)),
        ("13/01/2024", "01/31/2024", datetime(2024, 1, 31)),
        ("12%", "30", None),
        ("12", "30%", None),
        ("$12", "€30", None),
        ("12", "30k", None),
        ("2024-01-13", "45306", datetime(2024, 1, 15)),
        ("2024-01-13", "45306,75", datetime(2024, 1, 15, 18)),
        ("2024-01-13", "20240115", datetime(2024, 1, 15)),
        ("2024-01-13", "2024", None),
        ("45306", "2024-01-13", None),
    ],
)
def test_a_later_file_is_read_on_the_first_ones_scale_or_refused(tmp_path, read, first, later, expected):
    (tmp_path / "first").write_text(f'a,b\nx,"{first}"\n')
    with open_table(tmp_path / "first") as table:
        reader = ColumnReader(table, [Column("b", "date" if "2024" in first else "number")])
        reader.read(table.read())
    learned = [asdict(reader.columns["b"])]
    if expected is None:
        with pytest.raises(TableError, match="row 2, column 'b'"):
            read(f'a,b\nx,"{later}"\n', learned)
    else:
        assert read(f'a,b\nx,"{later}"\n', learned) == {"b": [expected]}


def test_a_later_chunk_cannot_overturn_the_order_of_earlier_dates(tmp_path):
    (tmp_path / "t").write_text("a,b\nx,01/02/2024\nx,01/31/2024\n")
    with open_table(tmp_path / "t") as table:
        reader, cells = ColumnReader(table, [Column("b", "date", date_order="dmy")]), table.read()
        reader.read(cells[:1])
        with pytest.raises(TableError, match=r"row 3.*date_order"):
            reader.read(cells[1:])


def test_workbooks_and_parquet_read_like_text(tmp_path):
    frame = pd.DataFrame(EXPECTED).assign(ok=[True, False, True])
    frame.astype({"town": "category"}).set_index(pd.Index([5, 3, 9])).to_parquet(tmp_path / "t.parquet")
    assert values(read_table(tmp_path / "t.parquet")) == EXPECTED

    book = openpyxl.Workbook()
    sheet = book.create_sheet("Sales 2024")
    for row in [["A title"], [], list(EXPECTED), *zip(*(values(frame).values()), strict=True)]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    found = read_table(tmp_path / "t.xlsx")
    assert values(found) == EXPECTED
    assert found.index.tolist() == [4, 5, 6]

    book.active.append(["A note is no table."])
    book.save(tmp_path / "t.xlsx")
    assert values(read_table(tmp_path / "t.xlsx")) == EXPECTED

    book.active.append(["two", "columns"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(TableError, match=r"'Sheet', 'Sales 2024'. Choose one with sheet"):
        read_table(tmp_path / "t.xlsx")
    for name in ("sales 2024", "2"):
        assert values(read_table(tmp_path / "t.xlsx", sheet=name)) == EXPECTED


def test_parquet_keeps_zones_days_decimals_and_gaps(tmp_path):
    from decimal import Decimal

    zoned = pd.to_datetime(["2024-01-01 01:00", None]).tz_localize("Europe/Paris")
    columns = {"zoned": zoned, "day": [date(2024, 1, 1), None], "cost": [Decimal("1.500"), None]}
    pd.DataFrame(columns | {"n": pd.array([1, None]), "list": [[1], [2, 3]]}).to_parquet(tmp_path / "t")
    first = [datetime(2024, 1, 1), None]
    expected = {"zoned": first, "day": first, "cost": [1.5, None], "n": [1, None], "list": ["[1]", "[2, 3]"]}
    assert values(read_table(tmp_path / "t")) == expected


def test_a_workbooks_own_numbers_are_never_taken_for_thousands(tmp_path):
    pd.DataFrame({"a": ["2,5", "3,5"], "b": [1.234, 2.345]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert values(read_table(tmp_path / "t.xlsx")) == {"a": [2.5, 3.5], "b": [1.234, 2.345]}
    assert values(read_table(tmp_path / "t.xlsx", decimal=",")) == {"a": [2.5, 3.5], "b": [1.234, 2.345]}


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text(";").encode("utf-16"))))
    assert values(read_table("-")) == EXPECTED


def test_too_large_a_table_is_refused_before_it_is_parsed(tmp_path, read, monkeypatch):
    with pytest.raises(TableError, match=r"limit of 100 cells.*max_cells"):
        read("a,b\n" + "1,2\n" * 300 + '"never closed', max_cells=100)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", " " * 2000)
    monkeypatch.setattr("tightsplit.io.tables._workbook.MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(TableError, match="unpacks to"):
        read_table(tmp_path / "t.xlsx")


@given(
    st.lists(st.floats(-1e14, 1e14), min_size=1, max_size=6),
    st.sampled_from([",", ";", "\t", "|", " "]),
    st.sampled_from([".", ","]),
)
def test_any_numbers_come_back_exactly(tmp_path_factory, numbers, separator, mark):
    path = tmp_path_factory.getbasetemp() / "numbers.txt"
    rows = [["x", "y"], *([repr(x).replace(".", mark), repr(-x).replace(".", mark)] for x in numbers)]
    path.write_text(text(separator, rows))
    with open_table(path, ReadOptions(decimal=mark)) as table:
        found = ColumnReader(table, [Column("x", "number"), Column("y", "number")]).read(table.read())
    np.testing.assert_array_equal(found, np.outer(numbers, [1, -1]))

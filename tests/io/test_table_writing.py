import csv
import gzip
import os
import stat

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightsplit.io import TableError
from tightsplit.io._atomic import atomic_write
from tightsplit.io.tables._writing import output_format, table_writer


def write(path, *chunks):
    with table_writer(path) as put:
        for chunk in chunks:
            put(chunk)


def rows_of(path, separator=","):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, delimiter=separator))


@given(st.lists(st.tuples(st.text('a,"\r\n\t é'), st.floats(allow_nan=False)), min_size=2), st.booleans())
def test_text_and_every_bit_of_a_float_survive(tmp_path_factory, rows, tabs):
    path = tmp_path_factory.getbasetemp() / ("t.tsv" if tabs else "t.csv")
    frame = pd.DataFrame(rows, columns=['a,"b"', "x"])
    write(path, frame[:1], frame[1:])
    header, *found = rows_of(path, "\t" if tabs else ",")
    assert header == list(frame)
    assert [(text, float(number)) for text, number in found] == rows


def test_no_cell_becomes_a_formula_and_negative_numbers_stay_numbers(tmp_path):
    risky, safe = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=A1"], ["-1.5e-3", "-1,5", "-$3", "-", "a=b", "007"]
    frame = pd.DataFrame({"=name": risky + safe, "x": -1.0})
    write(tmp_path / "t.csv", frame)
    assert [row[0] for row in rows_of(tmp_path / "t.csv")] == [
        f"'{cell}" for cell in ["=name", *risky]
    ] + safe
    write(tmp_path / "t.xlsx", frame)
    texts, numbers = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in texts] == [
        (cell, "s") for cell in ["=name", *risky, *safe]
    ]
    assert {cell.value for cell in numbers[1:]} == {-1}


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx", "t.parquet"])
def test_chunks_join_up_and_a_failure_leaves_the_old_file(tmp_path, name):
    path, frame = tmp_path / name, pd.DataFrame({"x": [1.5, np.nan, np.inf], "text": ["a", "b", "c"]})
    write(path, frame[:2], frame[2:])
    reader = {".xlsx": lambda p: pd.read_excel(p, engine="openpyxl"), ".parquet": pd.read_parquet}
    pd.testing.assert_frame_equal(reader.get(path.suffix, pd.read_csv)(path), frame)
    before = path.read_bytes()

    def interrupted():
        yield frame
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), table_writer(path) as put:
        list(map(put, interrupted()))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]
    assert name != "t.csv.gz" or gzip.decompress(before).startswith(b"x,text\n")


def test_what_cannot_be_written_is_refused_first(tmp_path):
    with pytest.raises(TableError, match="End the name in"):
        output_format("t.xls")
    with pytest.raises(TableError, match="at most 1,048,575 rows"):
        output_format("t.xlsx", lambda: 2_000_000)
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        write(tmp_path / "absent" / "t.csv")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")
def test_replacing_a_file_keeps_its_permissions_and_links(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert (private.read_bytes(), stat.S_IMODE(private.stat().st_mode), link.is_symlink()) == (
        b"new",
        0o600,
        True,
    )

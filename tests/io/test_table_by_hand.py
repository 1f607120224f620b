"""Tables that people lay out and type by hand."""

import re

import pytest

from tightsplit.io import TableError, read_table

HEADER, ROWS = "shop,town,area,price", [f"s{n},{'ab'[n % 2]},{50 + n},{100 + n}" for n in range(12)]


@pytest.fixture
def read(tmp_path):
    def read(lines, *columns, **options):
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_table(tmp_path / "t.csv", columns or None, **options)

    return read


@pytest.mark.parametrize("units", [",,m²,EUR", "[-],[name],[m2],[$]", ",,,$", "text,,sq ft,€/m²"])
def test_a_row_of_units_is_no_case(read, units):
    table = read([HEADER, units, *ROWS])
    assert list(table.price) == list(range(100, 112))
    assert table.index[0] == 3


@pytest.mark.parametrize("row", ["new,c,unknown,tbd", "new,a,m,m", "new,c,12,EUR"])
def test_a_case_with_words_for_numbers_is_not_taken_for_units(read, row):
    with pytest.raises(TableError, match="row 2, column"):
        read([HEADER, row, *ROWS])


@pytest.mark.parametrize(
    ("lines", "skip"),
    [
        ([*ROWS[:6], "North Total,,,615", *ROWS[6:], "South Total,,,651"], "8,15"),
        ([*ROWS, "Average,,55.5,105.5"], "14"),
        ([*ROWS, "Total (12 shops),,,1266", ",,,", "Source: our tills,,,"], "14"),
    ],
)
def test_totals_are_refused_wherever_they_stand(read, lines, skip):
    with pytest.raises(
        TableError,
        match=re.escape(f"row of totals. Leave it out with skip_rows=[{skip.replace(',', ', ')}],"),
    ):
        read([HEADER, *lines])


def test_a_category_named_average_is_no_total(read):
    assert len(read([HEADER, *ROWS, "Average,a,1,2", "Average,b,,2"])) == 14


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["NEW  YORK", "New York", "new york.", "New York"], {}, ["New York"] * 4),
        (["no", "No", "No", "Aa", "aa"], {}, ["No", "No", "No", "Aa", "aa"]),
        (["AaBb", "aabb"], {"categorical": ("kind",)}, ["AaBb", "aabb"]),
    ],
)
def test_spellings_of_one_category_are_joined(read, cells, options, expected):
    assert list(read(["kind,n", *(f"{cell},1" for cell in cells)], **options).kind) == expected


def test_a_new_spelling_matches_a_known_category_only_if_just_one_fits(read):
    known = {"name": "kind", "kind": "category", "categories": ["North", "007", "0", "AA", "Aa"]}
    table = read(["kind,n", "NORTH,1", "7,1", ".,1", "aa,1", "Aa,1", "west,1"], known)
    assert list(table.kind) == ["North", "007", ".", "aa", "Aa", "west"]

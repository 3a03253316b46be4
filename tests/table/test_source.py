"""Whatever holds the data, the same rows come out."""

import gzip
import json
import sqlite3
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_csv

import fifc
from fifc import FifcError, limits
from fifc.options import Options, Reading
from fifc.table.column import Column
from fifc.table.infer.profile import profile
from fifc.table.rows import stack
from fifc.table.source import open_table

COLUMNS = {
    "size": [0.1, -0.0, None, 1e300, 5e-324, 7.0],
    "count": [3, 1, 4, 1, 5, 9],
    "colour": ["red", "blue", None, "red", "red", "送信"],
    "on": [True, False, True, True, False, True],
}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
NUMBERS = [Column("a"), Column("b")]


def read(data, columns, reading=None):
    rows = stack(list(open_table(data, reading or Reading(), columns).rows(columns)))
    return {column.name: rows.values(column.name) for column in columns}


def as_file(form, folder):
    path = folder / f"data [1]*.{form}"
    if form.startswith("jsonl"):
        path.write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    elif form.startswith("parquet"):
        pl.DataFrame(COLUMNS).write_parquet(path)
    elif form == "xlsx":
        pd.DataFrame(COLUMNS).to_excel(path, index=False, startrow=2)
    else:
        write_csv(path, COLUMNS | {"on": [str(flag).lower() for flag in COLUMNS["on"]]})
    if form.endswith("gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    return path


@pytest.mark.parametrize(
    "data",
    [
        RECORDS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).astype({"colour": "category", "count": "Int64", "on": "boolean"}),
        pd.DataFrame(COLUMNS).to_records(index=False),
        pl.DataFrame(COLUMNS),
        *("csv", "csv.gz", "jsonl", "jsonl.gz", "parquet", "parquet.gz", "xlsx"),
    ],
)
def test_every_container_gives_the_same_schema_and_rows(data, tmp_path):
    table = open_table(as_file(data, tmp_path) if isinstance(data, str) else data)
    found, wanted = profile(table, Options()), profile(open_table(COLUMNS), Options())
    assert found.schema == wanted.schema
    assert [column.kind for column in found.schema.columns] == 2 * ["number"] + 2 * ["category"]
    assert found.sample.values("size") == COLUMNS["size"]
    np.testing.assert_array_equal(
        found.schema.encode(found.sample), wanted.schema.encode(wanted.sample)
    )


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda array: np.repeat(array, 2, axis=0)[::2],
        lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
        lambda array: array.astype(">f8"),
        lambda array: array.astype(np.int16),
        lambda array: array.astype(object),
        lambda array: array.astype(str),
        lambda array: np.broadcast_to(array, array.shape),
        np.ndarray.tolist,
        pd.DataFrame,
    ],
)
def test_the_layout_of_an_array_does_not_matter(arrange):
    assert read(arrange(np.arange(6.0).reshape(3, 2)), NUMBERS) == {"a": [0, 2, 4], "b": [1, 3, 5]}


def test_rows_that_carry_names_bind_by_them():
    frame = pd.DataFrame({"b": [1, 3], "a": [0, 2]})
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    for rows in (
        (row for _, row in frame.iterrows()),
        database.execute("SELECT 1 AS b, 0 AS a UNION SELECT 3, 2").fetchall(),
    ):
        assert read(rows, NUMBERS) == {"a": [0, 2], "b": [1, 3]}


def test_masked_cells_are_blank():
    array = np.ma.masked_equal([[1, -200], [3, 4]], -200)
    assert read(array, NUMBERS) == {"a": [1, 3], "b": [None, 4]}


@pytest.mark.parametrize("data", [[], np.empty((0, 2)), {"a": [], "b": []}])
def test_no_rows_give_no_rows(data):
    assert list(open_table(data, expected=NUMBERS).rows(NUMBERS)) == []


def test_columns_bind_by_name():
    wanted = {"a": [1], "b": [2]}
    assert read({"b": 2, "extra": "x", " A ": 1}, NUMBERS) == wanted
    assert read(pd.Series({"b": 2, "a": 1}), NUMBERS) == wanted
    assert read({"A": 9, "a": 1, "b": 2}, NUMBERS) == wanted
    with pytest.raises(FifcError, match="no column 'b'"):
        read({"a": []}, NUMBERS)
    with pytest.raises(FifcError, match="could be any of"):
        read({"Ab": 1, "aB": 2}, [Column("ab")])
    with pytest.raises(FifcError, match="one column for both"):
        read({"a": 1}, [Column("a"), Column("A")])


@pytest.mark.parametrize("width", [2, 4])
def test_an_array_of_another_width_is_refused(width):
    model = fifc.train(np.random.default_rng(0).normal(size=(20, 3)), trees=2)
    with pytest.raises(FifcError, match=f"{width} columns without names"):
        model.score(np.zeros((1, width)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.zeros(3), "2 dimensions"),
        ([1.0, 2.0], "list of its own"),
        ([[1, 2], [3]], "differ in length"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ({"a": [1], "b": 2}, "must be a sequence"),
        (None, "cannot read a NoneType"),
        ("no such file.csv", "cannot read no such file.csv"),
        (np.zeros((1, limits.COLUMNS + 1)), "past the limit"),
    ],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(FifcError, match=cause):
        open_table(data)


def test_arrays_and_plain_records_need_no_reading_library():
    code = """if True:
        import sys, numpy, fifc
        fifc.train(numpy.eye(9), trees=2).score(numpy.eye(9))
        fifc.train([{"a": 1.5, "b": "x"}, {"a": 2, "b": "y"}], trees=2).score({"a": None, "b": "z"})
        sys.exit("polars" in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@given(
    st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(["{!r}", " {:.25e}", "{:,}"])
)
def test_numbers_are_read_exactly_as_float_reads_them(numbers, form):
    texts = [form.format(number) for number in numbers]
    assert read({"a": texts}, NUMBERS[:1])["a"] == numbers


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("2,192,098", ".", 2192098),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1234),
        ("1.234,5", ",", 1234.5),
        ("1\xa0234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("+13%", ".", 13),
        ("-.17", ".", -0.17),
        ("\u22125", ".", -5),
        ("($1,000.50)", ".", -1000.5),
        ("5-", ".", -5),
        (" $ (1,000.50)", ".", -1000.5),
        (" $ -   ", ".", 0),
        ("₹1,00,000.50", ".", 100000.5),
        ("-12,5 EUR", ",", -12.5),
        ("12,5 €", ",", 12.5),
        ("\uff11\uff12", ".", 12),
        *((blank, ".", None) for blank in ("", " ", "?", "***", " N/A", "null", "NaN", "-")),
    ],
)
def test_spellings_of_numbers(text, decimal, number):
    cells = [text, 2.125, Decimal("2.125")]
    assert read({"a": cells}, [Column("a", decimal=decimal)]) == {"a": [number, 2.125, 2.125]}


@pytest.mark.parametrize(
    "text",
    ["oops", "2,6", "0,123", "1,23,4", "1 2", "12 kg", "#DIV/0!", "--5", "0x10", "10²", "(-5)"],
)
def test_other_text_in_a_number_column_is_an_error_that_names_it(text):
    with pytest.raises(FifcError, match=r"row 2: .* in column 'a' is not a number"):
        read({"a": ["1", text]}, NUMBERS[:1])


def test_a_decimal_mark_is_not_guessed_again_but_can_be_given():
    column = Column("a", decimal=",")
    with pytest.raises(FifcError, match=r"try --decimal '\.'"):
        read({"a": ["2.5"]}, [column])
    assert read({"a": ["2.5"]}, [column], Reading(decimal=".")) == {"a": [2.5]}


@pytest.mark.parametrize(
    "moment",
    [
        "2024-03-02 18:30:00",
        "2024-03-02T20:30:00.000+02:00",
        "2024-03-02T18:30Z",
        "2024/03/02 18:30",
        "02.03.2024 18:30:00",
        "2/3/24 6:30 PM",
        "2 Mar 2024 18:30:00 GMT",
        "March 2, 2024 18:30",
        "02/Mar/2024:19:30:00 +0100",
        1709404200,
        pd.Timestamp("2024-03-02 19:30", tz="Europe/Paris"),
        np.datetime64("2024-03-02T18:30", "ns"),
    ],
)
def test_spellings_of_times(moment):
    column = Column("t", "time", day_first=True)
    for data in ({"t": [moment, None]}, pd.DataFrame({"t": [moment, None]})):
        assert read(data, [column]) == {"t": [1709404200, None]}


def test_json_lines_with_late_keys_nesting_and_a_broken_line(tmp_path):
    path = tmp_path / "events"
    path.write_text('{"a": 1}\n\n{"a": 2, "b": {"c": NaN, "d": [1]}}\n{"a": 3,\n[4]\n')
    table = open_table(path)
    assert table.names == ("a", "b.c", "b.d")
    (batch,) = table.batches()
    rows, problems = batch.typed([Column("a"), Column("b.c")])
    assert rows.values("a") == [1, 2, None, None]
    assert [batch.lines[index] for index in problems] == [4, 5]


def test_a_workbook_names_its_other_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"about": ["a cover"]}).to_excel(book, sheet_name="cover", index=False)
        pd.DataFrame({"a": [1], "b": [2]}).to_excel(book, sheet_name="data", index=False)
        pd.DataFrame({"a": [3], "b": [4]}).to_excel(book, sheet_name="more", index=False)
    assert read(path, NUMBERS) == {"a": [1], "b": [2]}
    assert "--sheet picks one of ['cover', 'more']" in open_table(path).notes[0]
    assert read(path, NUMBERS, Reading(sheet="more")) == {"a": [3], "b": [4]}


@pytest.mark.parametrize("form", ["csv.gz", "parquet", "xlsx"])
def test_a_file_that_is_cut_off_is_refused(form, tmp_path):
    path = as_file(form, tmp_path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(FifcError, match="cannot read"):
        list(open_table(path).batches())


def test_a_name_that_looks_like_a_pattern_is_only_a_name(tmp_path):
    pd.DataFrame({"^a$": ["x", "y"], "*": ["1", "2"]}).to_parquet(path := tmp_path / "data.parquet")
    assert read(path, [Column("^a$", "text"), Column("*")]) == {"^a$": ["x", "y"], "*": [1, 2]}

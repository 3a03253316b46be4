"""CSV as people save it."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fifc import FifcError, limits
from fifc.options import Options, Reading
from fifc.table.column import Column
from fifc.table.files import delimited
from fifc.table.infer.profile import profile
from fifc.table.source import open_table

CLEAN = "city,heat,count\nMünchen,1.5,1200\nGenève,-2.25,7\nMünchen,30.5,\n"


def saved(folder, content):
    path = folder / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def cells(table):
    columns = [[each.tolist() for each in b.text(table.names).values()] for b in table.batches()]
    return [[cell or "" for cell in row] for part in columns for row in zip(*part, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", "\n \n", ",,\n")),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "latin-1")),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.rstrip(",\n"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace(",", ", ").replace("1200", '"1,200"'),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("München,30", " MüNCHEN ,30").replace("heat", " heat "),
        CLEAN.replace("30.5,", "30.5,NA"),
        "Weather report\n\n" + CLEAN,
        "Weather report,,\nExported by,me,\nRows,3,\n,,\n" + CLEAN,
        "Weather, by city, 2024\n\n" + CLEAN,
        "# from the roof, hourly, v2\n# checked\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_file_as_saved_reads_like_the_clean_one(content, tmp_path):
    found = profile(open_table(saved(tmp_path, content)), Options())
    city, *_ = found.schema.columns
    assert [column.name for column in found.schema.columns] == ["city", "heat", "count"]
    assert (city.categories, city.counts) == (("München", "Genève"), (2, 1))
    assert found.sample.values("heat") == [1.5, -2.25, 30.5]
    assert found.sample.values("count") == [1200, 7, None]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp932") for text in ("送信量", "男", "センサー")),
        *((text, "cp1252") for text in ("°C", "µg/m³", "São Paulo", "it\u2019s", "£")),
        *((text, "utf-8") for text in ("\u2212", "é\x1b[1m", "🙂")),
    ],
)
def test_encodings(text, encoding, tmp_path):
    path = saved(tmp_path, f"a,{text}\n1,2\n3,4\n".encode(encoding))
    assert open_table(path).names == ("a", text)


def test_an_accent_far_down_the_file_settles_the_encoding(tmp_path):
    table = open_table(saved(tmp_path, b"a,b\n" + b"1.5,somewhere\n" * 100_000 + b"2,Gen\xe8ve\n"))
    assert next(table.pick([100_000])).text(["b"])["b"].tolist() == ["Genève"]


def test_options_override_each_guess(tmp_path):
    path = saved(tmp_path, "a b\nc d\nЖ 1,500\n".encode("koi8-r"))
    reading = Reading(separator=" ", encoding="koi8-r", decimal=",", header=False, skip=2)
    (rows,) = open_table(path, reading).rows([Column("x0", "category"), Column("x1")])
    assert (rows.values("x0"), rows.values("x1")) == (["Ж"], [1.5])


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1.5,a\n2.5,b\n", ("x0", "x1"), 2),
        ("1,2,3\n4,5,6\n", ("x0", "x1", "x2"), 2),
        ("1\n4,5,6\n7,8,9\n", ("x0", "x1", "x2"), 3),
        ("a,b\nc,d\na,b\n", ("x0", "x1"), 3),
        ("2024-01-01,a\n2024-01-02,b\n", ("x0", "x1"), 2),
        ("a  b\n 1 2.5\n-3 4\n", ("a", "b"), 2),
        ("a\n1 200\n3 400\n", ("a",), 2),
        ("0,1,2\n4,5,6\n", ("0", "1", "2"), 1),
        ("land,2021,2022\nFR,5,6\n", ("land", "2021", "2022"), 1),
        ("a,a,,a_2,a\n1,2,3,4,5\n", ("a", "a_3", "x2", "a_2", "a_4"), 1),
        ("Left,,Right,\nk,a,b,c\nk,1,2,3\nl,3,4,5\n", ("k", "a", "b", "c"), 2),
        ("a,b\n", ("a", "b"), 0),
        ('a\n1\n""\n\n2\n', ("a",), 3),
        ("a,b\n,\n,\n", ("a", "b"), 2),
    ],
)
def test_headers(content, names, rows, tmp_path):
    table = open_table(saved(tmp_path, content))
    assert (table.names, len(cells(table))) == (names, rows)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "has no rows"),
        ('a,b\n1,2\n3,"x\n4,y\n', "line 3: a quote is opened"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 cells"),
        ("a\n1,5\n2,5\n3,5\n", "--separator"),
        ("a;b\n1,500;2\n2,250;3\n", "'1,500' in column 'a' may have a decimal comma"),
        ('t\n\na,b\n1,"x\ny"\n\n2,x\n3,y\noops,x\n', "line 9: 'oops' in column 'a'"),
        (b"\x00\x01\x02", "is not text"),
        pytest.param(b"a\n" + np.random.default_rng(0).bytes(999), "is not text", id="noise"),
        ("a;b\n7.5;2;3\n8.5;2;3\n9.5;2;3\n", "line 2: the row has 3 cells"),
        pytest.param("a,b\n1,2\n1," + "x" * (limits.CELL_BYTES + 1), "past the limit", id="cell"),
        pytest.param("x" * limits.LINE_BYTES, "past the limit", id="line"),
        pytest.param("a," * limits.COLUMNS + "b\n1\n", "past the limit", id="columns"),
    ],
)
def test_a_message_names_the_cause(content, cause, tmp_path):
    with pytest.raises(FifcError, match=cause):
        profile(open_table(saved(tmp_path, content)), Options())


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("1.5\t2\t3\n4\t\t5\t6\n", [["1.5", "2", "3"], ["4", "5", "6"]]),
        ("1.5\t2\t3\n4\t\t6\n", [["1.5", "2", "3"], ["4", "", "6"]]),
        ('1.5  2  3  4\t"a b"\n' * 2, [["1.5", "2", "3", "4", "a b"]] * 2),
        ("A11 6 A34\nA12 48 A32\n", [["A11", "6", "A34"], ["A12", "48", "A32"]]),
        ('1,"a \\"b\\", c",\\N\n2,"d",5\n', [["1", 'a "b", c', "\\N"], ["2", "d", "5"]]),
        ('a,b\n1,"C:\\x\\"\n', [["1", "C:\\x\\"]]),
        ('a,b\nx,2,"c\nd"\nx,3,"e"\n', [["x", "2", "c\nd"], ["x", "3", "e"]]),
        ("Price,Low,High\nTicker,X,X\nDate,,\n" + "d,1,2\n" * 5, [["d", "1", "2"]] * 5),
        ("a,b\nERR,2\n" + "1,2\n" * 5, [["ERR", "2"], *[["1", "2"]] * 5]),
        ("logger,7,v2\na,b,c\nkW,%,m/s\n" + "1,2,3\n" * 5, [["1", "2", "3"]] * 5),
    ],
)
def test_the_habits_of_other_programs(content, rows, tmp_path):
    assert cells(open_table(saved(tmp_path, content))) == rows


def test_stray_quotes_swallow_no_rows(tmp_path):
    table = open_table(saved(tmp_path, 'a,b\n1,5" pipe\n2,"x" y\n3,6" pipe\n'))
    assert cells(table) == [["1", '5" pipe'], ["2", "x y"], ["3", '6" pipe']]


@given(
    st.lists(st.lists(st.text('a1 ,"\r\né', max_size=4), min_size=2, max_size=2), max_size=12),
    st.sampled_from([1, 9, 1_000]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_csv_writes_is_read_back_at_any_block_size(tmp_path_factory, rows, block, quoting):
    rows = [[str(index), *row] for index, row in enumerate(rows)]
    csv.writer(text := io.StringIO(), quoting=quoting).writerows([["n", "a", "b"], *rows])
    reading = Reading(separator=",", header=True, skip=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK", block)
        patch.setattr(delimited, "_BLOCK_PER_COLUMN", 0)
        table = open_table(saved(tmp_path_factory.mktemp("csv"), text.getvalue()), reading)
        assert cells(table) == cells(table) == rows
        picked = [batch.text(["n"])["n"].tolist() for batch in table.pick(np.arange(1, 99, 3))]
    assert [cell for part in picked for cell in part] == [row[0] for row in rows[1::3]]


@given(st.binary(max_size=60) | st.text('a1.,;"\r\n\t {}:-', max_size=60))
def test_no_file_gives_any_other_error(tmp_path_factory, content):
    try:
        found = profile(open_table(saved(tmp_path_factory.mktemp("any"), content)), Options())
    except FifcError:
        return
    assert found.schema.encode(found.sample).shape[0] == found.schema.training_rows


def test_csv_spectrum(shared_data):
    paths = sorted((shared_data / "csv-spectrum/csvs").glob("*.csv"))
    assert paths
    for path in paths:
        table = open_table(path)
        wanted = json.loads((path.parents[1] / f"json/{path.stem}.json").read_bytes())
        assert [dict(zip(table.names, row, strict=True)) for row in cells(table)] == wanted


@pytest.mark.parametrize(
    ("name", "options", "rows", "left_out", "column", "first", "blanks"),
    [
        ("thyroid_sick", {}, 3772, {"Class", "TBG"}, "TSH", 1.3, 369),
        ("nslkdd", {}, 25192, {"class", "attack"}, "src_bytes", 491, 0),
        ("airquality", {}, 9357, {"Date", "Time", "x15", "x16"}, "CO(GT)", 2.6, 0),
        ("airquality", {"blank": ["-200"]}, 9357, {"Date", "Time", "x15", "x16"}, "T", 13.6, 366),
        ("gistemp", {}, 143, {"Year"}, "Feb", -0.23, 1),
        ("pulitzer", {}, 50, {"Newspaper"}, "Daily Circulation, 2004", 2192098, 0),
        ("spam", {"keep": ["v1"]}, 5572, {"v2", "x2", "x3", "x4"}, "v1", "ham", 0),
    ],
)
def test_public_files(shared_data, name, options, rows, left_out, column, first, blanks):
    options = Options().updated(options)
    found = profile(open_table(shared_data / f"tables/{name}.csv", options.reading), options)
    assert (found.schema.training_rows, set(found.left_out)) == (rows, left_out)
    assert found.sample.values(column)[0] == first
    assert {each.name: each.blanks for each in found.schema.columns}[column] == blanks


@pytest.mark.parametrize("years", ["2021,2020,2019", "1990,2000,2010"])
def test_years_in_order_are_a_header(years, tmp_path):
    table = open_table(saved(tmp_path, f"land,{years}\na,1,2,3\nb,4,5,6\n"))
    assert table.names == ("land", *years.split(","))


@pytest.mark.parametrize(
    ("header", "row"),
    [("sample,400,402.5,405,407.5,410", "a,1,7,3,2,5"), ("day,1,2", "2024-01-31,0.5,0.7")],
)
def test_numbers_beside_a_name_can_be_a_header(header, row, tmp_path):
    assert open_table(saved(tmp_path, f"{header}\n{row}\n{row}\n")).names == (*header.split(","),)
    assert open_table(saved(tmp_path, f"{row}\n{row}\n")).names[0] == "x0"


def test_a_short_line_of_counts_and_words_is_a_title(tmp_path):
    table = open_table(saved(tmp_path, "9,7,good\n" + "1.5,2,3,4,5,6,7\n" * 9))
    assert cells(table) == [["1.5", *"234567"]] * 9

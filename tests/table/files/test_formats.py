"""Every format gives the same table, or is refused by its name."""

import bz2
import gzip
import io
import json
import lzma
import sqlite3
import tarfile
import zipfile
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import fifc
from fifc import FifcError, limits
from fifc.options import Options
from fifc.table.column import Column
from fifc.table.infer.profile import profile
from fifc.table.source import open_table

FRAME = pd.DataFrame({"site": ["Oslo", "Köln", "Oslo"], "load": [1.5, 2.25, 30.0]})
RECORDS = FRAME.to_dict("records")
CSV = FRAME.to_csv(index=False).encode()
ZEEK = "#separator \\x09\n#fields\tsite\tload\n#types\tstring\tdouble\n"


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def written(write):
    write(content := io.BytesIO())
    return content.getvalue()


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("data.csv"))


def database():
    connection = sqlite3.connect(":memory:")
    FRAME.to_sql("loads", connection)
    return connection


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "data").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return profile(open_table(path), Options())

    return read


FORMATS = {
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"a/": "", "a/data.csv": CSV, "__MACOSX/._data.csv": "?", "README.txt": "?"}),
    "gzip in zip": zipped({"data.csv.gz": gzip.compress(CSV)}),
    "workbook in zip": zipped({"a.xlsx": written(lambda file: FRAME.to_excel(file, index=False))}),
    "feather": written(FRAME.to_feather),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "a record a line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "envelope": json.dumps({"links": [{"to": "x"}], "result": {"Records": RECORDS}}, indent=1),
    "page and records": json.dumps([{"page": 1}, RECORDS]),
    "jq": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "lists": json.dumps([list(FRAME), *FRAME.to_numpy().tolist()]),
    "columns": json.dumps(FRAME.to_dict("list")),
    **{orient: FRAME.to_json(orient=orient) for orient in ("columns", "index", "split")},
    "comment": "// exported\n" + "\n".join(map(json.dumps, RECORDS)),
    "zeek": ZEEK + "Oslo\t1.5\nKöln\t2.25\nOslo\t30\n#close\t2025-01-01\n",
    "joined zeek": ZEEK + "Oslo\t1.5\n#close\tx\n#fields\tload\tsite\n2.25\tKöln\n30\tOslo\n",
    "w3c": "#Version: 1.0\r\n#Fields: site load \r\nOslo 1.5\r\nKöln 2.25\r\nOslo 30\r\n",
    "cloudfront": "#Version: 1.0\n#Fields: site load\nOslo\t1.5\nKöln\t2.25\nOslo\t30\n",
    "arff": "% it's a, b\n@RELATION r\n@attribute 'site' {Oslo,Köln}\n@ATTRIBUTE load real\n"
    "@DATA\n'Oslo', 1.5\n% more\nKöln,2.25\n\n\"Oslo\",30\n",
    "R": '"site"\t"load"\n"1"\t"Oslo"\t1.5\n"2"\t"Köln"\t2.25\n"3"\t"Oslo"\t30\n',
    "markdown": "| site | load |\n|---|--:|\n| Oslo | 1.5 |\n| Köln | 2.25 |\n| Oslo | 30 |\n",
    "psql": " site | load\n------+-----\n Oslo | 1.5\n Köln | 2.25\n Oslo | 30\n(3 rows)\n\n",
    "mysql": "+--+--+\n|site|load|\n+--+--+\n|Oslo|1.5|\n|Köln|2.25|\n|Oslo|30|\n+--+--+",
    "fence": b"```csv\n" + CSV + b"```\n",
    "units": CSV.replace(b"load\n", b"load\n,[kW]\n"),
    "tilde": CSV.replace(b",", b"~"),
    "fenced JSON": f"```json\n{json.dumps(RECORDS, indent=1)}\n```\n",
    "metadata": json.dumps(
        {"meta": {"columns": [{"name": "site"}, {"name": "load"}]}, "data": FRAME.values.tolist()}
    ),
    "joined": CSV.replace(b"2.25\n", b"2.25\nsite,load\n"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_table(name, read):
    found = read(FORMATS[name])
    assert [column.name for column in found.schema.columns] == ["site", "load"]
    assert [site.strip() for site in found.sample.values("site")] == list(FRAME["site"])
    assert found.sample.values("load") == list(FRAME["load"])


OTHERS = {
    "syslog": "Mar  3 10:00:00 box login[9]: refused; from=a\nMar  3 10:00:01 box cron: ran\n",
    "log of text": "2024-01-01 10:00:00,123 INFO app started\n" * 3,
    "fifc features": '1.2.3.4 - - [17/May/2015:10:05:03 +0000] "GET /a,b HTTP/1.1" 200 5\n' * 3,
    "running text": "It was late, and it rained.\nNobody came.\nWell, well, said he.\n" * 3,
    "logfmt": 'level=info msg="a, b" took=5\n' * 3,
    "CEF": "CEF:0|Acme|wall|1.0|100|stopped|10|src=10.0.0.1\n" * 3,
    "LIBSVM": "1 1:0.5 3:2\n-1 2:0.25\n",
    "XML or HTML": FRAME.to_html(),
    "SQL dump": "\n".join(database().iterdump()),
    "YAML": "- site: Oslo, Norway\n  load: 1.5\n",
    "not valid JSON": "\n".join(map(repr, RECORDS)),
    "database": database().serialize(),
    "NumPy": written(lambda file: np.save(file, np.eye(3))),
    "pickle": written(FRAME.to_pickle),
    "Stata": written(lambda file: FRAME.to_stata(file, version=118)),
    "tar archive": written(tarred),
    "2 files, a.csv, b.csv": zipped({"a.csv": CSV, "b.csv": CSV}),
    "sparse ARFF": "@relation r\n@attribute a real\n@data\n{0 1}\n",
    "line 5: the line does not have": ZEEK + "Oslo\t1.5\nKö",
}


@pytest.mark.parametrize("name", OTHERS)
def test_what_is_no_table_is_refused_by_name(name, read):
    with pytest.raises(FifcError, match=name):
        read(OTHERS[name])


@pytest.mark.parametrize("name", ["bz2", "xz", "zip", "feather", "array"])
def test_a_file_that_is_cut_off_is_refused(name, read):
    with pytest.raises(FifcError, match="cannot read"):
        read(FORMATS[name][:-9])


@pytest.mark.parametrize(
    "header",
    ["PAR1,PAR2", "<DATE>\t<OPEN>", "[Time],[Load]", "ID,NAME_DUCKS", "set point,x", "0,1"],
)
def test_a_header_that_starts_like_another_format_is_a_header(header, read):
    rows = "\n1.5,2\n0,1\n3,4.5\n"
    found = read(header + (rows.replace(",", "\t") if "\t" in header else rows))
    assert len(found.sample) == 3


def test_declared_kinds_are_kept(read):
    (mode,) = read("@relation r\n@attribute mode {1,2}\n@data\n1\n2\n2\n").schema.columns
    assert mode.categories == ("2", "1")


def test_a_stray_byte_in_a_log_harms_no_other_cell(read):
    lines = '{"agent": "é"}\n'.encode() * 3 + b'{"agent": "\xff"}\n'
    assert read(lines).schema.columns[0].categories == ("é", "\ufffd")


def test_keys_that_are_really_data_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "SPARSE_CELLS", 1_000)
    records = [{f"user{index}": 1} for index in range(100)]
    with pytest.raises(FifcError, match="100 different keys"):
        read("\n".join(map(json.dumps, records)))
    with pytest.raises(FifcError, match="100 different keys"):
        open_table(records)


@pytest.mark.parametrize("is_file", [True, False])
def test_arrow_types_that_polars_lacks(is_file, tmp_path):
    india = timezone(timedelta(hours=5, minutes=30))
    data = pa.table(
        {
            "at": pa.array([datetime(2024, 1, 1, hour, 30, tzinfo=india) for hour in (6, 9)]),
            "wide": pa.array([Decimal("0.10"), Decimal("7.35")], pa.decimal256(50, 2)),
            "address": pa.array([bytes([10, 0, 0, 65]), bytes([10, 0, 0, 97])], pa.binary(4)),
            "who": [{"age": 3, "home": {"city": "Oslo"}}, None],
        }
    )
    if is_file:
        pa.parquet.write_table(data, data := tmp_path / "data.parquet")
    found = profile(open_table(data), Options(derive=("h = hour(at)",)))
    names = [column.name for column in found.schema.columns]
    assert names == ["wide", "address", "who.age", "who.home.city", "h"]
    assert found.sample.values("wide") == [0.1, 7.35]
    assert found.sample.values("who.age") == [3, None]
    assert found.schema.columns[1].categories == ("0x0a000041", "0x0a000061")
    assert found.schema.encode(found.sample)[:, -1].tolist() == [1, 4]


def test_a_time_that_stands_for_infinity_stops_nothing():
    ends = pa.array([0, 2**63 - 1, None, 10**6], pa.timestamp("us", "Z"))
    (rows,) = open_table(pa.table({"end": ends})).rows([Column("end", "time")])
    assert rows.values("end") == [0, pytest.approx(2**63 / 1e6), None, 1]


def workbook(path, rows, merged=(), percent=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    for column in percent:
        for cell in book.active[column]:
            cell.number_format = "0.0%"
    book.save(path)
    return path


def test_merged_cells_are_filled_down(tmp_path):
    rows = [["Loads"], ["site", "x"], ["a", 1.5], [None, 2], ["b", 7], [None, 3], [None, 5]]
    path = workbook(tmp_path / "a.xlsx", rows, merged=["A1:B1", "A3:A4", "A5:A6"])
    assert profile(open_table(path), Options()).sample.values("site") == [*"aabb", None]


def test_a_formula_with_no_result_is_no_blank(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["x", "twice"], [1.5, "=A2*2"], [4, "=A3*2"]])
    with pytest.raises(FifcError, match="row 2: column 'twice' holds a formula with no stored"):
        fifc.train(path)
    assert fifc.train(path, ignore="twice", trees=2).features == ["x"]


def test_a_percentage_is_one_value_in_every_container(tmp_path):
    points = [17, 52, 7, 12.5, 29, 140, 58]
    sheet = workbook(tmp_path / "a.xlsx", [["rate"], *([p / 100] for p in points)], percent="A")
    text = {"rate": [f"{each}%" for each in points]}
    for data, numbers in ((sheet, [each / 100 for each in points]), (text, points)):
        model = fifc.train(data, trees=20)
        scores = model.score({"rate": numbers}).tolist()
        assert len(set(scores)) > 3
        assert model.score(sheet).tolist() == model.score(text).tolist() == scores

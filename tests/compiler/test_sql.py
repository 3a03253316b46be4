import re
import runpy
import sqlite3
from datetime import UTC, date, datetime, time

import numpy as np
import pytest
from compiler.engines import ENGINES, on_sqlite, sql_scorer
from compiler.models import large, requests
from compiler.postgres import execute
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

import fifc
from fifc import FifcError
from fifc.compiler.sql_numbers import number

pa = pytest.importorskip("pyarrow")
engines = pytest.mark.parametrize("dialect", ENGINES)
NIGHT = datetime(2024, 1, 10, 3, 30)


def query(model, folder, **how):
    return model.export("sql", folder, **how).files[0].read_text("utf-8")


@engines
def test_every_row_comes_back_with_its_own_columns_and_a_verdict(dialect, tmp_path):
    model = requests()
    table = pa.table(
        {
            "y": [1, 2, 3, 4, 5],
            "fifc_row": ["a", "b", "c", "d", "e"],
            "hour": [0] * 5,
            "size" if dialect == "postgres" else "SIZE": ["5.5", "lots", "", "1e30", "5d"],
            "status": [200.0, 200.0, None, 404.0, 404.0],
            "seen": [1_700_000_000] * 5,
        }
    )
    rows = ENGINES[dialect](query(model, tmp_path, dialect=dialect, table="log"), table, "log")
    scores = [row.pop("score") for row in rows]
    verdicts = [row.pop("verdict") for row in rows]
    assert rows == table.to_pylist()
    assert [verdicts[1], *verdicts[3:]] == ["invalid", "anomaly", "invalid"]
    assert scores[1] is scores[4] is None
    assert [scores[0], *scores[2:4]] == pytest.approx(model.score(table.take([0, 2, 3])), abs=1e-12)


@engines
def test_the_blank_spellings_of_training_are_blanks(dialect, tmp_path):
    model = fifc.train({"level": ["?", "n/a", *map(str, range(0, 90, 2))]}, trees=5)
    table = pa.table({"level": ["?", " N/A\t", None, "oops"]})
    rows = ENGINES[dialect](query(model, tmp_path, dialect=dialect), table)
    blank = pytest.approx(model.score({"level": None})[0], abs=1e-12)
    assert [row["score"] for row in rows] == [blank, blank, blank, None]


@engines
@pytest.mark.parametrize(
    "times",
    [
        [NIGHT],
        [NIGHT.replace(tzinfo=UTC)],
        [date(2024, 1, 10)],
        ["2024-01-10 03:30:00", "2024-01-10T05:30:00+02:00", "2024-01-10T03:30:00Z", "2024-01-10"],
        ["2024-01-10 09:00:00+0530", "2024-01-10T01:30-02", "2024-01-10 09:00:00.5 +05:30"],
        ["2024-01-10T18:30", "2024-01-10T18:30Z", "2024-01-10 18:30+09:00", " 2024-01-10 "],
        ["18:30", "03:30:15", "23:59:59.25"],
        [time(18, 30), time(3, 30, 15)],
        ["9:05", "2024-01-10 9:05", "2024-01-10T9:05:07+02:00", "2024-01-10 9:05Z", " 3:05:07 "],
    ],
    ids=["naive", "zoned", "date", "text", "zones", "minutes", "clock", "time", "short"],
)
def test_times_are_utc_whatever_the_session_zone(dialect, times, tmp_path):
    cells = list(map(str, times)) if dialect == "sqlite" else times
    table = pa.table({"size": [5] * len(times), "status": [200] * len(times), "seen": cells})
    if dialect == "spark" and isinstance(times[0], time):
        table = table.set_column(2, "seen", table["seen"].cast("string"))  # It has no TIME type.
    rows = ENGINES[dialect](query(requests(), tmp_path, dialect=dialect), table)
    assert [row["score"] for row in rows] == pytest.approx(requests().score(table), abs=1e-12)


@engines
def test_text_that_is_no_time_is_invalid(dialect, tmp_path):
    times = ["soon", "now", "2024-13-01", "2024-02-30", "25:00", "2024-01-10 03:61", "1:00:61"]
    table = pa.table({"size": [5] * len(times), "status": [200] * len(times), "seen": times})
    rows = ENGINES[dialect](query(requests(), tmp_path, dialect=dialect), table)
    assert [row["verdict"] for row in rows] == ["invalid"] * len(times)


@engines
@pytest.mark.parametrize("kind", ["float64", "float32"])
def test_floats_are_the_same_categories_as_in_the_library(dialect, kind, tmp_path):
    codes = np.array([1e7, 12345678, 1.5, 0.1, 0.00005, -3, 0, 2.0**40], kind)
    table = pa.table({"code": np.repeat(codes, 2 ** np.arange(len(codes)))})
    model = fifc.train(table, category="code", trees=10)
    table = pa.table({"code": np.append(codes, codes.dtype.type(-0.0))})
    if dialect == "sqlite" and kind == "float32":  # It has only doubles.
        table = table.cast(pa.schema({"code": pa.float64()}))
    rows = ENGINES[dialect](query(model, tmp_path, dialect=dialect), table)
    assert [row["score"] for row in rows] == pytest.approx(model.score(table), abs=1e-12)


@engines
def test_a_category_may_be_of_any_type(dialect, tmp_path):
    days = [date(2024, 1, 10)] * 5 + [date(2024, 1, 11)]
    model = fifc.train({"day": list(map(str, days))}, category="day", trees=5)
    table = pa.table({"day": list(map(str, days)) if dialect == "sqlite" else days})
    rows = ENGINES[dialect](query(model, tmp_path, dialect=dialect), table)
    assert [row["score"] for row in rows] == pytest.approx(model.score(table), abs=1e-12)


@engines
def test_a_tables_own_verdict_is_never_taken_for_fifcs(dialect, tmp_path):
    table = pa.table({"size": [1e30], "status": [200], "seen": [0], "verdict": ["normal"]})
    with pytest.raises(Exception, match=r"(?is)ambiguous.*verdict|verdict.*ambiguous"):
        ENGINES[dialect](query(requests(), tmp_path, dialect=dialect), table)


@settings(max_examples=300)
@given(st.floats(allow_nan=False) | st.decimals(-1000, 1000, places=5).map(float))
def test_sqlite_reads_every_number_exactly(value):
    assert sqlite3.connect(":memory:").execute(f"SELECT {number(value)}").fetchone() == (value,)


@pytest.mark.parametrize(
    ("size", "dialect"),
    [
        (size, dialect)
        for size in ("leaves", "trees", "columns", "categories")
        for dialect in ("duckdb", "sqlite", "postgres")
        if (size, dialect) != ("columns", "postgres")  # Its tables cannot hold such a row.
    ],
)
def test_large_models_fit_the_parsers(dialect, size, tmp_path):
    model, records = large(size)
    model.export("sql", tmp_path, dialect=dialect)
    scores, _ = zip(
        *sql_scorer(dialect, tmp_path, model._state.program.schema.inputs)(records), strict=True
    )
    np.testing.assert_allclose(scores, model.score(records), rtol=0, atol=1e-12)


def test_postgres_does_not_stop_to_compile_the_trees_of_a_modest_table(tmp_path):
    model = fifc.train({"x": np.random.default_rng(0).normal(size=500)})
    table = "CREATE TEMPORARY TABLE events AS SELECT RANDOM() AS x FROM GENERATE_SERIES(1, 100000)"
    plan = execute(f"{table}; ANALYZE events; EXPLAIN {query(model, tmp_path, dialect='postgres')}")
    assert float(re.search(r"cost=[\d.]+?\.\.([\d.]+)", plan)[1]) < 100_000  # jit_above_cost


@engines
def test_blanks_take_their_way_through_deep_and_shallow_trees(dialect, tmp_path):
    chance = np.random.default_rng(0)
    rows = chance.lognormal(0, 2, (300, 2))
    rows[chance.random(rows.shape) < 0.1] = np.nan
    model = fifc.train(rows, trees=10, depth=25)
    rows[::7, 0], rows[::11, 1] = np.inf, -np.inf
    table = pa.table(dict(zip(model.features, rows.T, strict=True)))
    found = ENGINES[dialect](query(model, tmp_path, dialect=dialect), table)
    assert [row["score"] for row in found] == pytest.approx(model.score(rows), abs=1e-12)


def test_postgres_meets_no_overflow_where_it_skips_its_checks(tmp_path):
    small, large = "(a - b) * (a - b) * (a - b)", "(a + b) / (a - b) / (a - b)"
    formulas = [f"p = {small} * (a - b)", f"q = {large} / (b - a)", f"r = {small} * {small} * a"]
    rows = np.random.default_rng(0).normal(size=(99, 2))
    model = fifc.train({"a": rows[:, 0], "b": rows[:, 1]}, derive=formulas, trees=10)
    edges = [0, 1.5, -1e25, 1e25, 1e-25, np.nextafter(1e-25, 1), 1e-100, 1e100, np.inf, np.nan]
    table = pa.table({"a": np.repeat(edges, len(edges)), "b": np.tile(edges, len(edges))})
    source = query(model, tmp_path, dialect="postgres")
    assert "BETWEEN 1e-25 AND 1e25" in source
    scores = [row["score"] for row in ENGINES["postgres"](source, table)]
    assert scores == pytest.approx(model.score(table), abs=1e-12)


def test_sqlite_takes_no_column_for_a_truth_value(tmp_path):
    model = fifc.train({"size": np.arange(50.0)}, trees=5)
    model.override(always="size != 7")
    table = pa.table({"size": ["7", "8", "lots"], "true": [0] * 3, "false": [1] * 3})
    rows = on_sqlite(query(model, tmp_path, dialect="sqlite"), table)
    assert [row["verdict"] for row in rows] == ["normal", "anomaly", "invalid"]


def test_a_feature_called_score_keeps_its_name(tmp_path):
    table = pa.table({"Score": [1.0, 2.0, 4.0]})
    rows = on_sqlite(query(fifc.train(table), tmp_path, dialect="sqlite"), table)
    assert list(rows[0]) == ["Score", "fifc_score", "fifc_verdict"]


def test_a_missing_column_or_table_is_an_error_that_names_it(tmp_path):
    table = pa.table({"size": [5], "seen": [0]})
    with pytest.raises(sqlite3.OperationalError, match=r"no such column.*status"):
        on_sqlite(query(requests(), tmp_path, dialect="sqlite"), table)
    with pytest.raises(sqlite3.OperationalError, match=r'no such table: main.a"; --'):
        on_sqlite(query(requests(), tmp_path, dialect="sqlite", table='main.a"; --'), table)


@pytest.mark.parametrize(
    ("names", "how", "message"),
    [
        (["a"], {"dialect": "oracle"}, "one of duckdb, sqlite, spark"),
        (["a"], {"table": ""}, "cannot name ''"),
        (["a", "A"], {}, "cannot tell apart"),
        (["${env:HOME}"], {"dialect": "spark"}, "cannot name"),
        (range(2_000), {"dialect": "sqlite"}, "2,000 columns, past the limit of 1,990 for SQLite"),
    ],
)
def test_refusals(names, how, message, tmp_path):
    model = fifc.train({f"n{name}": [1.5, 2.0, 4.0] for name in names}, trees=2)
    with pytest.raises(FifcError, match=message):
        model.export("sql", tmp_path, **how)


def test_the_example(here, capsys):
    example = runpy.run_path(ROOT / "examples" / "deploy_sql.py")
    alerts = fifc.train(example["traffic"]).is_anomaly(example["traffic"])
    hosts = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert sorted(hosts) == sorted(example["rows"][row][0] for row in np.flatnonzero(alerts))
    assert hosts

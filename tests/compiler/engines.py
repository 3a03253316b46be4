"""Run exported Java on a JVM, and exported SQL on each engine."""

import base64
import json
import sqlite3
import subprocess
from pathlib import Path

import pytest
from cluster import frame_of, spark
from support import needs

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def javac(folder, *sources):
    """Compile as the oldest Java in use would, in an ASCII locale. Gives the classes' folder."""
    needs("javac")
    flags = ["--release", "8", "-encoding", "ascii", "-Xlint:all,-options", "-Werror"]
    command = ["javac", *(f"-J{flag}" for flag in QUICK_START), *flags, "-d", folder / "classes"]
    done = subprocess.run([*command, *folder.glob("*.java"), *sources], capture_output=True)
    assert done.returncode == 0, done.stderr[:2000].decode()
    return folder / "classes"


def java(classes, main, stdin=""):
    command = ["java", *QUICK_START, "-cp", classes, main]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def java_scorer(folder):
    """A function from records to (score, alert), or to the message of what was thrown."""
    classes = javac(folder, Path(__file__).with_name("Rows.java"))

    def word(cell):
        return (
            ":" + base64.b64encode(cell.encode()).decode()
            if isinstance(cell, str)
            else json.dumps(cell)
        )

    def run(records):
        lines = [
            " ".join(word(each) for item in record.items() for each in item) for record in records
        ]
        answers = [line.split(" ", 1) for line in java(classes, "Rows", "\n".join(lines))]
        return [rest if score == "!" else (float(score), rest == "true") for score, rest in answers]

    return run


def on_sqlite(query, table, name="events"):
    """Each engine takes an Arrow table, and gives the query's rows as dicts."""
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    names = ['"{}"'.format(name.replace('"', '""')) for name in table.column_names]
    connection.execute(f"CREATE TABLE {name} ({', '.join(names)})")
    rows = zip(*table.to_pydict().values(), strict=True)
    connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(names))})", rows)
    return list(map(dict, connection.execute(query)))


def on_duckdb(query, table, name="events"):
    connection = pytest.importorskip("duckdb").connect()
    connection.execute("SET TimeZone = 'Asia/Tokyo'")
    connection.from_arrow(table).create(name)
    return connection.sql(query).to_arrow_table().to_pylist()


def on_spark(query, table, name="events"):
    frame_of(table).createOrReplaceTempView(name)
    return spark().sql(query).toArrow().to_pylist()


ENGINES = {"duckdb": on_duckdb, "sqlite": on_sqlite, "spark": on_spark}


def sql_scorer(dialect, folder, columns):
    arrow, query = pytest.importorskip("pyarrow"), (folder / "scorer.sql").read_text("utf-8")
    types = {"category": arrow.string(), "number": arrow.float64(), "time": arrow.float64()}
    schema = arrow.schema({column.name: types[column.kind] for column in columns})

    def run(records):
        rows = ENGINES[dialect](query, arrow.Table.from_pylist(records, schema))
        return [(row["score"], row["verdict"] == "anomaly") for row in rows]

    return run

"""Run exported Java, Go and JavaScript on their toolchains, and exported SQL on each engine."""

import base64
import json
import shutil
import sqlite3
import subprocess
from functools import cache
from pathlib import Path

import pytest
from cluster import frame_of, spark
from compiler.postgres import on_postgres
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


def java(classes, main, stdin="", how=()):
    command = ["java", *QUICK_START, "-cp", classes, main, *how]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@cache
def java_rows(folder):
    return javac(folder, Path(__file__).with_name("Rows.java"))


def java_scorer(folder, *how):
    """A function from records to (score, alert), or to the message of what was thrown."""
    classes = java_rows(folder)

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
        answers = [line.split(" ", 1) for line in java(classes, "Rows", "\n".join(lines), how)]
        return [rest if score == "!" else (float(score), rest == "true") for score, rest in answers]

    return run


def output(*command, stdin=None, cwd=None):
    needs(command[0])
    done = subprocess.run(command, input=stdin, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3_000]
    return done.stdout


def by_json(*command):
    """Records go to a program as JSON, with each number as its text in a list."""

    def run(records):
        spelled = [
            {
                name: [json.dumps(cell)] if type(cell) is float else cell
                for name, cell in row.items()
            }
            for row in records
        ]
        answers = json.loads(output(*command, stdin=json.dumps(spelled)))
        return [each if isinstance(each, str) else tuple(each) for each in answers]

    return run


def go_build(folder, main):
    """Build a program from the file `main` beside this one and the package in `folder`."""
    module = folder / "module"
    (module / "scorer").mkdir(parents=True)
    shutil.copy(folder / "scorer.go", module / "scorer")
    shutil.copy(Path(__file__).with_name(main), module)
    (module / "go.mod").write_text("module example\n\ngo 1.18\n")
    output("go", "build", "-o", "main", cwd=module)
    return str(module / "main")


def javascript_scorer(folder):
    return by_json("node", Path(__file__).with_name("rows.mjs"), folder / "scorer.mjs")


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


ENGINES = {"duckdb": on_duckdb, "sqlite": on_sqlite, "spark": on_spark, "postgres": on_postgres}


def sql_scorer(dialect, folder, columns):
    arrow, query = pytest.importorskip("pyarrow"), (folder / "scorer.sql").read_text("utf-8")
    types = {"category": arrow.string(), "number": arrow.float64(), "time": arrow.float64()}
    schema = arrow.schema({column.name: types[column.kind] for column in columns})

    def run(records):
        # An engine need not give rows back in the order in which they were inserted.
        order = arrow.array(range(len(records)), arrow.float64())
        table = arrow.Table.from_pylist(records, schema).append_column("row_order", order)
        rows = sorted(ENGINES[dialect](query, table), key=lambda row: row["row_order"])
        return [(row["score"], row["verdict"] == "anomaly") for row in rows]

    return run

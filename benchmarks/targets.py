"""The Java, Go, JavaScript and SQL scorers on one thread, beside scikit-learn on the same rows.

A query's time is split in two: what it costs on one row, which is parsing and planning, and what
each further row adds.
"""

import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb
import harness
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import fifc

ROWS, JAVA_ROWS = 100_000, 20_000


def time_sklearn(frame: pd.DataFrame) -> str:
    texts = (OrdinalEncoder(), make_column_selector(dtype_exclude="number"))
    encoder = make_column_transformer(texts, remainder="passthrough")
    peer = make_pipeline(encoder, IsolationForest(random_state=0)).fit(frame)
    best = harness.best_seconds({"": lambda: peer.score_samples(frame)}, runs=3)[""]
    return f"{best / len(frame) * 1e6:.2f}"


def time_java(model: fifc.Model, frame: pd.DataFrame, folder: Path) -> list[str]:
    (source,) = model.export("java", folder).files
    timing = Path(__file__).with_name("Timing.java")
    subprocess.run(["javac", "-d", folder, source, timing], check=True)
    rows = frame[model.features][:JAVA_ROWS].to_csv(sep="\t", header=False, index=False)
    printed = subprocess.check_output(["java", "-cp", folder, "Timing"], input=rows, text=True)
    return [f"{float(nanoseconds) / 1e3:.2f}" for nanoseconds in printed.split()]


def time_go_and_javascript(model: fifc.Model, frame: pd.DataFrame, folder: Path) -> list[str]:
    model.export("go", folder / "scorer")
    (module,) = model.export("javascript", folder).files
    shutil.copy(Path(__file__).with_name("timing.go"), folder)
    (folder / "go.mod").write_text("module example\n\ngo 1.18\n")
    rows = frame[model.features][:JAVA_ROWS].to_json(orient="records", double_precision=15)
    commands = ["go", "run", "."], ["node", Path(__file__).with_name("timing.mjs"), module]
    printed = (
        subprocess.check_output(each, input=rows, cwd=folder, text=True) for each in commands
    )
    return [f"{float(nanoseconds) / 1e3:.1f}" for nanoseconds in printed]


def time_sql(model: fifc.Model, dialect: str, execute: Callable, folder: Path) -> str:
    execute("CREATE TABLE one AS SELECT * FROM events LIMIT 1")
    calls = {}
    for table in ("one", "events"):
        (path,) = model.export("sql", folder, dialect=dialect, table=table).files
        query = f"SELECT SUM(score) FROM ({path.read_text('utf-8')})"
        calls[table] = lambda query=query: execute(query).fetchall()
    best = harness.best_seconds(calls, runs=2)
    return f"{(best['events'] - best['one']) / ROWS * 1e6:.1f} + {best['one']:.2f} s"


def measure(frame: pd.DataFrame, folder: Path) -> list[str]:
    model, frame = fifc.train(frame), frame.sample(ROWS, replace=True, random_state=0)
    duck, lite = (
        duckdb.connect(config={"threads": 1}),
        sqlite3.connect(":memory:", cached_statements=0),
    )
    duck.from_df(frame).create("events")
    frame.to_sql("events", lite, index=False)
    return [
        time_sklearn(frame),
        *time_java(model, frame, folder),
        *time_go_and_javascript(model, frame, folder),
        time_sql(model, "duckdb", duck.execute, folder),
        time_sql(model, "sqlite", lite.execute, folder),
    ]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(sets=["shuttle", "cardio", "mnist"])
    parser.add_argument("--quick", action="store_true", help="leave out nslkdd")
    options, table = parser.parse_args(), []
    sets = harness.load_sets(options)
    frames = {name: pd.DataFrame(matrix).add_prefix("c") for name, (matrix, _) in sets.items()}
    if not options.quick:
        with_text = pd.read_csv(options.data / "tables" / "nslkdd.csv")
        frames["nslkdd"] = with_text.drop(columns=["class", "attack"])
    for name, frame in frames.items():
        harness.progress(name)
        with tempfile.TemporaryDirectory() as folder:
            table.append([f"{name} ({frame.shape[1]})", *measure(frame, Path(folder))])
    header = [
        "scikit-learn, batch",
        "Java, array",
        "Java, map",
        "Java, batch",
        "Go",
        "Node",
        "DuckDB",
        "SQLite",
    ]
    title = "Other targets, microseconds a row (+ a query's fixed cost)"
    harness.print_table(title, ["Set (columns)", *header], table)


if __name__ == "__main__":
    main()

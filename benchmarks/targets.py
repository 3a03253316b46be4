"""The Java, Go, JavaScript and SQL scorers on one thread, beside scikit-learn on the same rows.

A query's time is split in two: what it costs on one row, which is parsing and planning, and what
each further row adds. PostgreSQL runs on the server that the tests start.
"""

import argparse
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import duckdb
import harness
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import fifc

sys.path.append(str(Path(__file__).parents[1] / "tests" / "compiler"))
import postgres

ROWS, CALLED_ROWS = 100_000, 20_000
JAVA_CALLS = ("array", "map", "batch")
ONE_WORKER = "SET max_parallel_workers_per_gather = 0;"


def time_sklearn(frame: pd.DataFrame) -> float:
    """Microseconds a row. Only a table with text goes through an encoder."""
    texts = (OrdinalEncoder(), make_column_selector(dtype_exclude="number"))
    encoder = make_column_transformer(texts, remainder="passthrough")
    peer, rows = make_pipeline(encoder, IsolationForest(random_state=0)), frame
    if frame.select_dtypes(exclude="number").empty:
        peer, rows = peer[-1], np.ascontiguousarray(frame, np.float32)
    peer.fit(rows)
    return harness.best_seconds({"": lambda: peer.score_samples(rows)}, 3)[""] / len(rows) * 1e6


def run(command: list, rows: str, folder: Path) -> list[float]:
    """Microseconds, from a program that prints nanoseconds."""
    printed = subprocess.check_output(command, input=rows, cwd=folder, text=True)
    return [float(nanoseconds) / 1e3 for nanoseconds in printed.split()]


def time_java(
    model: fifc.Model, frame: pd.DataFrame, folder: Path, calls: Sequence[str] = JAVA_CALLS
) -> list[float]:
    (source,) = model.export("java", folder).files
    timing = Path(__file__).with_name("Timing.java")
    subprocess.run(["javac", "-d", folder, source, timing], check=True)
    rows = frame[model.features].to_csv(sep="\t", header=False, index=False)
    return run(["java", "-cp", folder, "Timing", *calls], rows, folder)


def time_go_and_javascript(model: fifc.Model, frame: pd.DataFrame, folder: Path) -> list[float]:
    model.export("go", folder / "scorer")
    (module,) = model.export("javascript", folder).files
    shutil.copy(Path(__file__).with_name("timing.go"), folder)
    (folder / "go.mod").write_text("module example\n\ngo 1.18\n")
    rows = frame[model.features][:CALLED_ROWS].to_json(orient="values", double_precision=15)
    node = ["node", Path(__file__).with_name("timing.mjs"), module]
    return run(["go", "run", "."], rows, folder) + run(node, rows, folder)


def time_sql(model: fifc.Model, dialect: str, execute: Callable, folder: Path) -> str:
    execute("CREATE TABLE one AS SELECT * FROM events LIMIT 1; ANALYZE")
    calls = {}
    for table in ("one", "events"):
        (path,) = model.export("sql", folder, dialect=dialect, table=table).files
        query = f"SELECT SUM(score) FROM ({path.read_text('utf-8')}) AS scored"
        calls[table] = partial(execute, query)
    best = harness.best_seconds(calls, runs=2)
    return f"{(best['events'] - best['one']) / ROWS * 1e6:.1f} + {best['one']:.2f} s"


def time_engines(model: fifc.Model, frame: pd.DataFrame, folder: Path) -> list[str]:
    duck, lite = duckdb.connect(config={"threads": 1}), sqlite3.connect(":memory:")
    duck.from_df(frame).create("events")
    frame.to_sql("events", lite, index=False)
    numbers = frame.select_dtypes("number")
    columns = ", ".join(f'"{name}" {"float8" if name in numbers else "text"}' for name in frame)
    postgres.execute(
        f"DROP TABLE IF EXISTS one, events; CREATE TABLE events ({columns});\n"
        f"COPY events FROM STDIN (FORMAT csv);\n{frame.to_csv(header=False, index=False)}\\.\n"
    )
    engines = {
        "duckdb": lambda script: duck.execute(script).fetchall(),
        "sqlite": lite.executescript,
        "postgres": lambda script: postgres.execute(ONE_WORKER + script),
    }
    return [time_sql(model, dialect, execute, folder) for dialect, execute in engines.items()]


def cases(options: argparse.Namespace) -> Iterator[tuple[str, fifc.Model, pd.DataFrame, Path]]:
    """Each set's title, its default model, rows drawn from it, and an empty folder."""
    sets = harness.load_sets(options)
    frames = {name: pd.DataFrame(matrix).add_prefix("c") for name, (matrix, _) in sets.items()}
    if not options.quick and not options.java_batch:
        with_text = pd.read_csv(options.data / "tables" / "nslkdd.csv")
        frames["nslkdd"] = with_text.drop(columns=["class", "attack"])
    for name, frame in frames.items():
        harness.progress(name)
        rows = frame.sample(ROWS, replace=True, random_state=0)
        with tempfile.TemporaryDirectory() as folder:
            yield f"{name} ({frame.shape[1]})", fifc.train(frame), rows, Path(folder)


def print_java_batch(options: argparse.Namespace) -> None:
    times = {
        title: (time_sklearn(rows), *time_java(model, rows, folder, ["batch"]))
        for title, model, rows, folder in cases(options)
    }
    means = map(statistics.geometric_mean, zip(*times.values(), strict=True))
    table = [
        [title, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}x"]
        for title, (theirs, ours) in [*times.items(), ("Geometric mean", means)]
    ]
    header = ["Set (columns)", "scikit-learn", "Java", "Ratio"]
    harness.print_table("Java in batch, microseconds a row", header, table)


def print_all_targets(options: argparse.Namespace) -> None:
    options.sets, table = options.sets or ["shuttle", "cardio", "mnist"], []
    for title, *case in cases(options):
        times = [time_sklearn(case[1]), *time_java(*case), *time_go_and_javascript(*case)]
        table.append([title, *(f"{each:.2f}" for each in times), *time_engines(*case)])
    header = ["scikit-learn, batch", *(f"Java, {call}" for call in JAVA_CALLS)]
    header += ["Go, values", "Go, map", "Node, array", "Node, object"]
    title = "Other targets, microseconds a row (+ a query's fixed cost)"
    harness.print_table(title, ["Set (columns)", *header, "DuckDB", "SQLite", "PostgreSQL"], table)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out nslkdd")
    parser.add_argument("--java-batch", action="store_true", help="only that, on every set")
    options = parser.parse_args()
    (print_java_batch if options.java_batch else print_all_targets)(options)


if __name__ == "__main__":
    main()

"""A whole Spark job: fifc.spark.score beside a pandas UDF around scikit-learn's IsolationForest.

The job reads Parquet, scores every row, and writes each row's id and score as Parquet. fifc's
first job includes compiling the scorer on the driver; later jobs with that model do not.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql
from sklearn.ensemble import IsolationForest

import fifc.spark

FILES = 8


def start_spark() -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def with_sklearn(forest: IsolationForest, frame):
    shared = frame.sparkSession.sparkContext.broadcast(forest)

    @sql.pandas_udf("double")
    def score(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        for columns in batches:
            yield pd.Series(-shared.value.score_samples(np.column_stack(columns)))

    return frame.withColumn("score", score(*frame.columns[1:]))


def measure(spark: SparkSession, matrix: np.ndarray, rows: int, folder: Path) -> list[str]:
    names = [f"x{index}" for index in range(matrix.shape[1])]
    part = pd.DataFrame(harness.draw(matrix, rows // FILES), columns=names)
    (folder / "in").mkdir()
    for index in range(FILES):
        part.index = pd.Index(np.arange(len(part)) + index * len(part), name="id")
        part.reset_index().to_parquet(folder / "in" / f"{index}.parquet")
    model, forest = fifc.train(matrix), IsolationForest(random_state=0).fit(matrix)

    def job(add_score) -> None:
        scored = add_score(spark.read.parquet(str(folder / "in")))
        scored.select("id", "score").write.parquet(str(folder / "out"), mode="overwrite")

    jobs = {
        "no scorer": partial(job, lambda frame: frame.withColumn("score", sql.greatest(*names))),
        "sklearn": partial(job, partial(with_sklearn, forest)),
        "fifc": partial(job, partial(fifc.spark.score, model)),
    }
    jobs["sklearn"]()  # warms the JVM and the Python workers
    first = harness.seconds(jobs["fifc"])
    best = harness.best_seconds(jobs, runs=2)
    ratios = [f"{best['sklearn'] / each:.1f}x" for each in (best["fifc"], first)]
    return [*(f"{each:.1f}" for each in (*best.values(), first)), *ratios]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.set_defaults(sets=["shuttle", "cardio"])
    options, spark, table = parser.parse_args(), start_spark(), []
    for name, (matrix, _) in harness.load_sets(options).items():
        harness.progress(name)
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(spark, matrix, options.rows, Path(folder))
        table.append([f"{name} ({matrix.shape[1]})", *figures])
    header = ["No scorer", "pandas UDF", "fifc", "fifc, first job", "Ratio", "First job"]
    title = f"Spark, {options.rows:,} rows on two cores, seconds"
    harness.print_table(title, ["Set (columns)", *header], table)


if __name__ == "__main__":
    main()

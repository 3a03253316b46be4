"""Train on a Spark DataFrame without collecting it, and score one on the executors."""

import hashlib
import importlib.machinery
import importlib.util
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from types import ModuleType
from typing import Any

from fifc import limits
from fifc.compiler import formulas
from fifc.compiler.listing import templates
from fifc.compiler.sql_numbers import number
from fifc.compiler.targets.sql import DIALECTS, result_prefix
from fifc.errors import FifcError, require
from fifc.model.api import Model, editor_of
from fifc.model.editor import Editor
from fifc.model.training import train_with
from fifc.options import Options
from fifc.table.infer.profile import Profile, profile, rows_to_sample
from fifc.table.infer.statistics import categories
from fifc.table.parse.cells import spell
from fifc.table.parse.values import NUMBER_BLANKS
from fifc.table.schema import Column, Schema, normalise
from fifc.table.source import Table, open_table
from fifc.table.verdicts import read_verdicts

try:
    import pyarrow as pa
    from pyspark.sql import DataFrame
    from pyspark.sql import functions as sql
    from pyspark.sql.pandas.functions import arrow_udf
except ImportError as error:
    raise FifcError("fifc.spark needs PySpark; install fifc with its extra [spark]") from error

_SPARK = DIALECTS["spark"]
_MOST_LABEL_VALUES = 1_000
_built: dict[str, tuple[str, bytes]] = {}


def train(frame: DataFrame, labels: str | None = None, **options: Any) -> Model:
    """As `fifc.train`. Only a sample, column summaries and labelled rows come to the driver."""
    require(isinstance(labels, str | None), "with Spark, labels must be the name of a column")
    frame = frame.toDF(*_head(frame).names)

    def profile_frame(_: Table, options: Options, __: Any, ___: Any, least: int) -> Profile:
        return _profile(frame, options, least)

    return Model(Editor(*train_with(_head(frame), labels, options, read=profile_frame)))


def score(model: Model, frame: DataFrame, scorer: str | ModuleType = "cython") -> DataFrame:
    """`frame` plus `score` and `verdict`. A row with text for a number is "invalid", with no score.

    The scorer travels with the tasks. It is built here, once a model, unless `scorer` is a module
    that was exported earlier. If the executors' system is not the driver's, "python" runs anywhere.
    """
    function = _shipped(*_scorer_file(model, scorer))
    cells = _Cells(frame, editor_of(model).state.program.schema.inputs)
    on_executors = arrow_udf(function, "double")  # type: ignore[call-overload]
    scores = on_executors(*map(sql.expr, cells.values.values()))
    if cells.strays:
        scores = sql.when(sql.coalesce(*map(sql.expr, cells.strays.values())).isNull(), scores)
    prefix = result_prefix(frame.columns)
    scored = sql.col(f"{prefix}score")
    verdict = sql.when(scored > model.threshold, "anomaly").when(scored.isNotNull(), "normal")
    frame = frame.withColumn(f"{prefix}score", scores)
    return frame.withColumn(f"{prefix}verdict", verdict.otherwise("invalid"))


def _scorer_file(model: Model, scorer: str | ModuleType) -> tuple[str, bytes]:
    """The file's name and content."""
    model_id = editor_of(model).state.origin.model_id
    if isinstance(scorer, ModuleType):
        require(
            getattr(scorer, "MODEL_ID", None) == model_id,
            f"the module {scorer.__name__} is not a scorer of this model; export the model again",
        )
        return Path(str(scorer.__file__)).name, Path(str(scorer.__file__)).read_bytes()
    require(scorer in ("cython", "python"), 'scorer must be "cython", "python" or a module')
    name = f"fifc_{scorer}_{model_id}"
    if name not in _built:
        with tempfile.TemporaryDirectory() as folder:
            model.export(scorer, folder, name, include_rows=True)
            spec: Any = importlib.machinery.PathFinder.find_spec(name, [folder])
            _built[name] = Path(spec.origin).name, Path(spec.origin).read_bytes()
    return _built[name]


def _shipped(file: str, content: bytes) -> Callable[..., Any]:
    """A function that holds the scorer's file. It is sent by value, so it must not mention fifc."""
    name, key = file.partition(".")[0], f"fifc_{hashlib.sha256(content).hexdigest()}"

    def load() -> Any:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Path(folder, file).write_bytes(content)
            spec: Any = importlib.util.spec_from_file_location(name, Path(folder, file))
            try:
                scorer = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(scorer)
            except (ImportError, AttributeError) as error:
                raise ImportError(
                    f'this executor cannot load {file}; use scorer="python"'
                ) from error
        return sys.modules.setdefault(key, scorer)

    def score_batches(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        scorer = sys.modules.get(key) or load()
        for batch in batches:
            columns = batch if isinstance(batch, tuple) else (batch,)
            scores = scorer.score_batch(dict(zip(scorer.FEATURES, columns, strict=True)))
            yield pa.Array.from_buffers(pa.float64(), len(scores), [None, pa.py_buffer(scores)])

    return score_batches


class _Cells:
    """SQL for each column's typed `values`, and for its `strays`: cells that should be numbers."""

    def __init__(self, frame: DataFrame, columns: Sequence[Column]) -> None:
        read: Any = templates().get_template("sql/spark.sql.j2").module
        head, self.values, self.strays = _head(frame), dict[str, str](), dict[str, str]()
        types = dict(zip(head.names, frame.dtypes, strict=True))
        for column in columns:
            name, kind = types[head.find(column.name)]
            cell = _SPARK.quote(name)
            if column.kind in ("category", "text"):
                value = cell if kind in ("double", "float") else read.as_text(cell)
            else:
                is_time = column.kind == "time" and kind not in ("bigint", "double", "int")
                value = read.as_time(cell) if is_time else read.as_number(cell)
                if kind == "string":
                    blanks = ", ".join(
                        map(_SPARK.string, sorted({*NUMBER_BLANKS, *column.blank_words}))
                    )
                    is_stray = f"{value} IS NULL AND LOWER(TRIM({cell})) NOT IN ({blanks})"
                    self.strays[column.name] = f"IF({is_stray}, {cell}, NULL)"
            self.values[column.name] = value


def _head(frame: DataFrame) -> Table:
    """The frame's names, as a table with no rows."""
    return Table(tuple(frame.columns), lambda: ())


def _collect(frame: DataFrame, options: Options) -> Table:
    return open_table(frame.toArrow(), options.reading)


def _profile(frame: DataFrame, options: Options, least_rows: int) -> Profile:
    """The sample settles how to read each column, and Spark counts over all the rows."""
    rows, wanted = frame.count(), rows_to_sample(len(frame.columns), options, least_rows)
    sample = _collect(frame.sample(min(wanted / max(rows, 1), 1.0), options.seed), options)
    label = (options.label,) if options.label else ()
    unlabelled = replace(options, label=None, anomaly=(), ignore=options.ignore + label)
    found = profile(sample, unlabelled, sample_rows=least_rows)
    schema, data_hash = _summarised(frame, found.schema, rows)
    found = replace(found, schema=schema, data_hash=data_hash)
    if not options.label:
        return found
    name = sample.find(options.label)
    found = replace(found, left_out=found.left_out | {name: "the label"})
    some, total = _labelled_rows(frame, sql.col(_SPARK.quote(name)).cast("string"), options)
    if not total:
        return found
    ignoring = replace(options, ignore=tuple(found.left_out))
    taught = profile(_collect(some, options), ignoring, earlier=schema)
    note = f"Learning from {len(taught.labelled):,} of the {total:,} labels, drawn evenly by class."
    notes = found.notes + [note] * (len(taught.labelled) < total)
    return replace(found, labelled=taught.labelled, anomalous=taught.anomalous, notes=notes)


def _labelled_rows(frame: DataFrame, label: Any, options: Options) -> tuple[DataFrame, int]:
    """About as many rows of each class as training can use, and how many have a label at all."""
    counts = frame.groupBy(label).count().limit(_MOST_LABEL_VALUES + 1).collect()
    require(len(counts) <= _MOST_LABEL_VALUES, f"{options.label!r} has too many values for a label")
    verdicts = read_verdicts([value for value, _ in counts], options.anomaly)
    shares, total = dict[str, float](), 0
    for verdict in (0, 1):
        values = {row[0]: row[1] for row in compress(counts, verdicts == verdict)}
        total += (rows := sum(values.values()))
        shares |= dict.fromkeys(values, min(limits.COLUMN_LABELS / max(rows, 1), 1.0))
    return frame.sampleBy(label, shares, options.seed), total


def _summarised(frame: DataFrame, schema: Schema, rows: int) -> tuple[Schema, str]:
    """The schema with the blanks, ranges and categories of all rows, and a hash of those."""
    cells, everything = _Cells(frame, schema.inputs), (*schema.columns, *schema.operands)
    numbers: dict[str, str] = {}
    for column in sorted(everything, key=lambda column: column.formula is not None):
        if column.formula:
            numbers[column.name] = formulas.render(column.formula, "sql", numbers.__getitem__)
        elif column.kind in ("number", "time"):
            numbers[column.name] = f"NANVL({cells.values[column.name]}, NULL)"
            for blank in column.blank_numbers:
                numbers[column.name] = f"NULLIF({numbers[column.name]}, {number(blank)})"
    summaries = [
        f"STRUCT(COUNT({value}), MIN({finite}), MAX({finite}), MIN({stray}))"
        for name, value in numbers.items()
        for finite in [f"IF(ABS({value}) < 1e308 * 10, {value}, NULL)"]
        for stray in [cells.strays.get(name, "NULL")]
    ]
    checksum = f"SUM(CAST(XXHASH64({', '.join(cells.values.values())}) AS DECIMAL(38)))"
    ((*figures, digest),) = frame.selectExpr(*summaries, checksum).collect()
    changes = _count_categories(frame, schema, cells)
    for name, (filled, least, greatest, stray) in zip(numbers, figures, strict=True):
        require(stray is None, f"{stray!r} in column {name!r} is not a number; cast or clean it")
        changes[name] = {
            "blanks": rows - filled,
            "least": least or 0.0,
            "greatest": greatest or 0.0,
        }
    columns = tuple(replace(column, **changes.get(column.name, {})) for column in everything)
    width = len(schema.columns)
    data_hash = hashlib.sha256(f"{list(cells.values)} {digest}".encode()).hexdigest()
    return Schema(columns[:width], columns[width:], rows), data_hash


def _count_categories(frame: DataFrame, schema: Schema, cells: _Cells) -> dict[str, dict[str, Any]]:
    columns = [column for column in schema.inputs if column.kind == "category"]
    if not columns:
        return {}
    values = [sql.expr(cells.values[column.name]) for column in columns]
    typed = frame.select(values).toDF(*map(str, range(len(values))))
    grouped = typed.groupingSets([[name] for name in typed.columns], *typed.columns)
    counted = grouped.agg(sql.count("*"), *map(sql.grouping, typed.columns))
    found = counted.limit(limits.CATEGORIES + 1).collect()
    require(
        len(found) <= limits.CATEGORIES,
        f"the frame is past the limit of {limits.CATEGORIES:,} categories; ignore a column of them",
    )
    counts = [Counter[str]() for _ in columns]
    for row in found:
        index = row[len(columns) + 1 :].index(0)
        counts[index][spell(row[index]) or ""] += row[len(columns)]
    changes = {}
    for column, seen in zip(columns, counts, strict=True):
        blanks = [text for text in seen if normalise(text) in ("", *column.blank_words)]
        changes[column.name] = {"blanks": sum(map(seen.pop, blanks))}
        # The sample's spellings lead, so that nothing hangs on the order in which tasks finish.
        order = {text: seen[text] for text in (*column.categories, *sorted(seen))}
        changes[column.name] |= categories(Counter(order))
    return changes

"""Train on a sample of a DataFrame, with statistics and labels from all of its rows."""

import warnings
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from fifc import limits
from fifc.errors import FifcWarning, require
from fifc.events.recipe import Recipe
from fifc.events.sample import SAMPLE_EVENTS
from fifc.events.windows import LabelColumn
from fifc.model.api import Model
from fifc.model.editor import Editor
from fifc.model.training import open_training, train_with
from fifc.options import Options
from fifc.spark.cells import SPARK, head_of, plain_cells
from fifc.spark.events import INVALID, rows_of
from fifc.spark.summaries import summarise
from fifc.table.infer.profile import Profile, profile, rows_to_sample
from fifc.table.source import Table, open_table
from fifc.table.verdicts import read_verdicts

_MOST_LABEL_VALUES = 1_000


def train(frame: DataFrame, labels: str | None = None, **options: Any) -> Model:
    """As `fifc.train`. Only a sample, column summaries and labelled rows come to the driver."""
    require(isinstance(labels, str | None), "with Spark, labels must be the name of a column")
    frame = frame.toDF(*head_of(frame.columns).names)
    cells = plain_cells(frame)
    frame = frame.selectExpr(*(cell for cell, _ in cells.values())).toDF(*cells)
    given = options | ({"label": labels} if labels else {})
    first = cache(lambda: list(open_table(frame.limit(SAMPLE_EVENTS).toArrow()).read()))
    rows = open_training(Table(tuple(cells), first), given, None)
    judged = frame
    if rows.recipe:
        labelling = {name: given[name] for name in given.keys() & {"label", "anomaly"}}
        judged = _valid_rows(frame, rows.recipe, Options().updated(labelling))
        rows = replace(rows, table=head_of(judged.columns))

    def profile_frame(head: Table, options: Options, _: Any, __: Any, least: int) -> Profile:
        return _profile(judged, head, options, least)

    return Model(Editor(*train_with(rows, labels, options, read=profile_frame)))


def _valid_rows(frame: DataFrame, recipe: Recipe, options: Options) -> DataFrame:
    """A summed-up row is an anomaly if any of its events is one."""
    label = {}
    if recipe.windows and options.label:
        name = head_of(frame.columns).find(options.label)
        cell = f"STRING({SPARK.quote(name)})"
        values = [value for value, _ in _label_counts(frame, sql.expr(cell), options)]
        verdicts, cases = read_verdicts(values, options.anomaly), []
        for verdict, word in reversed(LabelColumn(name, options.anomaly).words.items()):
            own = ["NULL", *map(SPARK.string, compress(values, verdicts == verdict))]
            cases.append(f"WHEN ANY({cell} IN ({', '.join(own)})) THEN {SPARK.string(word)}")
        label[name] = f"CASE {' '.join(cases)} END"
    rows = rows_of(frame, recipe, label)
    if rows.filter(INVALID).take(1):
        warnings.warn("Left out the events that cannot be read.", FifcWarning, stacklevel=3)
    return rows.filter(f"NOT {INVALID}").drop(INVALID)


def _label_counts(frame: DataFrame, label: Any, options: Options) -> list[Any]:
    counts = frame.groupBy(label).count().limit(_MOST_LABEL_VALUES + 1).collect()
    require(len(counts) <= _MOST_LABEL_VALUES, f"{options.label!r} has too many values for a label")
    return counts


def _collect(frame: DataFrame, head: Table) -> Table:
    return replace(open_table(frame.toArrow(), head.reading), context=head.context)


def _profile(frame: DataFrame, head: Table, options: Options, least_rows: int) -> Profile:
    """The sample settles how to read each column, and Spark counts over all the rows."""
    head = replace(head, reading=options.reading)
    rows, wanted = frame.count(), rows_to_sample(len(frame.columns), options, least_rows)
    sample = _collect(frame.sample(min(wanted / max(rows, 1), 1.0), options.seed), head)
    label = (options.label,) if options.label else ()
    unlabelled = replace(options, label=None, anomaly=(), ignore=options.ignore + label)
    found = profile(sample, unlabelled, sample_rows=least_rows)
    schema, data_hash = summarise(frame, found.schema, rows)
    found = replace(found, schema=schema, data_hash=data_hash)
    if not options.label:
        return found
    name = sample.find(options.label)
    found = replace(found, left_out=found.left_out | {name: "the label"})
    some, total = _labelled_rows(frame, sql.col(SPARK.quote(name)).cast("string"), options)
    if not total:
        return found
    ignoring = replace(options, ignore=tuple(found.left_out))
    taught = profile(_collect(some, head), ignoring, earlier=schema)
    note = f"Learning from {len(taught.labelled):,} of the {total:,} labels, drawn evenly by class."
    notes = [*found.notes, note] if len(taught.labelled) < total else found.notes
    return replace(found, labelled=taught.labelled, anomalous=taught.anomalous, notes=notes)


def _labelled_rows(frame: DataFrame, label: Any, options: Options) -> tuple[DataFrame, int]:
    """About as many rows of each class as training can use, and how many have a label at all."""
    counts = _label_counts(frame, label, options)
    verdicts = read_verdicts([value for value, _ in counts], options.anomaly)
    shares, total = dict[str, float](), 0
    for verdict in (0, 1):
        values = {row[0]: row[1] for row in compress(counts, verdicts == verdict)}
        total += (rows := sum(values.values()))
        shares |= dict.fromkeys(values, min(limits.COLUMN_LABELS / max(rows, 1), 1.0))
    return frame.sampleBy(label, shares, options.seed), total

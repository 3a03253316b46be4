"""The alert rate that fresh rows from the training data's own source would get.

A detector finds its training rows more ordinary than fresh ones: by far when rows are few, and
columns or categories many. It also knows its labelled anomalies better than any others.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from fifc.errors import require
from fifc.labels.identity import fingerprints
from fifc.model.state import State
from fifc.model.trainer import Trainer
from fifc.table.column import Column
from fifc.table.infer.statistics import Summary
from fifc.table.rows import Rows

FOLDS = 4


def alerts_when_held_out(model: State) -> int:
    """How many sample rows are alerts to a model of the other rows with the same cut-off rule."""
    require(len(model.training.sample) >= FOLDS, "there are too few rows to hold some out")
    training, labels, alerts = model.training, model.labels, 0
    schema, sample = training.schema, training.sample
    keys = fingerprints(sample, schema.kept_inputs)
    label_keys = fingerprints(labels.rows, schema.kept_inputs)
    for fold in range(FOLDS):
        is_held = np.arange(len(sample)) % FOLDS == fold
        held = sample.take(is_held)
        columns = tuple(_without(column, held) for column in schema.without_checks.columns)
        rest = replace(
            training,
            schema=replace(schema, columns=columns),
            sample=sample.take(~is_held),
            guards=None,
        )
        known = labels.take(~np.isin(label_keys, np.setdiff1d(keys[is_held], keys[~is_held])))
        program = Trainer(rest).teach(known, model.rule).program
        alerts += int((program.score_rows(held) > program.threshold).sum())
    return alerts


def _without(column: Column, held: Rows) -> Column:
    """The column as if training had not counted the categories of `held`."""
    if column.kind != "category":
        return column
    name_at = dict(zip(column.codes, column.categories, strict=False))
    counts = Counter(dict(zip(column.categories, column.counts, strict=True)))
    counts.subtract(name_at[code] for code in column.encode(held).tolist() if code in name_at)
    return Summary(column.blanks, counts=+counts).describe(column) if +counts else column

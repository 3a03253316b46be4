"""Passes over a whole table that keep one score a row, and then look again at a few rows."""

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.labels import snapshot
from fifc.program import Program
from fifc.table.rows import Rows, stack
from fifc.table.source import Table


def score_table(table: Table, program: Program) -> Floats:
    """(rows,), with NaN for a row that has a cell which cannot be read."""
    parts = [np.empty(0)]
    for batch in table.batches():
        rows, problems = batch.typed(program.schema.inputs)
        parts.append(program.score_rows(rows))
        parts[-1][list(problems)] = np.nan
    return np.concatenate(parts)


def oddest(scores: Floats, count: int) -> Ints:
    """The positions of the highest scores, highest first, and earlier rows first among equals."""
    valid = scores[~np.isnan(scores)]
    least = np.partition(valid, -count)[-count] if len(valid) > count else -np.inf
    high = np.flatnonzero(scores >= least)
    return high[np.argsort(-scores[high], kind="stable")[:count]]


def fetch(table: Table, program: Program, positions: Ints) -> Rows:
    """Those rows, in that order: the program's inputs, and the other cells as text."""
    in_order, back = np.unique(positions, return_inverse=True)
    parts = [snapshot(table, batch, program.schema.inputs) for batch in table.pick(in_order)]
    return stack(parts).take(back)

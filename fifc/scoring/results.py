"""A table's own rows with a score, a verdict and a reason beside each, a batch at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from fifc.arrays import Bools
from fifc.scoring.overrides import deciding
from fifc.scoring.phrases import describe
from fifc.scoring.reasons import explain
from fifc.scoring.scan import Leaders, Scored
from fifc.table.condition import VERDICTS
from fifc.table.files.output import Writer
from fifc.table.parse.cells import as_strings, objects
from fifc.table.parse.values import NUMBER_BLANKS
from fifc.table.table import SCORE_COLUMNS, Table
from fifc.table.unicode import normalise


def write(writer: Writer, part: Scored, explained: Bools) -> None:
    writer.write([*part.batch.cells.values(), *columns(part, explained)], _safe_columns(part))


def columns(part: Scored, explained: Bools) -> list[pl.Series]:
    """Invalid, guarded and overridden rows always get a reason, and so do the `explained` ones."""
    is_overridden = deciding(part.program.overrides, part.program.schema, part.rows) >= 0
    which = np.flatnonzero(explained | part.guarded | is_overridden)
    found = explain(part.program, part.rows.take(which), with_leaves=False) if len(which) else []
    described = [describe(each["reasons"], part.program.schema.kinds) or None for each in found]
    reasons = pl.repeat(None, len(part.batch), dtype=pl.String, eager=True)
    if described:
        reasons.scatter(which, as_strings(objects(described)))
    if part.problems:
        reasons.scatter(list(part.problems), pl.Series(part.problems.values()))
    return [pl.Series(part.scores, nan_to_null=True), pl.Series(VERDICTS)[part.verdicts], reasons]


def _safe_columns(part: Scored) -> set[int]:
    """The columns that need no escaping for a spreadsheet: the verdict, and the numbers."""
    table = part.batch.table
    numbers = {
        table.find(column.name)
        for column in part.program.schema.inputs
        if column.kind == "number" and set(column.blank_words) <= NUMBER_BLANKS
    }
    if part.problems or table.reading.blank:
        numbers = set()
    return {len(table.names) + 1, *(i for i, name in enumerate(table.names) if name in numbers)}


def header(table: Table) -> list[str]:
    """The results keep their names, so an input column called score becomes input_score."""
    taken, names = {*SCORE_COLUMNS, *map(normalise, table.header)}, []
    for name in table.header:
        if normalise(name) in SCORE_COLUMNS:
            while normalise(name) in taken:
                name = f"input_{name.strip()}"
            taken.add(normalise(name))
        names.append(name)
    return [*names, *SCORE_COLUMNS]


def highest(parts: Iterable[Scored], count: int) -> Iterator[Scored]:
    """The `count` highest scores of all the parts, highest first."""
    leaders = Leaders(count)
    for part in parts:
        leaders.offer(part.batch, part.scores)
    for batch in leaders.batches:
        yield Scored.of(part.program, batch)

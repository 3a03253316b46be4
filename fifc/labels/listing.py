"""Labels as the table that `fifc labels` prints, and such a table as labels again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fifc.errors import require
from fifc.labels.provenance import Provenance
from fifc.labels.store import VERDICTS, Labels
from fifc.table.column import Column, sources
from fifc.table.expressions.tree import END_SECOND
from fifc.table.rows import Rows, Texts
from fifc.table.source import Table, open_table
from fifc.table.table import LABEL_COLUMNS, SCORE_COLUMNS, SIGNATURE_COLUMNS, join
from fifc.table.verdicts import column_verdicts

Cells = TypeVar("Cells")

_OWN_COLUMNS = (*LABEL_COLUMNS, *SIGNATURE_COLUMNS)
# A user's column may have one of those names too, and is then listed under another.
_LISTED_AS = {name: f"{name} (column)" for name in _OWN_COLUMNS}


def as_table(labels: Labels, as_written: Sequence[Column] = ()) -> Table:
    verdicts = [VERDICTS[anomalous] for anomalous in labels.anomalous.tolist()]
    cells = labels.columns(as_written)
    return open_table(
        dict(zip(LABEL_COLUMNS, (np.arange(len(labels)) + 1, verdicts), strict=True))
        | {_LISTED_AS.get(name, name): cells[name] for name in cells}
        | dict(zip(SIGNATURE_COLUMNS, labels.given.signatures(), strict=True))
    )


def from_table(table: Table, inputs: Sequence[Column]) -> Labels:
    """The labels in a listing. A row whose verdict has been cleared is passed over."""
    require(
        not set(SCORE_COLUMNS) <= set(table.results),
        f"{table.title} holds the verdicts of `fifc score`, which are not labels",
    )
    verdicts = column_verdicts(table, "verdict", ())
    if not (batches := list(table.pick(np.flatnonzero(~np.isnan(verdicts))))):
        return Labels.none(inputs)
    batch = join(batches)
    own = [found for name in _OWN_COLUMNS for found in table.matches(name)]
    read = sources(inputs, table.matches)
    listed = [replace(each, name=_LISTED_AS.get(each.name, each.name)) for each in read]
    rows = batch.snapshot(listed, own)
    rows = Rows(len(rows), _by_own_names(rows.numbers), _by_own_names(rows.texts))

    by, at, note = SIGNATURE_COLUMNS
    texts = batch.text(name for name in (by, note) if table.matches(name))
    texts = {name: each.renamed([*map(str.strip, each.values)]) for name, each in texts.items()}
    blank, times = Texts.of([None] * len(batch)), np.full(len(batch), np.nan)
    if table.matches(at):
        # A spreadsheet may have respelled the times, which is no reason to refuse the labels.
        times = batch.typed([Column(at, "time")])[0].numbers[at]
        times = np.where((times >= 0) & (times < END_SECOND), times, np.nan)
    given = Provenance.of(texts.get(by, blank), times, texts.get(note, blank))
    return Labels.of(rows, verdicts[batch.positions] == 1, inputs).given_as(given)


def _by_own_names(columns: dict[str, Cells]) -> dict[str, Cells]:
    own_name = {listed: name for name, listed in _LISTED_AS.items()}
    return {own_name.get(name, name): cells for name, cells in columns.items()}

"""Labels that were given before the model had one of its columns.

Where a labelled row is still in the data, its new cells come from there. The other labels keep a
blank, and learning uses a stand-in for it, so that it does not take blanks for a sign of anything.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from fifc.active.space import NEAR_AMONG, Space, squared_distances
from fifc.arrays import Bools, Floats, Ints
from fifc.labels.identity import fingerprints
from fifc.labels.store import Labels
from fifc.model.state import State
from fifc.table.column import Column, only, sources
from fifc.table.parse.values import meanings
from fifc.table.rows import Rows, Texts, stack
from fifc.table.source import Table
from fifc.table.unicode import normalise
from fifc.wording import counted

_NEIGHBOURS = 9
_LABELS_AT_ONCE = 1_000


def with_new_columns(
    earlier: State, inputs: Sequence[Column], table: Table, sample: Rows, ignored: Sequence[str]
) -> tuple[Labels, Labels | None, list[str]]:
    """The earlier labels for a model with these `inputs`, any stand-ins for them, and notes."""
    labels, unknown = _with_blanks(earlier, inputs)
    labels = labels.retyped(inputs, earlier.training.schema.kept_inputs)
    if not unknown.any():
        return labels, None, []
    completed, guessed = labels.rows, np.zeros(len(labels), bool)
    for pattern in filter(np.any, np.unique(unknown, axis=0)):
        which = np.flatnonzero((unknown == pattern).all(axis=1))
        new = [column for column, is_new in zip(inputs, pattern, strict=True) if is_new]
        old = [column for column in inputs if column not in new]
        found, rows = _in_the_data(labels.take(which), old, new, table)
        gone = np.delete(which, found)
        nearest = _nearest(labels.rows.take(gone), old, sample)
        for column in new:
            labels = replace(labels, rows=labels.rows.put(column.name, which[found], rows))
            middle = np.argsort(column.encode(sample)[nearest], axis=1)[:, nearest.shape[1] // 2]
            typical = sample.take(nearest[np.arange(len(gone)), middle])
            completed = completed.put(column.name, which[found], rows)
            completed = completed.put(column.name, gone, typical)
        guessed[gone] = True
    names = ", ".join(repr(column.name) for column in compress(inputs, unknown.sum(axis=0)))
    lacking, left = int(unknown.any(axis=1).sum()), int(guessed.sum())
    note = (
        f"Kept {counted(lacking, 'label')} from before the model had {names}. "
        f"The data has the new cells for {lacking - left:,}"
    )
    # Ignored cells help to find the rows, but the ids that the stand-ins go by must not hash them.
    labels = labels.without(ignored, inputs)
    if not left:
        return labels, None, [f"{note}."]
    stand_ins = Labels(completed, Rows(len(labels)), labels.anomalous, labels.ids).take(guessed)
    return labels, stand_ins, [f"{note}; for {left:,}, learning assumes those of similar rows."]


def _with_blanks(earlier: State, inputs: Sequence[Column]) -> tuple[Labels, Bools]:
    """The labels with a blank for each cell that they lack, and those cells (labels, inputs)."""
    labels, stood_in = earlier.labels, earlier.completed_labels.rows
    before = {normalise(column.name): column for column in earlier.training.schema.kept_inputs}
    context = dict(labels.context.texts)
    spellings = {normalise(name): name for name in context}
    whole = {*before, *(key for key, name in spellings.items() if (context[name].codes >= 0).all())}
    unknown = np.zeros((len(labels), len(inputs)), bool)

    def lacking(key: str) -> Bools:
        old = before[key]
        return np.isnan(old.encode(labels.rows)) & ~np.isnan(old.encode(stood_in))

    for index, column in enumerate(inputs):
        if normalise(column.name) in before:
            unknown[:, index] = lacking(normalise(column.name))
            continue
        # The result of a new formula is worked out, if the labels have all that it reads.
        read = {normalise(each.name) for each in sources([column], context.__contains__)}
        if read <= whole:
            unknown[:, index] = np.any([lacking(key) for key in read & before.keys()], axis=0)
            continue
        name = spellings.get(normalise(column.name), column.name)
        cells = context[name].tolist() if name in context else [None] * len(labels)
        unknown[:, index] = [cell is None for cell in cells]
        context[name] = Texts.of(cell or "" for cell in cells)
    return replace(labels, context=replace(labels.context, texts=context)), unknown


def _in_the_data(
    labels: Labels, old: Sequence[Column], new: Sequence[Column], table: Table
) -> tuple[Ints, Rows]:
    """The labels whose rows the table has, and those rows, unless it gives them several values."""
    context = labels.context.texts
    shared = [name for name in context if table.matches(name) and (context[name].codes >= 0).all()]
    wanted, parts = fingerprints(labels.rows, old), [labels.rows.take(slice(0))]
    keys, inputs = [np.empty(0, np.int64)], [*old, *new]
    for batch in table.batches():
        rows = only(inputs, batch.typed(sources(inputs, table.matches))[0])
        met = np.isin(own := fingerprints(rows, old), wanted)
        parts.append(rows.take(met))
        keys.append(own[met] + _context_keys(batch.take(met).text(shared), int(met.sum())))
    rows, key = stack(parts), np.concatenate(keys)
    _, distinct = np.unique(key + fingerprints(rows, new), return_index=True)
    known, first, counts = np.unique(key[distinct], return_index=True, return_counts=True)
    wanted = wanted + _context_keys({name: context[name] for name in shared}, len(labels))
    found = np.flatnonzero(np.isin(wanted, known[counts == 1]))
    return found, rows.take(distinct[first[known.searchsorted(wanted[found])]])


def _context_keys(cells: dict[str, Texts], count: int) -> Ints:
    """Hashes that do not depend on spelling, since a file may have "1.50" where a frame has 1.5."""
    respelled = {name: texts.renamed(meanings(texts.values)) for name, texts in cells.items()}
    return fingerprints(Rows(count, {}, respelled), [Column(name, "text") for name in cells])


def _nearest(rows: Rows, columns: Sequence[Column], sample: Rows) -> Ints:
    """(rows, a few): the positions of the sample's rows that are nearest in these columns."""

    def encode(some: Rows) -> Floats:
        return np.reshape([column.encode(some) for column in columns], (len(columns), len(some))).T

    pool = np.random.default_rng(0).permutation(len(sample))[:NEAR_AMONG]
    space = Space(columns, encode(sample.take(pool)), lambda matrix: np.zeros(len(matrix)))
    points = space.coordinates(encode(rows))
    parts = np.array_split(points, 1 + len(points) // _LABELS_AT_ONCE)
    distances = (squared_distances(part, space.pool.coordinates) for part in parts)
    nearest: Ints = np.concatenate([np.argsort(each)[:, :_NEIGHBOURS] for each in distances])
    return pool[nearest]

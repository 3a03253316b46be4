"""Labels, kept as snapshots of their rows' values so that they outlive the file they came from."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Bools, Ints
from fifc.errors import FifcError, require
from fifc.table.rows import Rows, Texts, Value, stack
from fifc.table.schema import Column, fold
from fifc.table.source import open_table

VERDICTS = ("normal", "anomaly")


@dataclass(frozen=True)
class Labels:
    """Oldest first. `rows` holds the model's inputs, and `context` the other cells as text.

    In `context` a blank cell is empty text, and None marks a column that the row's table lacked.
    `ids` (labels,) hash each snapshot and verdict as first given, and never change.
    """

    rows: Rows
    context: Rows
    anomalous: Bools
    ids: Ints

    def __post_init__(self) -> None:
        require(
            self.anomalous.shape == self.ids.shape == (len(self.rows),) == (len(self.context),)
            and not self.context.numbers,
            "the labels' parts differ in length",
        )

    @classmethod
    def of(cls, rows: Rows, anomalous: Bools, inputs: Sequence[Column]) -> "Labels":
        """Whatever in `rows` is not among `inputs` becomes context."""
        names = {column.name for column in inputs}
        own = {name: texts for name, texts in rows.texts.items() if name in names}
        others = {
            name: Texts.of(cell or "" for cell in texts.tolist())
            for name, texts in rows.texts.items()
            if name not in names
        }
        ids = fingerprints(rows, [*inputs, *(Column(name, "text") for name in others)]) ^ anomalous
        return cls(Rows(len(rows), rows.numbers, own), Rows(len(rows), {}, others), anomalous, ids)

    @classmethod
    def none(cls, inputs: Sequence[Column]) -> "Labels":
        numbers = {each.name: np.empty(0) for each in inputs if each.kind in ("number", "time")}
        texts = {each.name: Texts.of([]) for each in inputs if each.name not in numbers}
        return cls.of(Rows(0, numbers, texts), np.empty(0, bool), inputs)

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[tuple[dict[str, Value], str]]:
        """Each labelled row as a record, with its verdict."""
        columns = self.columns()
        for verdict, *cells in zip(self.anomalous.tolist(), *columns.values(), strict=True):
            yield dict(zip(columns, cells, strict=True)), VERDICTS[verdict]

    def columns(self) -> dict[str, list[Value]]:
        parts = (self.context, self.rows)
        return {name: part.values(name) for part in parts for name in (*part.texts, *part.numbers)}

    def take(self, which: Ints | Bools | slice) -> "Labels":
        rows, context = self.rows.take(which), self.context.take(which)
        return Labels(rows, context, self.anomalous[which], self.ids[which])

    def plus(self, new: "Labels", inputs: Sequence[Column]) -> "Labels":
        """A new label replaces those of the same row."""
        parts = (self.take(~self._relabelled_by(new, inputs)), new)
        names = dict.fromkeys([*self.context.texts, *new.context.texts])
        return Labels(
            stack([part.rows for part in parts]),
            stack([_widened(part.context, list(names)) for part in parts]),
            np.concatenate([part.anomalous for part in parts]),
            np.concatenate([part.ids for part in parts]),
        )

    def _relabelled_by(self, new: "Labels", inputs: Sequence[Column]) -> Bools:
        """Two snapshots are of one row if they agree in every column that both have."""
        old_keys, new_keys = fingerprints(self.rows, inputs), fingerprints(new.rows, inputs)
        replaced = np.isin(old_keys, new_keys)
        shared = [name for name in self.context.texts if name in new.context.texts]
        if not (shared and replaced.any()):
            return replaced
        known = np.column_stack([self.context.texts[name].codes >= 0 for name in shared])
        for pattern in np.unique(known[replaced], axis=0):
            group = replaced & (known == pattern).all(axis=1)
            both = [Column(shared[index], "text") for index in np.flatnonzero(pattern)]
            replaced[group] = np.isin(
                (old_keys + fingerprints(self.context, both))[group],
                new_keys + fingerprints(new.context, both),
            )
        return replaced

    def retyped(self, inputs: Sequence[Column]) -> "Labels":
        """The same labels for a model with other inputs, if the snapshots hold those."""
        if not len(self):
            return Labels.none(inputs)
        table = open_table(self.columns())
        for column in inputs:
            cells = self.context.texts.get(table.find(column.name))
            if cells is not None and (cells.codes < 0).any():
                raise FifcError(f"some labelled rows have no column {column.name!r}")
        rows = stack([batch.snapshot(inputs) for batch in table.batches()])
        fresh = Labels.of(rows, self.anomalous, inputs)
        context = {
            name: self.context.texts.get(name, texts) for name, texts in fresh.context.texts.items()
        }
        return Labels(fresh.rows, Rows(len(self), {}, context), self.anomalous, self.ids)


def fingerprints(rows: Rows, columns: Sequence[Column]) -> Ints:
    """(rows,) 64-bit hashes, equal where the values in `columns` are, in any column order."""
    total = np.zeros(len(rows), np.uint64)
    for column in columns:
        if (texts := rows.texts.get(column.name)) is not None:
            blanks = dict.fromkeys(column.blank_words, "")
            folded = (blanks.get(text, text) for text in map(fold, (*texts.values, "")))
            cells = np.array(list(map(_hash, folded)), np.uint64)[texts.codes]
        else:
            numbers = column.encode(rows) + 0.0  # which turns -0.0 into 0.0
            cells = np.where(np.isnan(numbers), np.nan, numbers).view(np.uint64)
        # Multiplying carries low bits upward, and shifting brings high bits down.
        mixed = cells ^ np.uint64(_hash(column.name))
        for odd in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(odd)
        total += mixed ^ (mixed >> np.uint64(32))
    return total.view(np.int64)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _widened(context: Rows, names: Sequence[str]) -> Rows:
    absent = Texts(np.full(len(context), -1), ())
    return Rows(len(context), {}, {name: context.texts.get(name, absent) for name in names})

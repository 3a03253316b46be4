"""Labels, kept as snapshots of their rows' values so that they outlive the file they came from."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, product

import numpy as np

from fifc.arrays import Bools, Ints
from fifc.errors import FifcError, require
from fifc.table.parse.cells import spell
from fifc.table.parse.values import meanings
from fifc.table.rows import Rows, Texts, Value, stack
from fifc.table.schema import Column, normalise
from fifc.table.source import open_table

VERDICTS = ("normal", "anomaly")


@dataclass(frozen=True)
class Labels:
    """Labelled rows, oldest first: the model's inputs in `rows`, other cells in `context`.

    In `context` a blank cell is empty text, and None marks a column that the row's table lacked.
    Each of `ids` is a hash of a row and its verdict as first given, and never changes.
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
        """Label `rows`. Their columns that are not among `inputs` become the context."""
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

    def columns(self, as_written: Iterable[Column] = ()) -> dict[str, list[Value]]:
        """All cells. The columns `as_written` keep a decimal comma, so they read back alike."""
        parts = (self.context, self.rows)
        cells = {name: part.values(name) for part in parts for name in (*part.texts, *part.numbers)}
        for name in (each.name for each in as_written if each.decimal == ","):
            if name in self.rows.numbers:
                cells[name] = [text and text.replace(".", ",") for text in map(spell, cells[name])]
        return cells

    def take(self, which: Ints | Bools | slice) -> "Labels":
        rows, context = self.rows.take(which), self.context.take(which)
        return Labels(rows, context, self.anomalous[which], self.ids[which])

    def plus(self, new: "Labels", inputs: Sequence[Column]) -> "Labels":
        """These labels and the `new` ones, which replace older labels of the same rows."""
        new = replace(new, context=_named_like(new.context, self.context))
        parts = (self.take(~self.among(new, inputs)), new)
        names = list(self.context.texts | new.context.texts)
        return Labels(
            stack([part.rows for part in parts]),
            stack([_widened(part.context, names) for part in parts]),
            np.concatenate([part.anomalous for part in parts]),
            np.concatenate([part.ids for part in parts]),
        )

    def among(self, other: "Labels", inputs: Sequence[Column]) -> Bools:
        """Which of these rows `other` holds too: they agree in every column that both have."""
        our_keys, their_keys = fingerprints(self.rows, inputs), fingerprints(other.rows, inputs)
        found, alike = np.isin(our_keys, their_keys), np.isin(their_keys, our_keys)
        theirs = _named_like(other.context, self.context)
        shared = [name for name in self.context.texts if name in theirs.texts]
        if not (shared and found.any()):
            return found
        matched = np.zeros(found.sum(), bool)
        ours = _in_one_spelling(self.context.take(found), shared)
        theirs = _in_one_spelling(theirs.take(alike), shared)
        for (our_rows, names), (their_rows, their_names) in product(*map(_sources, (ours, theirs))):
            both = [Column(name, "text") for name in names & their_names]
            matched[our_rows] |= np.isin(
                (our_keys[found] + fingerprints(ours, both))[our_rows],
                (their_keys[alike] + fingerprints(theirs, both))[their_rows],
            )
        found[found] = matched
        return found

    def retyped(self, inputs: Sequence[Column], earlier: Sequence[Column]) -> "Labels":
        """The same labels for a model with other inputs. It fails if the rows lack one."""
        if not len(self):
            return Labels.none(inputs)
        numbers = {column.name for column in inputs if column.kind == "number"}
        table = open_table(self.columns(each for each in earlier if each.name not in numbers))
        for column in inputs:
            cells = self.context.texts.get(table.find(column.name))
            if cells is not None and (cells.codes < 0).any():
                raise FifcError(f"some labelled rows have no column {column.name!r}")
        rows = stack([batch.snapshot(inputs) for batch in table.batches()])
        categories = {
            column.name: _as_categories(rows.texts[column.name], column)
            for column in inputs
            if column.kind == "category" and column.name not in self.rows.texts
        }
        fresh = Labels.of(replace(rows, texts=rows.texts | categories), self.anomalous, inputs)
        context = {
            name: self.context.texts.get(name, texts) for name, texts in fresh.context.texts.items()
        }
        return Labels(fresh.rows, Rows(len(self), {}, context), self.anomalous, self.ids)


def fingerprints(rows: Rows, columns: Sequence[Column]) -> Ints:
    """(rows,) 64-bit hashes, equal where the values in `columns` are, in any column order."""
    total = np.zeros(len(rows), np.uint64)
    for column in columns if len(rows) else ():
        if (texts := rows.texts.get(column.name)) is not None:
            blanks = dict.fromkeys(column.blank_words, "")
            cleaned = (blanks.get(text, text) for text in map(normalise, (*texts.values, "")))
            cells = np.array(list(map(_hash, cleaned)), np.uint64)[texts.codes]
        else:
            numbers = column.encode(rows) + 0.0  # Adding zero turns -0.0 into 0.0.
            cells = np.where(np.isnan(numbers), np.nan, numbers).view(np.uint64)
        # The bits are mixed first, so that the sum changes if two columns swap values.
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


def _named_like(context: Rows, other: Rows) -> Rows:
    """A column that differs from one of `other` only in case and spaces takes its name."""
    spare = {normalise(name): name for name in other.texts if name not in context.texts}
    renamed = {
        name if name in other.texts else spare.pop(normalise(name), name): texts
        for name, texts in context.texts.items()
    }
    return replace(context, texts=renamed)


def _in_one_spelling(context: Rows, names: Sequence[str]) -> Rows:
    """Respell the cells, because a file may have "1.50" where a frame has 1.5."""
    texts = context.texts
    return replace(context, texts={n: texts[n].renamed(meanings(texts[n].values)) for n in names})


def _sources(context: Rows) -> Iterator[tuple[Bools, set[str]]]:
    """Group the rows by the columns that their tables had, and name those columns."""
    had = np.column_stack([texts.codes >= 0 for texts in context.texts.values()])
    for pattern in np.unique(had, axis=0):
        yield (had == pattern).all(axis=1), set(compress(context.texts, pattern))


def _as_categories(texts: Texts, column: Column) -> Texts:
    """Spell stored numbers as the column's categories, so that 1.5 finds "1.50"."""
    if all(normalise(text) in column.code_of for text in texts.values):
        return texts
    known = dict(zip(meanings(column.categories), column.categories, strict=True))
    return texts.renamed(
        [
            text if normalise(text) in column.code_of else known.get(meaning, text)
            for text, meaning in zip(texts.values, meanings(texts.values), strict=True)
        ]
    )

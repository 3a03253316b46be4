"""Labels, kept as snapshots of their rows' values so that they outlive the file they came from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Bools, Ints
from fifc.errors import FifcError, require
from fifc.labels.identity import fingerprints, named_like, same_rows
from fifc.labels.provenance import Provenance
from fifc.table.column import Column, only, sources
from fifc.table.parse.cells import spell
from fifc.table.parse.values import meanings
from fifc.table.rows import Rows, Texts, Value, stack
from fifc.table.source import open_table
from fifc.table.unicode import normalise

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
    provenance: Provenance | None = None

    def __post_init__(self) -> None:
        require(
            self.anomalous.shape == self.ids.shape == (len(self.rows),) == (len(self.context),)
            and (self.provenance is None or len(self.provenance.entries) == len(self.ids))
            and not self.context.numbers,
            "the labels' parts differ in length",
        )

    @classmethod
    def of(cls, rows: Rows, anomalous: Bools, inputs: Sequence[Column]) -> "Labels":
        """Label `rows`. Their columns that are not among `inputs` become the context."""
        own = only(inputs, rows)
        others = {
            name: Texts.of(cell or "" for cell in texts.tolist())
            for name, texts in rows.texts.items()
            if name not in own.texts
        }
        ids = fingerprints(rows, [*inputs, *(Column(name, "text") for name in others)]) ^ anomalous
        return cls(own, Rows(len(rows), {}, others), anomalous, ids)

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

    @property
    def given(self) -> Provenance:
        """Who gave each label, as far as that is known."""
        return self.provenance or Provenance.unknown(len(self))

    def given_as(self, provenance: Provenance) -> "Labels":
        return replace(self, provenance=provenance)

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
        provenance = self.provenance and Provenance(self.provenance.entries.take(which))
        return Labels(rows, context, self.anomalous[which], self.ids[which], provenance)

    def followed_by(self, new: "Labels") -> "Labels":
        new = replace(new, context=named_like(new.context, self.context))
        parts = (self, new)
        names = list(self.context.texts | new.context.texts)
        return Labels(
            stack([part.rows for part in parts]),
            stack([_widened(part.context, names) for part in parts]),
            np.concatenate([part.anomalous for part in parts]),
            np.concatenate([part.ids for part in parts]),
            Provenance(stack([part.given.entries for part in parts])),
        )

    def among(self, other: "Labels", inputs: Sequence[Column]) -> Bools:
        """Which of these rows `other` holds too: they agree in every column that both have."""
        return same_rows(self.rows, self.context, other.rows, other.context, inputs)

    def agreeing(self, other: "Labels", inputs: Sequence[Column]) -> Bools:
        """Which of these rows `other` holds with the same verdict."""
        agreed = np.zeros(len(self), bool)
        for side in (False, True):
            ours = self.anomalous == side
            agreed[ours] = self.take(ours).among(other.take(other.anomalous == side), inputs)
        return agreed

    def opposing(self, other: "Labels", inputs: Sequence[Column]) -> Bools:
        """Which of these rows `other` holds with the other verdict."""
        return replace(self, anomalous=~self.anomalous).agreeing(other, inputs)

    def without(self, names: Iterable[str], inputs: Sequence[Column]) -> "Labels":
        """The same labels without these columns, and with ids that do not hash their cells."""
        unwanted, texts = set(map(normalise, names)), self.context.texts
        kept = {name: texts[name] for name in texts if normalise(name) not in unwanted}
        if len(kept) == len(texts) and self.has_just(inputs):
            return self
        fresh = Labels.of(replace(self.rows, texts=kept | self.rows.texts), self.anomalous, inputs)
        context = replace(self.context, texts=kept)
        return replace(self, rows=fresh.rows, context=context, ids=fresh.ids)

    def has_just(self, inputs: Sequence[Column]) -> bool:
        return {*self.rows.numbers, *self.rows.texts} == {column.name for column in inputs}

    def retyped(self, inputs: Sequence[Column], earlier: Sequence[Column]) -> "Labels":
        """The same labels for a model with other inputs. It fails if the rows lack one."""
        if not len(self):
            return Labels.none(inputs)
        read = sources(inputs, {*self.rows.numbers, *self.context.texts}.__contains__)
        numbers = {column.name for column in read if column.kind == "number"}
        table = open_table(self.columns(each for each in earlier if each.name not in numbers))
        for column in read:
            require(table.matches(column.name), f"the labelled rows have no column {column.name!r}")
            cells = self.context.texts.get(table.find(column.name))
            if cells is not None and (cells.codes < 0).any():
                raise FifcError(f"some labelled rows have no column {column.name!r}")
        rows = stack([batch.snapshot(read) for batch in table.batches()])
        categories = {
            column.name: _as_categories(rows.texts[column.name], column)
            for column in inputs
            if column.kind == "category" and column.name not in self.rows.texts
        }
        fresh = Labels.of(replace(rows, texts=rows.texts | categories), self.anomalous, inputs)
        context = {
            name: self.context.texts.get(name, texts) for name, texts in fresh.context.texts.items()
        }
        return replace(self, rows=fresh.rows, context=Rows(len(self), {}, context))


def _widened(context: Rows, names: Sequence[str]) -> Rows:
    absent = Texts(np.full(len(context), -1), ())
    return Rows(len(context), {}, {name: context.texts.get(name, absent) for name in names})


def _as_categories(texts: Texts, column: Column) -> Texts:
    """Spell stored numbers as the column's categories, so that 1.5 finds "1.50"."""
    if all(column.key(text) in column.code_of for text in texts.values):
        return texts
    known = dict(zip(meanings(column.categories), column.categories, strict=True))
    return texts.renamed(
        [
            text if column.key(text) in column.code_of else known.get(meaning, text)
            for text, meaning in zip(texts.values, meanings(texts.values), strict=True)
        ]
    )

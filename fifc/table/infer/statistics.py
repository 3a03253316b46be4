"""What is counted over every row of a table, in memory that does not grow with the rows."""

import hashlib
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from xxhash import xxh3_128

from fifc import limits
from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.table.block import Block
from fifc.table.column import Column, codes_by_rarity
from fifc.table.expressions.formula import evaluate
from fifc.table.infer.plan import Plan
from fifc.table.ordered import Ordered
from fifc.table.parse.cells import as_floats
from fifc.table.parse.values import unread
from fifc.table.rows import Rows, Texts
from fifc.table.table import Batch, join
from fifc.table.unicode import canonical, normalise

_MOST_BLANK_WORDS = 20


class Reservoir:
    """The `size` rows with the least random keys: an even sample, however the rows are batched."""

    def __init__(self, size: int) -> None:
        self.size, self.offered = size, 0
        self._batches: list[Batch] = []
        self._keys, self._greatest_key = np.empty(0), np.inf

    def expect(self, rows: int) -> None:
        """Pass over keys that will not be kept from so many rows, with odds of 1e20 to 1."""
        self._greatest_key = (self.size + 10 * math.sqrt(self.size) + 100) / rows

    def offer(self, batch: Batch, keys: Floats, indices: Ints) -> None:
        self.offered += len(indices)
        indices = indices[keys[indices] < self._greatest_key]
        if len(indices):
            self._batches.append(batch if len(indices) == len(batch) else batch.take(indices))
            self._keys = np.append(self._keys, keys[indices])
        if len(self._keys) > 1.5 * self.size or len(self._batches) > 50:
            self.draw(self.size)

    def draw(self, count: int) -> list[Batch]:
        """Drop all but `count` rows. They come in the table's order, as one batch or none."""
        self._batches = [join(self._batches)] if self._batches else []
        if len(self._keys) > count:
            self._greatest_key = np.partition(self._keys, count)[count]
            kept = np.flatnonzero(self._keys < self._greatest_key)
            self._batches, self._keys = [self._batches[0].take(kept)], self._keys[kept]
        return self._batches


@dataclass(frozen=True)
class Summary:
    """What was counted over all the rows of one column, whether by `ColumnStats` or by Spark."""

    blanks: int = 0
    least: float = 0.0
    greatest: float = 0.0
    counts: Mapping[str, int] = field(default_factory=dict)  # by spelling

    def describe(self, column: Column) -> Column:
        """The column with these statistics."""
        column = replace(column, blanks=self.blanks, least=self.least, greatest=self.greatest)
        return replace(column, **self._categories(column)) if self.counts else column

    def _categories(self, column: Column) -> dict[str, Any]:
        """All the spellings of a word are one category, which goes by the first of them."""
        spelling, aliases = dict[str, str](), dict.fromkeys(column.aliases)
        merged, blanks = Counter[str](), self.blanks
        for text, count in self.counts.items():
            if (key := column.key(text)) and key not in column.blank_words:
                text = text.strip(column.padding)
                first = spelling.setdefault(canonical(key) if column.any_spelling else key, text)
                merged[first] += count
                if text is not first and key != column.key(first):
                    aliases[text] = None
            else:
                blanks += count
        ranked = dict(merged.most_common())
        return {
            "blanks": blanks,
            "categories": tuple(ranked),
            "aliases": tuple(aliases),
            "counts": tuple(ranked.values()),
            "codes": codes_by_rarity(list(ranked.values())) if ranked else (0.0,),
        }


class ColumnStats:
    """Blanks, ranges, categories and a hash for each column of a plan."""

    def __init__(self, plan: Plan) -> None:
        self.rows, self._plan = 0, plan
        columns = (*plan.read, *plan.derived)
        self._numeric = [each.name for each in columns if each.kind in ("number", "time")]
        self._least, self._greatest = np.full((2, len(self._numeric)), np.nan)
        self._blanks = Counter[str]()
        self._blank_words: dict[str, dict[str, None]] = {}
        self._counts = {each.name: Counter[str]() for each in columns if each.kind == "category"}
        self._hashes = {each.name: xxh3_128(repr(each.name).encode()) for each in columns}

    def add(self, batch: Batch, rows: Rows) -> None:
        self.rows += len(rows)
        block = self.numbers(rows)
        for name, numbers in block.items():
            self._hashes[name].update(numbers.data)
        least, greatest = block.array.min(axis=1), block.array.max(axis=1)
        # Only a column with a blank or an infinity needs a second look.
        for index in np.flatnonzero(~(np.isfinite(least) & np.isfinite(greatest))):
            name, numbers = self._numeric[index], block.array[index]
            finite = np.where(np.isinf(numbers), np.nan, numbers)
            least[index], greatest[index] = np.fmin.reduce(finite), np.fmax.reduce(finite)
            self._blanks[name] += (blanks := int(np.count_nonzero(np.isnan(numbers))))
            if blanks and name in rows.numbers:
                self._add_blank_words(name, batch, numbers)
        self._least, self._greatest = np.fmin(self._least, least), np.fmax(self._greatest, greatest)
        for name, texts in rows.texts.items():
            self._add_texts(name, texts)

    def numbers(self, rows: Rows) -> Block:
        """The numbers that were read, and then those that are derived."""
        derived = {e.name: evaluate(e.formula or "", rows.numbers) for e in self._plan.derived}
        return Block.of(rows.numbers | derived if derived else rows.numbers, len(rows))

    def _add_blank_words(self, name: str, batch: Batch, numbers: Floats) -> None:
        cells, words = batch.cells[batch.table.find(name)], self._blank_words.setdefault(name, {})
        if as_floats(cells) is None and len(words) < _MOST_BLANK_WORDS:
            written = map(normalise, unread(cells, numbers)[1].values)
            words |= dict.fromkeys(word for word in written if word and not word[-1].isdigit())

    def _add_texts(self, name: str, texts: Texts) -> None:
        blanks, *counts = np.bincount(texts.codes + 1, minlength=len(texts.values) + 1).tolist()
        self._blanks[name] += blanks
        checksums = [zlib.crc32(text.encode(errors="replace")) for text in texts.values]
        self._hashes[name].update(np.array([*checksums, -1])[texts.codes].data)
        if name in self._counts:
            self._counts[name].update(dict(zip(texts.values, counts, strict=True)))
            require(
                len(self._counts[name]) <= limits.CATEGORIES,
                f"column {name!r} is past the limit of {limits.CATEGORIES:,} categories; "
                "leave it out with --ignore",
            )

    def always_blank(self) -> frozenset[str]:
        return frozenset(c.name for c in self._plan.read if self._blanks.get(c.name) == self.rows)

    def digest(self, columns: Iterable[Column]) -> str:
        """It tells one data set from another, but is no defence against forgery."""
        return hashlib.sha256(b"".join(self._hashes[c.name].digest() for c in columns)).hexdigest()

    def described(self, sample: Ordered) -> dict[str, Column]:
        """Each column with its statistics. Only the usual range comes from the `sample`."""
        ranges = np.array([self._least, self._greatest])
        usual = sample.at(np.rint((sample.counts - 1) * np.array([[0.05], [0.95]])).astype(int))
        figures = np.nan_to_num(np.vstack([ranges, np.where(sample.counts, usual, ranges)])) + 0.0
        columns = {each.name: each for each in (*self._plan.read, *self._plan.derived)}
        for name, least, greatest, low, high in zip(self._numeric, *figures.tolist(), strict=True):
            column, words = columns[name], self._blank_words.get(name)
            if words:
                column = column.changed(
                    blank_words=(*dict.fromkeys([*column.blank_words, *words]),)
                )
            # Among shares, a later cell that says 13% must mean 0.13.
            if column.kind == "number" and 0 <= least < high < greatest <= 1:
                column = column.changed(percent=column.percent or "fraction")
            blanks = self._blanks.get(name, 0)
            columns[name] = column.changed(
                blanks=blanks, least=least, greatest=greatest, usual=(low, high)
            )
        for name in columns.keys() - self._numeric:
            summary = Summary(self._blanks[name], counts=self._counts.get(name, {}))
            columns[name] = summary.describe(columns[name])
        return columns

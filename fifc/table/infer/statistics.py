"""What is counted over every row of a table, in memory that does not grow with the rows."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fifc import limits
from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.table.expressions.formula import evaluate
from fifc.table.infer.plan import Plan
from fifc.table.parse.cells import as_floats
from fifc.table.parse.values import unread
from fifc.table.rows import Rows, Texts
from fifc.table.schema import Column, codes_by_rarity, normalise
from fifc.table.table import Batch, join
from fifc.table.unicode import canonical

_MOST_BLANK_WORDS = 20


class Reservoir:
    """The `size` rows with the least random keys: an even sample, however the rows are batched."""

    def __init__(self, size: int) -> None:
        self.size, self.offered = size, 0
        self._batches: list[Batch] = []
        self._keys, self._greatest_key = np.empty(0), np.inf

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

    def describe(self, column: Column, **more: Any) -> Column:
        """The column with these statistics, and with `more` of its attributes changed."""
        more |= {"blanks": self.blanks, "least": self.least, "greatest": self.greatest}
        return replace(column, **more | (self._categories(column) if self.counts else {}))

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
        self._blank_words: dict[str, dict[str, None]] = {name: {} for name in self._numeric}
        self._counts = {each.name: Counter[str]() for each in columns if each.kind == "category"}
        self._hashes = {each.name: hashlib.sha256(repr(each.name).encode()) for each in columns}

    def add(self, batch: Batch, rows: Rows) -> None:
        self.rows += len(rows)
        block = self._block(rows)
        blanks = np.isnan(block).sum(axis=1).tolist()
        for name, numbers, count in zip(self._numeric, block, blanks, strict=True):
            self._hashes[name].update(numbers.data)
            if count:
                self._blanks[name] += count
                if name in rows.numbers:
                    self._add_blank_words(name, batch, numbers)
        block[np.isinf(block)] = np.nan
        self._least = np.fmin(self._least, np.fmin.reduce(block, axis=1))
        self._greatest = np.fmax(self._greatest, np.fmax.reduce(block, axis=1))
        for name, texts in rows.texts.items():
            self._add_texts(name, texts)

    def _block(self, rows: Rows) -> Floats:
        """The read and derived numbers, with the shape (columns, rows)."""
        derived = [evaluate(each.formula or "", rows.numbers) for each in self._plan.derived]
        block = np.empty((len(self._numeric), len(rows)))
        for index, numbers in enumerate([*rows.numbers.values(), *derived]):
            block[index] = numbers
        return block

    def _add_blank_words(self, name: str, batch: Batch, numbers: Floats) -> None:
        cells, words = batch.cells[batch.table.find(name)], self._blank_words[name]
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
        return frozenset(c.name for c in self._plan.read if self._blanks[c.name] == self.rows)

    def digest(self, columns: Iterable[Column]) -> str:
        return hashlib.sha256(b"".join(self._hashes[c.name].digest() for c in columns)).hexdigest()

    def described(self, sample: Rows) -> dict[str, Column]:
        """Each column with its statistics. Only the usual range comes from the `sample`."""
        block = self._block(sample)
        block[np.isinf(block)] = np.nan
        block.sort(axis=1)
        last = np.maximum((~np.isnan(block)).sum(axis=1) - 1, 0)
        ranks = np.rint(last[:, None] * [0.05, 0.95]).astype(np.int64)
        ranges = np.column_stack([self._least, self._greatest])
        usual = np.take_along_axis(block, ranks, axis=1)
        figures = np.nan_to_num(np.hstack([ranges, np.where(np.isnan(usual), ranges, usual)])) + 0.0
        figures_of = dict(zip(self._numeric, figures.tolist(), strict=True))

        columns = {}
        for column in (*self._plan.read, *self._plan.derived):
            name, least, greatest, more = column.name, 0.0, 0.0, {}
            if name in figures_of:
                least, greatest, low, high = figures_of[name]
                words = tuple(dict.fromkeys([*column.blank_words, *self._blank_words[name]]))
                # Among shares, a later cell that says 13% must mean 0.13.
                are_shares = column.kind == "number" and 0 <= least < high < greatest <= 1
                percent = column.percent or ("fraction" if are_shares else None)
                more = {"usual": (low, high), "blank_words": words, "percent": percent}
            summary = Summary(self._blanks[name], least, greatest, self._counts.get(name, {}))
            columns[name] = summary.describe(column, **more)
        return columns

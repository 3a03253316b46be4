"""The sorted values of many columns, from which numpy reads a quantile of each in one step."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fifc.arrays import Bools, Floats, Ints

# A search tries about this many ranks in each step, so it takes few steps among few columns.
_PROBES = 256


@dataclass(frozen=True)
class Ordered:
    """Each column's finite values, rising: `counts` of the flat `cells`, from `firsts` on.

    Choosing columns, trimming them and mirroring them copies no cells.
    """

    cells: Floats
    firsts: Ints  # (columns,)
    counts: Ints  # (columns,)
    direction: int = 1  # -1 reads the cells backwards and negates them
    names: Sequence[str] = field(default=(), repr=False)

    @classmethod
    def of(cls, columns: Sequence[Floats] | Floats) -> "Ordered":
        """From columns of the same length, which is at least 1."""
        block = np.array(columns, float, order="C") if len(columns) else np.zeros((0, 1))
        block.sort(axis=1)
        counts = np.full(len(block), block.shape[1])
        firsts = np.arange(len(block)) * counts
        for index in np.flatnonzero(~np.isfinite(block[:, [0, -1]]).all(axis=1)):
            first = block[index].searchsorted(-np.inf, "right")
            firsts[index] += first
            counts[index] = block[index].searchsorted(np.inf) - first
        return cls(block.ravel(), firsts, counts)

    @classmethod
    def by_name(cls, columns: Mapping[str, Floats]) -> "Ordered":
        return replace(cls.of(list(columns.values())), names=list(columns))

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Floats]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Floats:
        """One column's values."""
        first, count = self.firsts[index], self.counts[index]
        if self.direction == 1:
            return self.cells[first : first + count]
        return -self.cells[first + 1 - count : first + 1][::-1]

    def take(self, which: Ints | Bools | slice) -> "Ordered":
        return Ordered(self.cells, self.firsts[which], self.counts[which], self.direction)

    def named(self, names: Sequence[str]) -> "Ordered":
        place = {name: index for index, name in enumerate(self.names)}
        return self.take(np.array([place[name] for name in names], np.int64))

    @property
    def mirrored(self) -> "Ordered":
        """The negated values, so that what finds an upper tail finds the lower one too."""
        lasts = self.firsts + self.direction * (self.counts - 1)
        return Ordered(self.cells, lasts, self.counts, -self.direction)

    def at(self, ranks: Any) -> Floats:
        """The values at `ranks` (..., columns), from 0. A rank outside its column gives junk."""
        places: Ints = self.firsts + ranks if self.direction == 1 else self.firsts - ranks
        found = self.cells.take(places, mode="clip")
        return found if self.direction == 1 else -found

    def leading(self, holds: Callable[[Ints], Bools], *shape: int) -> Ints:
        """(*shape, columns): at how many ranks a test `holds` that fails from some rank on."""
        found, span = np.zeros((*shape, len(self)), np.int64), int(self.counts.max(initial=0))
        steps = np.arange(1, 2 + _PROBES // max(found.size, 1)).reshape(-1, *[1] * found.ndim)
        while span:
            span //= len(steps) + 1
            ranks = found + (steps * (span + 1) - 1)
            found += (span + 1) * (holds(ranks) & (ranks < self.counts)).sum(axis=0)
        return found

    def under(self, bounds: Floats) -> Ints:
        """How many of each column's values are less than its `bounds` (..., columns)."""
        return self.leading(lambda ranks: self.at(ranks) < bounds, *bounds.shape[:-1])

    def over(self, bounds: Floats) -> Ints:
        """How many of each column's values are greater than its `bounds` (..., columns)."""
        return self.mirrored.under(-bounds)

    def between(self, low: Floats, high: Floats) -> "Ordered":
        """Without the values below `low` or above `high`, which are (columns,)."""
        under, over = self.under(low), self.over(high)
        firsts = self.firsts + self.direction * under
        return Ordered(self.cells, firsts, self.counts - under - over, self.direction)

"""What may take part in a relation, and a quick screen for which of those depend on which."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from fifc.arrays import Floats, Ints
from fifc.scoring.obvious import empty
from fifc.scoring.obvious.groups import Groups
from fifc.scoring.obvious.tails import sorted_finite
from fifc.scoring.obvious.wandering import wanders
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import CLOCKS, Expression, apply, column
from fifc.table.schema import Column

# Columns are compared within blocks of this many, which keeps the time linear in the columns.
BLOCK_COLUMNS = 500
SCREEN_ROWS, _MOST_ROWS = 1_000, 12_000
_MOST_PARTNERS = 12
_MOST_CATEGORIES, _ROWS_A_CATEGORY = 1_000, 8
_FEWEST_CYCLES = 4
# Past this size, or under its inverse, products of a column's values leave the range of a float.
_LARGEST = 1e100
_WAVES = 3


@dataclass(frozen=True, eq=False)
class Variable:
    """A column, or the hour or weekday of one, with its `values` in the sample."""

    place: int
    column: Column
    key: Expression
    values: Floats

    @property
    def is_number(self) -> bool:
        return self.column.kind == "number"

    @cached_property
    def ordered(self) -> Floats:
        return sorted_finite(self.values)

    @cached_property
    def groups(self) -> Groups:
        if self.column.kind == "category":
            return Groups.of_categories(self.column, self.values)
        return Groups.of_numbers(self.key, self.values)

    @cached_property
    def sources(self) -> frozenset[str]:
        return frozenset((self.column.name, *self.column.reads))

    @cached_property
    def wanders(self) -> bool:
        return self.is_number and wanders(self.values)

    @cached_property
    def cells(self) -> Groups:
        """Each category, flag or code is a cell. Quantities and hours get a coarse grid."""
        is_name = self.column.kind == "category" or self.key.operation == "weekday"
        is_flag = np.count_nonzero(np.diff(self.ordered)) < 5
        if is_name or is_flag or len(empty.codes_among(self.ordered)):
            return replace(self.groups, ranges=False)
        return empty.grid_of(self.key, self.values, self.ordered)

    def is_apart_from(self, other: "Variable") -> bool:
        """A derived column follows from its operands by definition, which is no finding."""
        return self.sources.isdisjoint(other.sources)


# For each variable, those that it depends on most, the strongest first, and by how much.
Partners = dict[Variable, dict[Variable, float]]


def variables(
    columns: Sequence[Column], values: Mapping[str, Floats], rng: np.random.Generator
) -> list[Variable]:
    """The variables of an even sample of the rows, which stay in their order."""
    if (rows := len(next(iter(values.values())))) > _MOST_ROWS:
        kept = np.sort(rng.permutation(rows)[:_MOST_ROWS])
        values = {name: cells[kept] for name, cells in values.items()}
    keys = [(each, key) for each in columns for key in _keys(each, values[each.name])]
    return [Variable(k, each, key, evaluate(key, values)) for k, (each, key) in enumerate(keys)]


def _keys(source: Column, cells: Floats) -> Iterator[Expression]:
    """Ids have too few rows each to take part, and a time must span several cycles."""
    few = min(_MOST_CATEGORIES, len(cells) // _ROWS_A_CATEGORY)
    if source.kind == "category" and 2 <= len(source.counts) <= few:
        yield column(source.name)
    if source.kind == "number" and 1 / _LARGEST < np.fmax.reduce(abs(cells)) < _LARGEST:
        yield column(source.name)
    if source.kind == "time":
        times = cells[np.isfinite(cells)]
        for clock, (seconds, cycle) in CLOCKS.items():
            cycles = len(np.unique(times // (seconds * cycle)))
            # A time of day has no date, but goes back at each new day.
            if clock == "hour" and (abs(times) < seconds * cycle).all():
                cycles = 1 + int(np.count_nonzero(np.diff(times) < 0))
            if cycles >= _FEWEST_CYCLES:
                yield apply(clock, column(source.name))


def find_partners(everything: Sequence[Variable], rows: Ints) -> Partners:
    partners = Partners()
    for first in range(0, len(everything), BLOCK_COLUMNS):
        block = everything[first : first + BLOCK_COLUMNS]
        named = {
            k: each.groups.take(rows)
            for k, each in enumerate(block)
            if not each.is_number and len(each.groups) > 5
        }
        shares = _dependence([each.values[rows] for each in block], named)
        for each, row in zip(block, shares, strict=True):
            strongest = np.argsort(-row, kind="stable")[:_MOST_PARTNERS].tolist()
            found = (k for k in strongest if row[k] > 0 and each.is_apart_from(block[k]))
            partners[each] = {block[k]: float(row[k]) for k in found}
    return partners


def _dependence(columns: Sequence[Floats], named_groups: dict[int, Groups]) -> Floats:
    """(columns, columns): about the share of one column's variation that the other explains.

    Numbers are compared by a few waves over their ranks, which finds lines, curves and rings.
    A column in `named_groups`, such as a category, is compared by its groups.
    """
    count, rows = len(columns), len(columns[0])
    waves = np.array([_waves(each) for each in columns])
    flat = waves.reshape(count * _WAVES, rows)
    squares = ((flat @ flat.T) ** 2).reshape(count, _WAVES, -1).sum(axis=1, dtype=float)
    shares: Floats = squares.reshape(count, count, _WAVES) @ np.ones(_WAVES) - 2 * _WAVES**2 / rows
    for index, groups in named_groups.items():
        order = np.argsort(groups.index, kind="stable")
        _, starts, counts = np.unique(groups.index[order], return_index=True, return_counts=True)
        sums = np.add.reduceat(flat[:, order], starts, axis=1)
        between = (sums**2 / counts).sum(axis=1).reshape(count, _WAVES).sum(axis=1)
        chance = _WAVES * (len(counts) + 3) / rows
        shares[index] = shares[:, index] = np.maximum(shares[index], between - chance)
    np.fill_diagonal(shares, 0)
    return shares


def _waves(values: Floats) -> NDArray[np.float32]:
    """(waves, rows): cosines of the ranks, made orthonormal. Equal values share a rank."""
    known = np.flatnonzero(np.isfinite(values))
    order = known[np.argsort(values[known])]
    ordered = values[order]
    waves = np.zeros((_WAVES, len(values)), np.float32)
    waves[:, order] = _waves_in_order((ordered[1:] != ordered[:-1]).tobytes())[:, : len(order)]
    return waves


@lru_cache(maxsize=1)
def _waves_in_order(rises: bytes) -> NDArray[np.float32]:
    """The waves depend only on where the sorted values rise, so columns without ties share them."""
    which = np.append(0, np.frombuffer(rises, bool).cumsum())
    counts = np.bincount(which)
    ranks = ((np.cumsum(counts) - counts / 2) / len(which)).astype(np.float32)
    waves = np.zeros((_WAVES, len(which)), np.float32)
    for k in range(min(_WAVES, len(counts) - 1)):
        wave = np.cos((k + 1) * np.pi * ranks)[which]
        waves[k] = wave - wave.mean()
        waves[k] -= waves[:k].T @ (waves[:k] @ waves[k])
        waves[k] /= max(float(np.linalg.norm(waves[k])), 1e-3)
    return waves

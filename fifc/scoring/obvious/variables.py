"""What may take part in a relation: a column, the hour or weekday of one, or its blanks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.scoring.obvious import empty
from fifc.scoring.obvious.groups import Groups
from fifc.scoring.obvious.tails import sorted_finite
from fifc.scoring.obvious.wandering import wander
from fifc.table.column import Column
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import CLOCKS, Expression, apply, column

MOST_FLAG_VALUES = 5
_MOST_ROWS = 12_000
_MOST_CATEGORIES, _ROWS_A_CATEGORY = 1_000, 5
_FEWEST_CYCLES = 4


@dataclass(frozen=True, eq=False)
class Variable:
    """A column with its `cells` in the sample, or an `aspect` of them: hour, weekday or blank."""

    place: int
    column: Column
    cells: Floats
    aspect: str = ""

    @cached_property
    def key(self) -> Expression:
        cell = column(self.column.name)
        return apply(self.aspect, cell) if self.aspect else cell

    @cached_property
    def values(self) -> Floats:
        return evaluate(self.key, {self.column.name: self.cells}) if self.aspect else self.cells

    @property
    def is_number(self) -> bool:
        return self.column.kind == "number" and not self.aspect

    @cached_property
    def ordered(self) -> Floats:
        return sorted_finite(self.values)

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(self.ordered[1:] != self.ordered[:-1])) + 1

    @cached_property
    def rests_at_an_end(self) -> bool:
        """Whether many rows share its least or greatest value, as the 0 of a pump that is off."""
        many = len(self.ordered) // 10
        return bool((self.ordered[[0, -1]] == self.ordered[[many, -1 - many]]).any())

    @cached_property
    def groups(self) -> Groups:
        if self.column.kind == "category" and not self.aspect:
            return Groups.of_categories(self.column)
        return Groups.of_numbers(self.key, self.ordered)

    @cached_property
    def sources(self) -> frozenset[str]:
        return frozenset((self.column.name, *self.column.reads))

    @cached_property
    def wanders(self) -> bool:
        return self.is_number and bool(wander([self.values])[0])

    @cached_property
    def grid(self) -> Groups:
        """Each category, flag or code is a cell. Quantities and hours get a coarse grid."""
        is_name = self.column.kind == "category" or self.aspect == "weekday"
        if is_name or self.distinct <= MOST_FLAG_VALUES or len(empty.codes_among(self.ordered)):
            return replace(self.groups, ranges=False).of(self.values)
        return empty.grid_of(self.key, self.ordered).of(self.values)

    def is_apart_from(self, other: "Variable") -> bool:
        """A derived column follows from its operands by definition, which is no finding."""
        return self.sources.isdisjoint(other.sources)


def variables(
    columns: Sequence[Column],
    values: Mapping[str, Floats],
    training_rows: int,
    rng: np.random.Generator,
) -> list[Variable]:
    """The variables of an even sample of the rows, which stay in their order."""
    kept: Ints | slice = slice(None)
    if (rows := len(next(iter(values.values())))) > _MOST_ROWS:
        kept = np.sort(rng.permutation(rows)[:_MOST_ROWS])
    found = list[Variable]()
    for each in columns:
        cells = values[each.name][kept]
        few = min(_MOST_CATEGORIES, len(cells) // _ROWS_A_CATEGORY)
        # Ids have too few rows each to take part.
        if each.kind == "number" or (each.kind == "category" and 2 <= len(each.counts) <= few):
            found.append(Variable(len(found), each, cells))
        elif each.kind == "time":
            for clock in _clocks(cells[np.isfinite(cells)]):
                found.append(Variable(len(found), each, cells, clock))
    # These come last, so that they push no column out of its block in the screen.
    for each in columns:
        if each.kind != "text" and 1 <= 20 * each.blanks / training_rows <= 19:
            found.append(Variable(len(found), each, values[each.name][kept], "blank"))
    return found


def _clocks(times: Floats) -> Iterator[str]:
    """The clocks of which the times span several cycles."""
    for clock, (seconds, cycle) in CLOCKS.items():
        cycles = len(np.unique(times // (seconds * cycle)))
        # A time of day has no date, but goes back at each new day.
        if clock == "hour" and (abs(times) < seconds * cycle).all():
            cycles = 1 + int(np.count_nonzero(np.diff(times) < 0))
        if cycles >= _FEWEST_CYCLES:
            yield clock

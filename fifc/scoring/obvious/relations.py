"""Search a table for its few tightest relations, and make a computed column of each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious import empty
from fifc.scoring.obvious.dependence import BLOCK_COLUMNS, dependence
from fifc.scoring.obvious.groups import Groups
from fifc.scoring.obvious.residuals import Context, Regression, Shape
from fifc.scoring.obvious.tails import is_steady, sorted_finite
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import CLOCKS, Expression, apply, column
from fifc.table.schema import Column

# Each computed column costs time in every scorer, so only the best few are kept.
MOST_RESIDUALS, MOST_EMPTY = 8, 6
# A context must narrow a number by this many nats, which is about half of its variance.
LEAST_GAIN = 0.35
_MOST_TARGETS, _MOST_CONTEXTS, _MOST_PAIRS = 24, 6, 60
_SCREEN_ROWS, _FIT_ROWS = 2_000, 20_000
_MOST_CATEGORIES, _ROWS_A_CATEGORY = 1_000, 8
_MOST_PAIR_CELLS = 10_000
_FEWEST_CYCLES = 4


@dataclass(frozen=True)
class Variable:
    """A column, or the hour or weekday of one, with its `values` in the sample."""

    column: Column
    key: Expression
    values: Floats

    @property
    def is_number(self) -> bool:
        return self.column.kind == "number"

    def groups(self) -> Groups:
        if self.column.kind == "category":
            return Groups.of_categories(self.column, self.values)
        return Groups.of_numbers(self.key, self.values)


@dataclass(frozen=True)
class _Relation:
    """The variable `target`, explained by those of its `partners` that the `shape` uses."""

    target: int
    partners: list[int]
    shape: Shape
    gain: float

    @property
    def members(self) -> frozenset[int]:
        return frozenset([self.target, *(self.partners[k] for k in self.shape.contexts)])


def variables(columns: Sequence[Column], values: Mapping[str, Floats]) -> Iterator[Variable]:
    """What may take part in a relation. A time does so only if it spans several cycles."""
    for each in columns:
        key, cells = column(each.name), values[each.name]
        few = min(_MOST_CATEGORIES, len(cells) // _ROWS_A_CATEGORY)
        if each.kind == "number" or (each.kind == "category" and 2 <= len(each.counts) <= few):
            yield Variable(each, key, cells)
        for clock, (seconds, cycle) in CLOCKS.items() if each.kind == "time" else ():
            if len(np.unique(sorted_finite(cells) // (seconds * cycle))) >= _FEWEST_CYCLES:
                yield Variable(each, apply(clock, key), evaluate(apply(clock, key), values))


class Search:
    """The relations among `variables`, whose far-out values should be blank."""

    def __init__(self, variables: Sequence[Variable], rng: np.random.Generator) -> None:
        self._variables, self._rng = variables, rng
        self._groups = cache(lambda index: variables[index].groups())
        self._order = rng.permutation(len(variables[0].values))
        # For each variable, those that it depends on most, and how much.
        self._partners: list[dict[int, float]] = []
        for first in range(0, len(variables), BLOCK_COLUMNS):
            self._screen(first, variables[first : first + BLOCK_COLUMNS])
        self._kept: list[_Relation] = []

    def _screen(self, first: int, block: Sequence[Variable]) -> None:
        rows = self._order[:_SCREEN_ROWS]
        named = {
            k: self._groups(first + k).take(rows)
            for k, each in enumerate(block)
            if not each.is_number and len(self._groups(first + k)) > 5
        }
        shares = dependence([each.values[rows] for each in block], named)
        sources = [{each.column.name, *each.column.reads} for each in block]
        for own, row in zip(sources, shares, strict=True):
            strongest = np.argsort(-row, kind="stable")[: 2 * _MOST_CONTEXTS].tolist()
            # A derived column follows from its operands by definition, which is no finding.
            found = [k for k in strongest if row[k] > 0 and not own & sources[k]]
            self._partners.append({first + k: float(row[k]) for k in found})

    def residuals(self) -> list[tuple[Column, Expression]]:
        """Each number that other variables explain well, with its residual."""
        found, tried = dict[frozenset[int], _Relation](), 0
        for target in sorted(range(len(self._variables)), key=self._priority, reverse=True):
            if tried == _MOST_TARGETS or self._priority(target) < 0.1:
                break
            # A relation checks all of its members, so it is not fitted again the other way round.
            pair = {target, next(iter(self._partners[target]))}
            if _is_measure(self._variables[target]) and not any(pair <= each for each in found):
                relation = self._relation(target, self._candidates(target))
                tried += 1
                if relation.gain >= LEAST_GAIN:
                    found[relation.members] = relation
        kept = []
        for relation in sorted(found.values(), key=self._rank):
            checked_already = frozenset[int]().union(*(each.members for each in self._kept))
            is_news = self._has_named_member(relation) or not relation.members <= checked_already
            if not is_news or len(kept) == MOST_RESIDUALS:
                continue
            relation = self._turned_to_last_member(relation)
            checked = self._variables[relation.target].column
            regression = self._regression(relation.target, relation.partners, _FIT_ROWS)
            if residual := regression.residual(checked.name, relation.shape):
                kept.append((checked, residual))
                self._kept.append(relation)
        return kept

    def _relation(self, target: int, partners: list[int]) -> _Relation:
        shape, gain = self._regression(target, partners, _SCREEN_ROWS).best_shape()
        # Among many columns and few rows, some seem to fit by chance.
        rows = min(len(self._order), _SCREEN_ROWS)
        chance = len(shape.contexts) * 2 * math.log(len(self._variables)) / rows
        return _Relation(target, partners, shape, gain - chance)

    def _rank(self, relation: _Relation) -> float:
        return -relation.gain - self._has_named_member(relation)

    def _has_named_member(self, relation: _Relation) -> bool:
        return not all(self._variables[k].is_number for k in relation.members)

    def _turned_to_last_member(self, relation: _Relation) -> _Relation:
        """A total tends to stand after its parts, and a reason should name the total."""
        last = max(relation.members)
        if (
            last == relation.target
            or relation.shape.tables
            or not _is_measure(self._variables[last])
        ):
            return relation
        turned = self._relation(last, sorted(relation.members - {last}))
        is_as_good = turned.members == relation.members and turned.gain > 0.75 * relation.gain
        return turned if is_as_good else relation

    def empty_cells(self, ordered: Mapping[str, Floats]) -> list[tuple[Column, Expression]]:
        """The best gaps and unseen pairs, of which all together may hold only a few rows."""
        # The gaps of a number that a category explains are those between the categories.
        explained = {each.target for each in self._kept if self._has_named_member(each)}
        numbers = (
            v.column for k, v in enumerate(self._variables) if v.is_number and k not in explained
        )
        found = [(each, empty.gaps(each.name, ordered[each.name])) for each in numbers]
        pairs = {
            (min(one, other), max(one, other)): share
            for one, partners in enumerate(self._partners)
            for other, share in partners.items()
            if share > 0.1 and not any({one, other} <= each.members for each in self._kept)
        }
        for pair in sorted(pairs, key=pairs.__getitem__, reverse=True)[:_MOST_PAIRS]:
            one, other = sorted(pair, key=lambda k: self._variables[k].column.kind != "time")
            if self._variables[other].column.kind != "time":
                found.append((self._variables[other].column, self._unseen_pairs(one, other)))
        useful = [(checked, cells) for checked, cells in found if cells and cells.power > 0.04]
        kept, rows_left = [], max(6, len(self._order) // 400)
        for checked, cells in sorted(useful, key=lambda each: -each[1].power):
            # New rows fall there about as often as training rows did, or once if none did.
            if len(kept) < MOST_EMPTY and cells.seen + 1 <= rows_left:
                kept.append((checked, cells.expression))
                rows_left -= cells.seen + 1
        return kept

    def _unseen_pairs(self, *pair: int) -> empty.EmptyCells | None:
        one, other = map(self._groups, pair)
        if one.ranges and other.ranges:
            one, other = (
                empty.grid_of(self._variables[k].key, self._variables[k].values) for k in pair
            )
        if one.ranges != other.ranges or len(one) * len(other) > _MOST_PAIR_CELLS:
            return None
        return empty.unseen_pairs(one, other)

    def _priority(self, target: int) -> float:
        """Numbers that a category or a time explains come first, since people think of those."""
        shares = self._partners[target].items()
        return max(
            (share + 3 * (share > 0.4 and not self._variables[k].is_number) for k, share in shares),
            default=0.0,
        )

    def _candidates(self, target: int) -> list[int]:
        """The strongest partners. A weak one may matter once they are taken out, so small tables
        offer all their variables."""
        chosen = list(self._partners[target])[:_MOST_CONTEXTS]
        own = {(checked := self._variables[target].column).name, *checked.reads}
        for index, each in enumerate(self._variables[: 4 * _MOST_CONTEXTS]):
            is_free = not own & {each.column.name, *each.column.reads}
            if len(chosen) < 2 * _MOST_CONTEXTS and index not in chosen and is_free:
                chosen.append(index)
        return chosen

    def _regression(self, target: int, partners: Sequence[int], most_rows: int) -> Regression:
        largest = max(len(self._groups(k)) for k in partners)
        rows = self._order[: max(most_rows, 20 * largest)]
        contexts = [
            Context(
                self._groups(k), each.values if (each := self._variables[k]).is_number else None
            )
            for k in partners
        ]
        return Regression(self._variables[target].values[rows], [c.take(rows) for c in contexts])


def _is_measure(variable: Variable) -> bool:
    """Flags and other numbers with very few values are left to the search for unseen pairs."""
    ordered = sorted_finite(variable.values)
    return variable.is_number and not is_steady(ordered) and np.count_nonzero(np.diff(ordered)) > 4

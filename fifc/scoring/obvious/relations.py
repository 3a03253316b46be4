"""Search a table for its few tightest relations, and make a computed column of each."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious import empty
from fifc.scoring.obvious.checks import Check, residual_check
from fifc.scoring.obvious.partners import SCREEN_ROWS, Partners
from fifc.scoring.obvious.residuals import Context, Regression, Shape
from fifc.scoring.obvious.tails import is_steady
from fifc.scoring.obvious.variables import MOST_FLAG_VALUES, Variable
from fifc.table.column import Column

# Each computed column costs time in every scorer, so only the best few are kept.
MOST_RESIDUALS, MOST_EMPTY = 8, 4
# A context must narrow a number by this many nats, which is about half of its variance.
LEAST_GAIN = 0.35
_LEAST_DEPENDENCE = 0.1
_MOST_TARGETS, _MOST_CONTEXTS, _MOST_PAIRS = 12, 10, 30
_FIT_ROWS = 5_000
_MOST_PAIR_CELLS = 10_000


@dataclass(frozen=True)
class _Relation:
    """The number `target`, explained by those of the `candidates` that the `shape` uses."""

    target: Variable
    candidates: list[Variable]
    shape: Shape
    gain: float

    @property
    def members(self) -> set[Variable]:
        return {self.target, *(self.candidates[k] for k in self.shape.contexts)}

    @property
    def is_named(self) -> bool:
        """Whether a category or a time takes part. People think of those relations first."""
        return not all(each.is_number for each in self.members)


class Search:
    """The relations among `variables`. In them and in `values`, far-out cells should be blank."""

    def __init__(
        self, variables: Sequence[Variable], values: Mapping[str, Floats], rng: np.random.Generator
    ) -> None:
        self._variables, self._values = variables, values
        self._order = rng.permutation(len(variables[0].values))
        self._partners = Partners.among(variables, np.sort(self._order[:SCREEN_ROWS]))
        self._kept: list[_Relation] = []
        self._contexts: dict[tuple[Variable, int], Context] = {}

    def residuals(self) -> list[Check]:
        """A check for each number that other variables explain well."""
        checks, covered = list[Check](), set[Variable]()
        for found in sorted(self._relations(), key=lambda each: -each.gain - each.is_named):
            if len(checks) == MOST_RESIDUALS or (found.members <= covered and not found.is_named):
                continue
            relation = self._turned_to_last_member(found)
            regression = self._regression(relation.target, relation.candidates, _FIT_ROWS)
            name = relation.target.column.name
            residual = regression.residual(name, relation.shape)
            check = residual and residual_check(name, residual, self._values)
            if check and (check.is_tidy or relation.is_named):
                checks.append(check)
                covered |= relation.members
                self._kept.append(relation)
        return checks

    def _relations(self) -> list[_Relation]:
        found, tried = list[_Relation](), 0
        for target in self._targets():
            if tried == _MOST_TARGETS:
                break
            # A relation checks all of its members, so it is not fitted again the other way round.
            pair = {target, self._variables[self._partners.of(target)[0]]}
            if _is_measure(target) and not any(pair <= each.members for each in found):
                relation, tried = self._relation(target, self._candidates(target)), tried + 1
                is_new = all(relation.members != each.members for each in found)
                if relation.gain >= LEAST_GAIN and is_new:
                    found.append(relation)
        return found

    def _targets(self) -> list[Variable]:
        """The most dependent variables first, and before all, those that a name explains."""
        places, shares = self._partners.places, self._partners.shares
        is_name = np.array([not each.is_number for each in self._variables])
        priority = shares.max(axis=1) + 3 * (is_name[places] & (shares > 0.4)).any(axis=1)
        order = np.argsort(-priority, kind="stable")
        return [self._variables[place] for place in order[priority[order] >= _LEAST_DEPENDENCE]]

    def _candidates(self, target: Variable) -> list[Variable]:
        """The strongest partners and then any others, which may matter once those are taken out."""
        others = (
            each for each in self._variables[: 2 * _MOST_CONTEXTS] if each.is_apart_from(target)
        )
        partners = (self._variables[place] for place in self._partners.of(target))
        return list(dict.fromkeys([*partners, *others]))[:_MOST_CONTEXTS]

    def _relation(self, target: Variable, candidates: list[Variable]) -> _Relation:
        shape, gain = self._regression(target, candidates, SCREEN_ROWS).best_shape()
        # Among many columns and few rows, some seem to fit by chance.
        rows = min(len(self._order), SCREEN_ROWS)
        chance = len(shape.contexts) * 2 * math.log(len(self._variables)) / rows
        relation = _Relation(target, candidates, shape, gain - chance)
        # A few rows show little of where a relation among numbers breaks, unless it is very tight.
        return relation if relation.is_named else replace(relation, gain=relation.gain - 60 / rows)

    def _regression(self, target: Variable, candidates: list[Variable], least: int) -> Regression:
        count = max(least, *(20 * len(each.groups) for each in candidates))
        contexts = [self._context(each, count) for each in candidates]
        return Regression(target.values[self._order[:count]], contexts)

    def _context(self, variable: Variable, count: int) -> Context:
        if (variable, count) not in self._contexts:
            values = variable.values[self._order[:count]]
            numbers = values if variable.is_number else None
            self._contexts[variable, count] = Context(variable.groups.of(values), numbers)
        return self._contexts[variable, count]

    def _turned_to_last_member(self, relation: _Relation) -> _Relation:
        """A total tends to stand after its parts, and a reason should name the total."""
        *others, last = sorted(relation.members, key=lambda each: each.place)
        if last is relation.target or relation.shape.tables or not _is_measure(last):
            return relation
        turned = self._relation(last, others)
        is_as_good = turned.members == relation.members and turned.gain > 0.75 * relation.gain
        return turned if is_as_good else relation

    def empty_cells(self, gapped: Container[str]) -> list[Check]:
        """The best gaps and unseen pairs, which together may raise only a few false alarms.

        Gaps are sought in the numbers that `gapped` names.
        """
        # The gaps of a number that a category explains are those between the categories.
        explained = {each.target for each in self._kept if each.is_named}
        found = [
            (each, empty.gaps(each.column.name, each.ordered))
            for each in self._variables
            if each.is_number and each.column.name in gapped and each not in explained
        ]
        found += [(other, _unseen_pairs(one, other)) for one, other in self._unexplained_pairs()]
        useful = [(each, cells) for each, cells in found if cells and cells.power > 0.02]
        checks, budget = (
            list[Check](),
            max(3, min(len(self._order) // 200, 8), len(self._order) // 500),
        )
        for each, cells in sorted(useful, key=lambda pair: -pair[1].power):
            if len(checks) < MOST_EMPTY and cells.false_alarms <= budget:
                marker = Column("", expression=cells.expression, checks=each.column.name)
                checks.append(Check(marker, np.array([[-math.inf], [0.0], [0.5]])))
                budget -= cells.false_alarms
        return checks

    def _unexplained_pairs(self) -> list[tuple[Variable, ...]]:
        """The most dependent pairs, with any aspect first, since the second is the one checked."""
        strongest = dict[tuple[Variable, ...], None]()
        for places in self._partners.pairs(_LEAST_DEPENDENCE):
            if len(strongest) == _MOST_PAIRS:
                break
            both = {self._variables[place] for place in places}
            # A residual measures distance, and so may miss a state that is wrong for its context.
            measures = list(filter(_is_measure, both))
            has_states = len(measures) == 1 and measures[0].rests_at_an_end
            if has_states or not any(both <= each.members for each in self._kept):
                strongest[tuple(sorted(both, key=lambda each: (not each.aspect, each.place)))] = (
                    None
                )
        return [
            pair
            for pair in strongest
            if not pair[1].aspect and not any(each.wanders for each in pair)
        ]


def _unseen_pairs(one: Variable, other: Variable) -> empty.EmptyCells | None:
    first, second = one.grid, other.grid
    return (
        empty.unseen_pairs(first, second) if len(first) * len(second) <= _MOST_PAIR_CELLS else None
    )


def _is_measure(variable: Variable) -> bool:
    """Flags and other numbers with very few values are left to the search for unseen pairs."""
    if not variable.is_number or is_steady(variable.ordered):
        return False
    return variable.distinct > MOST_FLAG_VALUES

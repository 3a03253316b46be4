"""Which alerts came and went between two models on the same rows, in groups with conditions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.scoring import scan
from fifc.scoring.conditions import cover
from fifc.scoring.program import Program
from fifc.table.rows import Rows
from fifc.table.schema import Schema
from fifc.table.table import Table

MOST_GROUPS = 5
_EXAMPLES = 3
# A condition says little about a group that is a smaller share of its rows than this.
_LEAST_PRECISION = 0.1
# Conditions are chosen on about so many cells, and then counted on all the rows.
_SAMPLE_CELLS = 1_000_000
_FEWEST_SAMPLED = 200


@dataclass(frozen=True)
class Group:
    """`count` changed rows, for which `condition` is the first that holds. The rest have none.

    It also holds for `others` rows that did not change so. `examples` are row numbers, from 1.
    """

    condition: str | None
    count: int
    others: int
    examples: list[int]


@dataclass(frozen=True)
class AlertChanges:
    """`invalid` rows are those that one of the models cannot score, and are not among `rows`."""

    rows: int
    invalid: int
    came: int
    went: int
    stayed: int
    came_groups: list[Group]
    went_groups: list[Group]


@dataclass(frozen=True)
class Judged:
    """Rows as one program reads them, and their `scores`, with NaN for an invalid row."""

    program: Program
    rows: Table | Rows
    scores: Floats

    @cached_property
    def alerts(self) -> Bools:
        return self.scores > self.program.threshold

    def matrices(self) -> Iterator[tuple[slice, Floats]]:
        """Each batch's place among the rows, and its matrix of the user's columns."""
        schema, start = self.schema, 0
        parts: Iterable[Rows] = (
            (batch.typed(schema.inputs)[0] for batch in self.rows.batches())
            if isinstance(self.rows, Table)
            else [self.rows]
        )
        for part in parts:
            yield slice(start, start := start + len(part)), schema.encode(part)

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.program.schema.own_columns, self.program.schema.operands)

    def groups(self, changed: Bools, valid: Bools) -> list[Group]:
        """The `changed` rows in groups, by conditions that tell them from other `valid` rows."""
        if not changed.any():
            return []
        found = cover(self.schema, *self._samples(changed, valid & ~changed), MOST_GROUPS)
        # A condition that fits a single row would describe no group.
        conditions = [each for each in found if each.covered.sum() > 1]
        holds = np.zeros((len(conditions), len(changed)), bool)
        for span, matrix in self.matrices() if conditions else ():
            holds[:, span] = [each.holds(matrix) for each in conditions]
        groups, left = [], changed
        for condition, fits in zip(conditions, holds & valid, strict=True):
            if (left & fits).sum() >= _LEAST_PRECISION * fits.sum():
                groups.append(
                    self._group(condition.text, left & fits, int((fits & ~changed).sum()))
                )
                left = left & ~fits
        return [each for each in (*groups, self._group(None, left, 0)) if each.count]

    def _samples(self, *kinds: Bools) -> tuple[Floats, Floats]:
        """For each of two kinds of row, the matrix of a sample. They keep their proportions."""
        share = _SAMPLE_CELLS / len(self.schema.columns) / len(self.scores)
        chosen = np.zeros(len(self.scores), bool)
        for positions in map(np.flatnonzero, kinds):
            count = min(max(int(share * len(positions)), _FEWEST_SAMPLED), len(positions))
            chosen[np.random.default_rng(0).choice(positions, count, replace=False)] = True
        matrix = np.vstack([part[chosen[span]] for span, part in self.matrices()])
        return matrix[kinds[0][chosen]], matrix[kinds[1][chosen]]

    def _group(self, condition: str | None, members: Bools, others: int) -> Group:
        # A place among the rows that a model keeps is no row number that the user could look up.
        examples = scan.oddest(np.where(members, self.scores, np.nan), _EXAMPLES) + 1
        numbers = examples.tolist() if isinstance(self.rows, Table) else []
        return Group(condition, int(members.sum()), others, numbers)


@dataclass(frozen=True)
class Comparison:
    """The same rows, judged by two models."""

    old: Judged
    new: Judged

    @cached_property
    def valid(self) -> Bools:
        return ~np.isnan(self.old.scores) & ~np.isnan(self.new.scores)

    @cached_property
    def came(self) -> Bools:
        return self.valid & self.new.alerts & ~self.old.alerts

    @cached_property
    def went(self) -> Bools:
        return self.valid & self.old.alerts & ~self.new.alerts

    def changes(self) -> AlertChanges:
        """Each alert is described in the columns of the model that flags it."""
        valid, came, went = self.valid, self.came, self.went
        return AlertChanges(
            rows=int(valid.sum()),
            invalid=int((~valid).sum()),
            came=int(came.sum()),
            went=int(went.sum()),
            stayed=int((self.old.alerts & self.new.alerts).sum()),
            came_groups=self.new.groups(came, valid),
            went_groups=self.old.groups(went, valid),
        )

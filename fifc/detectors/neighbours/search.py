"""The scorer of the detectors that compare a row with its nearest training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.detectors.classic import Classic
from fifc.detectors.inputs import FARTHEST, Inputs, total
from fifc.errors import require

# Rows are searched in chunks of about this many distances, which bounds memory.
_CHUNK = 262_144


@dataclass(frozen=True)
class Neighbours(Classic):
    """`rows` (rows, columns) are training rows, of which the `count` nearest, once scaled, decide.

    With no `radius`, the score is the distance to the last of them. Otherwise it is the local
    outlier factor: mean(max(distance, `radius`)) * mean(`density`), both (rows,).

    A row is not its own neighbour: the nearest is skipped if its squared distance is at most
    `same`. Of equally near rows, the earlier comes first.
    """

    inputs: Inputs
    rows: Floats
    count: int
    same: float
    radius: Floats
    density: Floats

    template: ClassVar[str] = "neighbours"
    holds_rows: ClassVar[bool] = True
    # Each run of this many rows lies close together, so that a search can skip whole runs.
    run: ClassVar[int] = 64

    def __post_init__(self) -> None:
        require(
            self.rows.shape[1:] == (len(self.inputs),)
            and 1 <= self.count < len(self.rows)
            and 0 < self.same < np.inf
            and self.radius.shape == self.density.shape in ((0,), (len(self.rows),))
            and all((abs(each) <= 1e40 * FARTHEST).all() for each in (self.radius, self.density)),
            "the table of neighbours is not sound",
        )

    @cached_property
    def table(self) -> Floats:
        return self.inputs.scaled(self.rows)

    @property
    def crowding(self) -> Floats:
        return np.column_stack([self.radius, self.density])

    def fits(self, columns: int) -> bool:
        return columns == len(self.inputs)

    def scores(self, matrix: Floats) -> Floats:
        scores = [np.zeros(0)]
        for _, near, distances in self.search(self.inputs.scaled(matrix)):
            if len(self.radius):
                reach = np.maximum(distances, self.radius[near]).mean(axis=1)
                scores.append(reach * self.density[near].mean(axis=1))
            else:
                scores.append(distances[:, -1].copy())
        return np.concatenate(scores)

    def attribution(self, matrix: Floats) -> Floats:
        """Each column's share of the squared distances to the neighbours."""
        attribution = [np.zeros((0, len(self.inputs)))]
        for z, near, _ in self.search(self.inputs.scaled(matrix)):
            squares = sum(((z - self.table[each]) ** 2 for each in near.T), np.zeros_like(z))
            attribution.append(squares)
        return np.where(np.isnan(matrix), 0.0, np.concatenate(attribution))

    def search(self, scaled: Floats) -> Iterator[tuple[Floats, Ints, Floats]]:
        """Chunks of `scaled`, with their neighbours and distances (chunk, count), nearest first."""
        step = max(_CHUNK // len(self.rows), 1)
        for start in range(0, len(scaled), step):
            z = scaled[start : start + step]
            asking, near = self._candidates(z)
            squares = self._squares(z, asking, near)
            order = np.lexsort((squares, asking))
            first = np.searchsorted(asking, np.arange(len(z)))
            first += squares[order[first]] <= self.same
            chosen = order[first[:, None] + np.arange(self.count)]
            found = squares[chosen]
            yield z, near[chosen], np.sqrt(np.where(found > self.same, found, 0.0))

    @cached_property
    def _probe(self) -> Floats:
        """[z, 1] @ this is the squared distance to each row, less z's own squared length."""
        return np.vstack([-2 * self.table.T, (self.table**2).sum(axis=1)])

    def _candidates(self, z: Floats) -> tuple[Ints, Ints]:
        """One matrix product finds pairs (row of `z`, training row) that hold all the nearest."""
        rough = np.column_stack([z, np.ones(len(z))]) @ self._probe
        # The least of each group is a different row, so the neighbours are no farther than those.
        groups = min(len(self.rows), max(256, 4 * self.count))
        whole = len(self.rows) // groups * groups
        least = rough[:, :whole].reshape(len(z), -1, groups).min(axis=1)
        bound = np.partition(least, self.count, axis=1)[:, self.count]
        rounding = 1e-14 * (len(self.inputs) + 2) * (abs(bound) + 2 * (z * z).sum(axis=1))
        return np.divmod(np.flatnonzero(rough <= (bound + rounding)[:, None]), len(self.rows))

    def _squares(self, z: Floats, asking: Ints, near: Ints) -> Floats:
        """The exact squared distances of those pairs, so that exports agree on which rows tie."""
        step = max(_CHUNK // len(self.inputs), 1)
        parts = (slice(start, start + step) for start in range(0, len(near), step))
        gaps = (z[asking[part]] - self.table[near[part]] for part in parts)
        return np.concatenate([total(gap * gap) for gap in gaps])

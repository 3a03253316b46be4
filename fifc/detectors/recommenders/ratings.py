"""The scorer of the detectors that expect a value for each pair of a user and an item."""

from dataclasses import dataclass, field

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.detectors.classic import Classic
from fifc.detectors.inputs import is_moderate
from fifc.errors import require


def find(among: Floats | Ints, wanted: Floats | Ints) -> Ints:
    """Each wanted value's index in a sorted array, or the array's length if it is not there."""
    indices = np.searchsorted(among, wanted)
    return np.where(np.append(among, np.nan)[indices] == wanted, indices, len(among))


@dataclass(frozen=True)
class Party:
    """The users or the items: those of matrix column `column`, known by their sorted `codes`.

    `factors` is (codes + 1, factors); its last line serves strangers and blanks.
    """

    column: int
    codes: Floats
    factors: Floats

    def __post_init__(self) -> None:
        require(
            self.codes.ndim == 1
            and self.factors.shape[:-1] == (len(self.codes) + 1,)
            and is_moderate(self.factors),
            "the factors do not fit the users and items",
        )

    def of(self, matrix: Floats) -> Ints:
        return find(self.codes, matrix[:, self.column])


@dataclass(frozen=True)
class Ratings(Classic):
    """expected = `mean` + `unit` * (user's factors . item's factors), within the training range.

    The score is |value - expected| / `error`, the usual error, and 0 for a blank value. A row must
    not explain itself, so the training rows' `pairs` (sorted, user * items' lines + item) expect
    `held_out` instead, which came from a fit without them.
    """

    users: Party
    items: Party
    column: int
    mean: float
    unit: float
    least: float
    greatest: float
    error: float = 1.0
    pairs: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    held_out: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        require(
            self.users.factors.shape[1] == self.items.factors.shape[1]
            and self.pairs.shape == self.held_out.shape == (self.pairs.size,)
            and np.isfinite([self.mean, self.unit, self.least, self.greatest, self.error]).all()
            and np.isfinite(self.held_out).all()
            and self.error > 0,
            "the expected values are not sound",
        )

    def fits(self, columns: int) -> bool:
        read = (self.users.column, self.items.column, self.column)
        return all(0 <= column < columns for column in read)

    def pair(self, users: Ints, items: Ints) -> Ints:
        return users * len(self.items.factors) + items

    def unbounded(self, users: Ints, items: Ints) -> Floats:
        """The expected value before it is held to the training range."""
        dot = np.einsum("rf,rf->r", self.users.factors[users], self.items.factors[items])
        with np.errstate(over="ignore"):
            expected: Floats = self.mean + self.unit * dot
        return expected

    def expected(self, users: Ints, items: Ints) -> Floats:
        seen = find(self.pairs, self.pair(users, items))
        fresh = self.unbounded(users, items).clip(self.least, self.greatest)
        return np.where(seen < len(self.pairs), np.append(self.held_out, 0.0)[seen], fresh)

    def recommender(self) -> "Ratings":
        return self

    @property
    def pair_columns(self) -> tuple[int, int]:
        return self.users.column, self.items.column

    def expect(self, users: Floats, items: Floats) -> Floats:
        return self.expected(find(self.users.codes, users), find(self.items.codes, items))

    def best_items(self, user: float, top: int) -> list[tuple[float, float]] | None:
        (who,) = find(self.users.codes, np.array([user]))
        if who == len(self.users.codes):
            return None
        items = np.arange(len(self.items.codes))
        items = items[~np.isin(self.pair(who, items), self.pairs)]
        # Many values may be held to the top of the range, so they are ranked before that.
        ranked = np.argsort(-self.unbounded(np.full_like(items, who), items), kind="stable")
        best = items[ranked[:top]]
        expected = self.expected(np.full_like(best, who), best)
        return list(zip(self.items.codes[best].tolist(), expected.tolist(), strict=True))

    def expectations(self, matrix: Floats) -> dict[int, Floats]:
        return {self.column: self.expected(self.users.of(matrix), self.items.of(matrix))}

    def scores(self, matrix: Floats) -> Floats:
        with np.errstate(over="ignore"):
            expected = self.expectations(matrix)[self.column]
            surprise = abs(matrix[:, self.column] - expected) / self.error
        return np.minimum(np.nan_to_num(surprise), self.top_score)

    def attribution(self, matrix: Floats) -> Floats:
        attribution = np.zeros(matrix.shape)
        attribution[:, self.column] = self.scores(matrix)
        return attribution

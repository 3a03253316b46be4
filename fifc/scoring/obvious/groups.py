"""Rows in groups by one context, and what a number usually is in each group."""

from dataclasses import dataclass, field

import numpy as np

from fifc.arrays import Floats, Ints, steps_of
from fifc.scoring.rounding import round_near
from fifc.table.column import Column
from fifc.table.expressions.tree import Expression, column, step_table

# A spread is the distance from the centre within which this share of the values lie.
SPREAD_SHARE = 0.8
# A group's own spread counts for as much as everyone's once it has this many rows.
_PRIOR_ROWS = 10
# A group needs this many rows to show that it is unlike the others, as by a spread so much wider.
FEWEST_APART, _WIDER = 5, 10
_MOST_BINS, _ROWS_A_BIN = 32, 25


@dataclass(frozen=True)
class Groups:
    """A row is in group k when k of the `edges` are at or below its `key`.

    The groups are `ranges` if they are bins of a number, and otherwise each one is a single
    category or value. Once rows are placed in them, `index` (rows,) holds k, or -1 for a blank key.
    """

    key: Expression
    edges: Floats
    ranges: bool = False
    index: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of_categories(cls, categories: Column) -> "Groups":
        """One group for each known category, and a last, empty one for all new categories."""
        known, last, new = categories.codes[1:-1], *categories.codes[-2:]
        edges = np.array([*known, round(last + (new - last) / 4, 9)])
        return cls(column(categories.name), edges)

    @classmethod
    def of_numbers(cls, key: Expression, ordered: Floats) -> "Groups":
        """One group for each value if they are few, and otherwise bins of about equal counts."""
        if np.count_nonzero(ordered[1:] != ordered[:-1]) < min(_MOST_BINS, len(ordered) // 4):
            distinct, counts = np.unique(ordered, return_counts=True)
            # If some values are rare, new ones will turn up between them.
            has_more = bool((counts < 4).sum() > len(ordered) // 500)
            return cls(key, distinct[1:] / 2 + distinct[:-1] / 2, ranges=has_more)
        if not len(ordered):
            return cls(key, ordered)
        bins = min(_MOST_BINS, max(len(ordered) // _ROWS_A_BIN, 2))
        bounds = np.unique(ordered[np.linspace(0, len(ordered) - 1, bins + 1).astype(int)])
        widths = np.diff(bounds / 2)
        edges = round_near(bounds[1:-1], np.minimum(widths[1:], widths[:-1]) / 2)
        return cls(key, np.unique(edges), ranges=True)

    def __len__(self) -> int:
        return len(self.edges) + 1

    def of(self, keys: Floats) -> "Groups":
        """The same groups, with rows of these keys placed in them."""
        index = np.where(np.isnan(keys), -1, steps_of(self.edges, keys))
        return Groups(self.key, self.edges, self.ranges, index)

    def take(self, rows: Ints) -> "Groups":
        return Groups(self.key, self.edges, self.ranges, self.index.take(rows))

    def counts(self) -> Ints:
        return np.bincount(self.index + 1, minlength=len(self) + 1)[1:]

    def means(self, values: Floats) -> Floats:
        """(groups,), for values and keys with no blanks."""
        return np.bincount(self.index, values, len(self)) / np.maximum(self.counts(), 1)

    def quantiles(self, values: Floats, share: float) -> Floats:
        """(groups,), for values and keys with no blanks. An empty group gets 0."""
        order = np.argsort(values)
        keys = self.index[order].astype(np.min_scalar_type(len(self)))
        ordered, counts = values[order[np.argsort(keys, kind="stable")]], self.counts()
        places = np.cumsum(counts) - counts + (share * (counts - 1)).astype(int)
        return np.where(counts > 0, ordered[np.minimum(places, len(values) - 1)], 0.0)

    def table(self, values: Floats, within: Floats) -> Expression:
        """Each group's value as an expression, rounded to `within` (groups,)."""
        short = round_near(values, within)
        changes = np.flatnonzero(short[1:] != short[:-1])
        return step_table(self.key, self.edges[changes], [short[0], *short[changes + 1]])


def spread_of(deviations: Floats, share: float = SPREAD_SHARE) -> float:
    sizes = abs(deviations)
    sizes.sort()
    return float(sizes[int(share * (len(sizes) - 1))])


def median(values: Floats) -> float:
    """On a thousand values, this takes a fifth of the time of `np.median`."""
    ordered, middle = np.sort(values), len(values) // 2
    return float(ordered[middle] / 2 + ordered[-1 - middle] / 2)


def group_centres(groups: Groups, values: Floats) -> tuple[Floats, Floats]:
    """Each group's median, and how far off that may be, for values and keys with no blanks.

    A group with few rows leans on the median of all rows, and an empty group takes that median.
    """
    counts, own = groups.counts(), groups.quantiles(values, 0.5)
    overall = median(values)
    between = spread_of(own[groups.index] - overall, 0.95)
    within = spread_of(values - own[groups.index])
    # A group that is plainly unlike the others has little to learn from them, however small it is.
    apart = np.where(counts >= FEWEST_APART, abs(own - overall) - 3 * within, 0.0)
    noise = np.minimum(within / np.maximum(apart, between), 1e3) ** 2 if between else 0.0
    trust = counts / np.maximum(counts + noise, 1e-9)
    # One or two rows may be outliers themselves, so they say little about their group.
    doubt = np.where(counts < 3, between + abs(own - overall) * trust, 0.0)
    return overall + trust * (own - overall), doubt


def group_spreads(groups: Groups, deviations: Floats, least: float) -> Floats:
    """Each group's spread, at least `least`. A group with few rows leans on that of all rows."""
    counts = groups.counts()
    own = np.maximum(groups.quantiles(abs(deviations), SPREAD_SHARE), least)
    overall = max(spread_of(deviations), least)
    is_apart = (counts >= FEWEST_APART) & (own > _WIDER * overall)
    trust = np.where(is_apart, 1.0, counts / (counts + _PRIOR_ROWS))
    spreads: Floats = own**trust * overall ** (1 - trust)
    if groups.ranges:
        # A spread changes smoothly along a number, though one bin may be full of equal rows.
        beside = np.concatenate([spreads[:1], spreads, spreads[-1:]])
        spreads = np.maximum(spreads, np.maximum(beside[2:], beside[:-2]) / 2)
    return spreads * (1 + 2 / np.maximum(counts, 1))

"""What is usual in a column, and how rare any other value is."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fifc.scoring.rounding import round_down, round_up
from fifc.table.column import Column
from fifc.table.ordered import Ordered

# A category or a blank is unusual below this share of the rows, if another is far commoner.
_UNUSUAL_SHARE, _COMMONER = 0.2, 3
_TAIL_SHARES = (0.05, 0.01, 0.001)
USUAL = 1.0


@dataclass(frozen=True)
class Rarity:
    """A step table of shares of the training rows, with `USUAL` for a value that is not unusual.

    A category's or a blank's share is its own. A number's is at least that of the rows as far out.
    """

    edges: tuple[float, ...] = ()
    shares: tuple[float, ...] = (USUAL,)
    blank: float = USUAL

    @classmethod
    def of(cls, column: Column, rows: int) -> "Rarity":
        if not rows or column.kind == "text" or column.marks_empty_cells:
            return cls()
        commonest = max(column.blanks, column.counts[0] if column.counts else rows - column.blanks)

        def share(count: int) -> float:
            is_unusual = count < _UNUSUAL_SHARE * rows and _COMMONER * count <= commonest
            return float(f"{count / rows:.2g}") if is_unusual else USUAL

        blank = USUAL if column.is_computed else share(column.blanks)
        if column.kind == "category":
            steps = list(zip(column.codes, map(share, (*column.counts, 0)), strict=True))
        else:
            steps = _tail_steps(column, share(rows - column.blanks), rows)
        steps = [step for k, step in enumerate(steps) if not k or step[1] != steps[k - 1][1]]
        return cls(tuple(edge for edge, _ in steps[1:]), tuple(each for _, each in steps), blank)

    def share(self, value: float) -> float:
        return self.blank if math.isnan(value) else self.shares[bisect_right(self.edges, value)]


def _tail_steps(column: Column, middle: float, rows: int) -> list[tuple[float, float]]:
    """(edge, share from there on), where `middle` is the share of a value in the usual range."""
    bounds = (*usual_range(column), *column.tails)
    # In a short table, the few rows past the usual range are a greater share.
    past_usual = max(_TAIL_SHARES[0], math.ceil(100 * min(max(rows // 8, 1), 3) / rows) / 100)
    steps = [(-math.inf, middle)]
    shares = [min(each, middle) for each in (past_usual, *_TAIL_SHARES[1:])]
    lowest, highest = math.inf, -math.inf
    for low, high, share in zip(bounds[::2], bounds[1::2], shares, strict=False):
        lowest, highest = min(lowest, low), max(highest, high)
        steps[:1] = [(-math.inf, share), (lowest, steps[0][1])]
        steps.append((math.nextafter(highest, math.inf), share))
    return steps


def without_outliers(columns: Sequence[Column], inside: Ordered) -> list[Column]:
    """The number columns, with usual ranges that end at the values `inside` their limits."""
    low, high = np.reshape([each.usual or (math.nan,) * 2 for each in columns], (-1, 2)).T
    least, greatest, found = inside.at(0), inside.at(inside.counts - 1), list(columns)
    for k in np.flatnonzero(((low < least) | (high > greatest)) & (inside.counts > 0)).tolist():
        first, last = float(least[k]), float(greatest[k])
        within = (last / 2 - first / 2) / 10
        ends = np.clip([low[k], high[k]], round_down(first, within), round_up(last, within))
        found[k] = columns[k].changed(usual=tuple(ends.tolist()))
    return found


def with_tails(columns: Sequence[Column], ordered: Ordered) -> list[Column]:
    """The number columns with the bounds of their tails."""
    low, high = np.reshape([each.usual or (0, 0) for each in columns], (-1, 2)).T
    widths = high / 2 - low / 2, ordered.at(ordered.counts - 1) / 2 - ordered.at(0) / 2
    within = np.where(widths[0], *widths) / 10
    beyond = np.outer(_TAIL_SHARES[1:], ordered.counts).astype(np.int64)
    lows = round_down(ordered.at(beyond), within)
    highs = round_up(ordered.at(ordered.counts - 1 - beyond), within)
    tails = zip(*np.stack([lows, highs], axis=1).reshape(2 * len(lows), -1).tolist(), strict=True)
    return [
        column.changed(tails=bounds) if column.usual and count else column
        for column, bounds, count in zip(columns, tails, ordered.counts.tolist(), strict=True)
    ]


def usual_range(column: Column) -> list[float]:
    """The middle 90% of a number. An end that would give away its extreme is rounded outwards."""
    if not column.usual:
        return []
    low, high = column.usual
    within = (high / 2 - low / 2) / 5
    return [
        round_down(low, within) if low == column.least else low,
        round_up(high, within) if high == column.greatest else high,
    ]


def usual(column: Column, rows: int) -> list[float] | list[str]:
    """A number's usual range, or up to three usual categories. It is empty if blanks are usual."""
    rarity = Rarity.of(column, rows)
    if column.kind in ("number", "time"):
        return usual_range(column) if USUAL in rarity.shares else []
    commonest = zip(column.categories[:3], column.codes, strict=False)
    return [category for category, code in commonest if rarity.share(code) == USUAL]


def far_bounds(column: Column) -> tuple[float, float]:
    """A number outside these, half a training range out, is named before all others.

    A plain forest treats it like the greatest value that it saw, so its attribution is too small.
    """
    reach = column.greatest / 2 - column.least / 2
    if column.kind not in ("number", "time") or not reach:
        return -math.inf, math.inf
    return round_down(column.least - reach, reach / 2), round_up(column.greatest + reach, reach / 2)

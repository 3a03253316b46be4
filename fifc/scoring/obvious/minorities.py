"""Small groups with a level of their own, such as wholesale orders or the hours of the night.

They are too few for the search for relations, and their column's limits would call them outliers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.scoring.obvious.checks import CAUTION, Check, residual_check
from fifc.scoring.obvious.groups import FEWEST_APART
from fifc.scoring.obvious.residuals import Context, Regression
from fifc.scoring.obvious.tails import fit_limits
from fifc.scoring.obvious.variables import Variable, variables
from fifc.table.column import Column
from fifc.table.ordered import Ordered

# A value is remote at this many times the reach of the middle 80% of its column.
_REACHES = 4
# A group stands apart if this share of its rows are remote.
_REMOTE_SHARE = 0.8
_FEWEST_ROWS, _MOST_MINORITIES = 10, 3


@dataclass(frozen=True)
class Minority:
    """The `rows` of the groups of a `context` in which a `number` has a level of its own."""

    number: Variable
    context: Variable
    rows: Bools

    def widened(self, limits: Floats) -> Floats:
        """The number's (3,) limits, with room for these rows."""
        low, _, high = fit_limits(Ordered.of([self.number.values[self.rows]]), CAUTION)[:, 0]
        if np.median(self.number.values[self.rows]) > limits[1]:
            return np.array([*limits[:2], max(limits[2], high)])
        return np.array([min(limits[0], low), *limits[1:]])

    def check(self, values: Mapping[str, Floats]) -> Check | None:
        """The number against its level in each group."""
        name, cells = self.number.column.name, self.number.values
        regression = Regression(cells, [Context(self.context.groups.of(self.context.values))])
        residual = regression.residual(name, regression.levels())
        return residual_check(name, residual, values) if residual else None


def minorities(
    columns: Sequence[Column], values: Mapping[str, Floats], ordered: Ordered, training_rows: int
) -> list[Minority]:
    """The largest few among these columns, whose numbers `ordered` holds."""
    names = [each for each in columns if each.kind != "number"]
    bounds = _remote_bounds(ordered) if names else {}
    if not (numbers := [each for each in columns if each.name in bounds]):
        return []
    found = variables([*numbers, *names], values, training_rows, np.random.default_rng(0))
    best: dict[Variable, Minority] = {}
    for each in _candidates(found, bounds):
        if each.number not in best or each.rows.sum() > best[each.number].rows.sum():
            best[each.number] = each
    return sorted(best.values(), key=lambda each: -each.rows.sum())[:_MOST_MINORITIES]


def _remote_bounds(ordered: Ordered) -> dict[str, tuple[float, float]]:
    """The bounds past which values are remote, for each number that has enough such values."""
    counts = ordered.counts
    low, centre, high = ordered.at(np.array([counts // 10, counts // 2, counts - 1 - counts // 10]))
    # In a column of mostly one value, the middle 80% says nothing of what is remote.
    is_varied = (low < centre) & (centre < high)
    reach = _REACHES * np.maximum(centre - low, high - centre)
    low, high = (
        np.where(low > 0, np.maximum(low / _REACHES, centre - reach), centre - reach),
        centre + reach,
    )
    has_enough = is_varied & (ordered.under(low) + ordered.over(high) >= _FEWEST_ROWS)
    return {ordered.names[k]: (low[k], high[k]) for k in np.flatnonzero(has_enough).tolist()}


def _candidates(
    found: Sequence[Variable], bounds: Mapping[str, tuple[float, float]]
) -> Iterator[Minority]:
    numbers = [each for each in found if each.is_number]
    block = np.array([each.values for each in numbers])
    low, high = np.array([bounds[each.column.name] for each in numbers]).T[:, :, None]
    remote = np.vstack([block < low, block > high])
    sides, rows = np.nonzero(remote)
    for context in (each for each in found if not each.is_number and each.aspect != "blank"):
        groups = context.groups.of(context.values)
        # Rows with a blank context are counted in a first group, which never stands apart.
        index, sizes = groups.index + 1, np.append(0, groups.counts())
        cells = np.bincount(sides * len(sizes) + index[rows], minlength=len(remote) * len(sizes))
        apart = (sizes >= FEWEST_APART) & (cells.reshape(-1, len(sizes)) >= _REMOTE_SHARE * sizes)
        for side in np.flatnonzero(apart @ sizes >= _FEWEST_ROWS).tolist():
            number, members = numbers[side % len(numbers)], apart[side][index] & remote[side]
            # One value over and over is a sentinel or a stuck sensor, and no level.
            if number.is_apart_from(context) and np.ptp(number.values[members]):
                yield Minority(number, context, members)

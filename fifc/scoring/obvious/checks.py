"""A computed column that checks another column, with its limits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious.empty import MOST_CODES
from fifc.scoring.obvious.groups import spread_of
from fifc.scoring.obvious.residuals import tightest
from fifc.scoring.obvious.tails import fit_limits, rounded_limits
from fifc.scoring.obvious.wandering import wander, with_room_to_wander
from fifc.scoring.rarity import with_tails
from fifc.scoring.rounding import round_down, round_up
from fifc.table.column import Column
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import Expression
from fifc.table.ordered import Ordered

# A residual is fitted to its own rows, so it gets the caution of this many columns.
CAUTION = 10
# A relation with ordinary rows more than this many spreads away is too loose to rely on.
_LOOSEST = 20


@dataclass(frozen=True)
class Check:
    """The `column` has no name yet."""

    column: Column
    limits: Floats  # (3, 1)
    is_tidy: bool = True


def residual_check(
    checked: str, residual: Expression, values: Mapping[str, Floats]
) -> Check | None:
    ordered = Ordered.of([cells := evaluate(residual, values)])
    if not len(rising := ordered[0]):
        return None
    column = Column("", expression=residual, checks=checked)
    limits, least = residual_limits(column, ordered), _least_reach(column, rising)
    low, high = rising[[len(rising) // 20, -1 - len(rising) // 20]].tolist()
    within = max(high - low, least) / 10
    column = replace(column, usual=(round_down(low, within), round_up(high, within)))
    offsets = ordered.between(limits[0], limits[2])[0] - rising[len(rising) // 2]
    is_tidy = spread_of(offsets, 0.998) <= _LOOSEST * max(spread_of(offsets), least)
    # Rows that break an exact relation among measurements are outliers, as in any column.
    is_exact = spread_of(offsets) <= least and _is_varied(values[checked])
    most_broken = max(3, len(rising) // 20) if is_exact else max(2, len(rising) // 40)
    is_tidy &= len(rising) - len(offsets) <= most_broken
    wandering = wander([cells])
    return Check(
        with_tails([column], ordered)[0],
        with_room_to_wander(limits, wandering),
        is_tidy and not wandering[0],
    )


@np.errstate(all="ignore")
def residual_limits(residual: Column, ordered: Ordered) -> Floats:
    """A relation that is loose on one side is not trusted to be tight on the other."""
    if not ordered.counts[0]:
        return fit_limits(ordered)
    low, centre, high = fit_limits(ordered, CAUTION, _least_reach(residual, ordered[0]))
    if _is_ratio(residual) and centre > 0:
        # A hundredth of what is expected is as odd as a hundred times that.
        logs = Ordered.of([np.log(np.maximum(ordered[0], 1e-300))])
        low = np.maximum(low, np.exp(fit_limits(logs, CAUTION, tightest(len(logs[0])))[0]))
    lowest, highest = low, high
    if not _is_ratio(residual):
        lowest, highest = centre - (high - centre) / 3, centre + (centre - low) / 3
    elif low > 0:
        lowest, highest = centre * (centre / high) ** 0.5, centre * (centre / low) ** 0.5
    return rounded_limits(np.fmin(low, lowest), centre, np.fmax(high, highest))


def _is_varied(values: Floats) -> bool:
    """A column of few values, or of mostly one, fits many a relation exactly by chance."""
    counts = np.unique_counts(values[np.isfinite(values)]).counts
    return bool(len(counts) > MOST_CODES and 2 * counts.max() < counts.sum())


def _is_ratio(residual: Column) -> bool:
    return bool(residual.expression and not residual.expression.parts[0].parts)


def _least_reach(residual: Column, ordered: Floats) -> float:
    """A difference is in units of its spread already."""
    middle = abs(float(ordered[len(ordered) // 2]))
    return tightest(len(ordered)) * middle if _is_ratio(residual) else 1.0

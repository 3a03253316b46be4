"""A computed column that checks another column, with its limits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fifc.arrays import Floats
from fifc.scoring.obvious.groups import spread_of
from fifc.scoring.obvious.residuals import tightest
from fifc.scoring.obvious.tails import Limits, fit_limits, rounded_limits, sorted_finite
from fifc.scoring.obvious.wandering import wanders, with_room_to_wander
from fifc.scoring.rarity import with_tails
from fifc.scoring.rounding import round_down, round_up
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import Expression
from fifc.table.schema import Column

# A residual is fitted to its own rows, so it gets the caution of this many columns.
CAUTION = 10
# A relation with ordinary rows more than this many spreads away is too loose to rely on.
_LOOSEST = 20


@dataclass(frozen=True)
class Check:
    """The `column` has no name yet."""

    column: Column
    limits: Limits
    is_tidy: bool = True


def residual_check(
    checked: str, residual: Expression, values: Mapping[str, Floats]
) -> Check | None:
    ordered = sorted_finite(cells := evaluate(residual, values))
    if not len(ordered):
        return None
    column = Column("", expression=residual, checks=checked)
    limits, least = residual_limits(column, ordered), _least_reach(column, ordered)
    low, high = ordered[[len(ordered) // 20, -1 - len(ordered) // 20]].tolist()
    within = max(high - low, least) / 10
    column = replace(column, usual=(round_down(low, within), round_up(high, within)))
    offsets = limits.trimmed(ordered) - ordered[len(ordered) // 2]
    is_tidy = spread_of(offsets, 0.998) <= _LOOSEST * max(spread_of(offsets), least)
    is_tidy &= len(ordered) - len(offsets) <= max(2, len(ordered) // 40)
    return Check(
        with_tails(column, ordered),
        with_room_to_wander(limits, cells),
        is_tidy and not wanders(cells),
    )


def residual_limits(residual: Column, ordered: Floats) -> Limits:
    """A relation that is loose on one side is not trusted to be tight on the other."""
    if not len(ordered):
        return Limits()
    found = fit_limits(ordered, CAUTION, least_reach=_least_reach(residual, ordered))
    low, centre, high = found.low, found.centre, found.high
    if not _is_ratio(residual):
        low, high = min(low, centre - (high - centre) / 3), max(high, centre + (centre - low) / 3)
    elif low > 0:
        low, high = (
            min(low, centre * (centre / high) ** 0.5),
            max(high, centre * (centre / low) ** 0.5),
        )
    return rounded_limits(low, centre, high)


def _is_ratio(residual: Column) -> bool:
    return bool(residual.expression and not residual.expression.parts[0].parts)


def _least_reach(residual: Column, ordered: Floats) -> float:
    """A difference is in units of its spread already."""
    middle = abs(float(ordered[len(ordered) // 2]))
    return tightest(len(ordered)) * middle if _is_ratio(residual) else 1.0

"""A few slots, such as registers, for the many values of straight code."""

import heapq
from collections.abc import Hashable, Sequence
from typing import TypeVar

Value = TypeVar("Value", bound=Hashable)


def assign(statements: Sequence[tuple[Value, Sequence[Value]]], first: int = 0) -> dict[Value, int]:
    """Each statement sets one value from some others. A slot is free after its value's last use."""
    last_use = {each: at for at, (made, used) in enumerate(statements) for each in (made, *used)}
    slots: dict[Value, int] = {}
    free = list(range(first, first + len(statements)))
    for at, (made, used) in enumerate(statements):
        slots[made] = heapq.heappop(free)
        for each in {made, *used}:
            if last_use[each] == at:
                heapq.heappush(free, slots[each])
    return slots

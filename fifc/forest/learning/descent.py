"""Minimise a smooth loss by limited-memory BFGS."""

from collections.abc import Callable

import numpy as np

from fifc.arrays import Floats

Loss = Callable[[Floats], tuple[float, Floats]]  # the value and its gradient

_MEMORY = 8
_TOLERANCE = 1e-3


def minimise(loss: Loss, size: int, steps: int) -> Floats:
    """The `size` parameters x, found from zero, that make loss(x) + |x|^2 / 2 least."""
    point = np.zeros(size)
    value, slope = loss(point)
    history: list[tuple[Floats, Floats, float]] = []
    for _ in range(steps):
        step = -_newton(slope, history) if history else -slope / max(1, float(slope @ slope) ** 0.5)
        if (promise := -float(step @ slope)) <= 1e-9:
            break
        for _ in range(20):
            there = point + step
            new_value, new_slope = loss(there)
            new_value, new_slope = new_value + float(there @ there) / 2, new_slope + there
            if new_value <= value - 1e-4 * promise:
                break
            step, promise = step / 4, promise / 4
        else:
            break
        if (curvature := float(step @ (turn := new_slope - slope))) > 0:
            history = [*history[1 - _MEMORY :], (step, turn, curvature)]
        gain, point, value, slope = value - new_value, there, new_value, new_slope
        if gain < _TOLERANCE * value and len(history) == _MEMORY:
            break
    return point


def _newton(slope: Floats, history: list[tuple[Floats, Floats, float]]) -> Floats:
    """`slope` times the inverse Hessian, as far as the latest steps have shown it."""
    direction, shares = slope.copy(), []
    for step, turn, curvature in reversed(history):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * turn
    _, turn, curvature = history[-1]
    direction *= curvature / (turn @ turn)
    for step, turn, curvature in history:
        direction += (shares.pop() - turn @ direction / curvature) * step
    return direction

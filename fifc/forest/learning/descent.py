"""Minimise a smooth loss by limited-memory BFGS."""

from collections.abc import Callable

import numpy as np

from fifc.arrays import Floats

Loss = Callable[[Floats], tuple[float, Floats]]  # the value and its gradient

_HISTORY = 8
_TOLERANCE = 1e-3


def minimise(loss: Loss, size: int, steps: int) -> Floats:
    """The `size` parameters x, found from zero, that make loss(x) + |x|^2 / 2 least."""
    point = np.zeros(size)
    value, gradient = loss(point)
    history: list[tuple[Floats, Floats, float]] = []
    for _ in range(steps):
        step = (
            -_newton_step(gradient, history)
            if history
            else -gradient / max(1, float(gradient @ gradient) ** 0.5)
        )
        if (decrease := -float(step @ gradient)) <= 1e-9:
            break
        for _ in range(20):
            trial = point + step
            new_value, new_gradient = loss(trial)
            new_value, new_gradient = new_value + float(trial @ trial) / 2, new_gradient + trial
            if new_value <= value - 1e-4 * decrease:
                break
            step, decrease = step / 4, decrease / 4
        else:
            break
        if (curvature := float(step @ (change := new_gradient - gradient))) > 0:
            history = [*history[1 - _HISTORY :], (step, change, curvature)]
        gain, point, value, gradient = value - new_value, trial, new_value, new_gradient
        if gain < _TOLERANCE * value and len(history) == _HISTORY:
            break
    return point


def _newton_step(gradient: Floats, history: list[tuple[Floats, Floats, float]]) -> Floats:
    """`gradient` times the inverse Hessian, as far as the latest steps have shown it."""
    direction, alphas = gradient.copy(), []
    for step, change, curvature in reversed(history):
        alphas.append(step @ direction / curvature)
        direction -= alphas[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / (change @ change)
    for step, change, curvature in history:
        direction += (alphas.pop() - change @ direction / curvature) * step
    return direction

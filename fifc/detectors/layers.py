"""The form of every detector that is linear maps and a reduction, from z-scores to autoencoders."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.classic import Classic, graded
from fifc.detectors.inputs import Inputs, is_moderate
from fifc.errors import require


def bend(values: Floats) -> Floats:
    """An S-curve between -1 and 1. Unlike tanh, it is quick and rounds alike in every language."""
    return values / (1 + abs(values))


@dataclass(frozen=True)
class Layer:
    """values @ `weights` (inputs, outputs) + `bias` (outputs,), then `bend` if `bent`."""

    weights: Floats
    bias: Floats
    bent: bool = False

    def __post_init__(self) -> None:
        require(
            self.weights.ndim == 2
            and self.weights.size
            and self.bias.shape == self.weights.shape[1:]
            and is_moderate(self.weights, self.bias),
            "a layer's weights are not sound",
        )

    @classmethod
    def linear(cls, weights: Floats) -> "Layer":
        return cls(weights, np.zeros(weights.shape[1]))

    def apply(self, values: Floats) -> Floats:
        # BLAS would round a row differently by its place in the batch.
        sums: Floats = np.einsum("ri,oi->ro", values, self.weights.T.copy(), order="C") + self.bias
        return bend(sums) if self.bent else sums


@dataclass(frozen=True)
class Layers(Classic):
    """Each column gets a deviation, and `reduction` makes one score of them.

    The deviations are the scaled row sent through `layers` or, if those `rebuild` the row, what
    they fail to rebuild; then times `gain` (columns,). `freedom` counts the directions in which
    the training rows vary, where the score follows a chi-square law.
    """

    inputs: Inputs
    reduction: Literal["largest", "squares", "length", "sum"]
    gain: Floats
    layers: tuple[Layer, ...] = ()
    rebuild: bool = False
    freedom: int = 0

    def __post_init__(self) -> None:
        columns = len(self.inputs)
        shapes = [(0, columns), *(layer.weights.shape for layer in self.layers), (columns, 0)]
        require(
            all(before[1] == after[0] for before, after in pairwise(shapes))
            and len(self.layers) <= 4
            and self.gain.shape == (columns,)
            and is_moderate(self.gain),
            "the layers do not fit the columns",
        )

    @classmethod
    def plain(
        cls, inputs: Inputs, reduction: Literal["largest", "squares", "length"], *layers: Layer
    ) -> "Layers":
        return cls(inputs, reduction, np.ones(len(inputs)), layers)

    def fits(self, columns: int) -> bool:
        return columns == len(self.inputs)

    def deviations(self, matrix: Floats) -> Floats:
        """(rows, columns)"""
        values = scaled = self.inputs.scaled(matrix)
        for layer in self.layers:
            values = layer.apply(values)
        return (scaled - values if self.rebuild else values) * self.gain

    def scores(self, matrix: Floats) -> Floats:
        deviations = self.deviations(matrix)
        scores: Floats
        if self.reduction == "largest":
            scores = abs(deviations).max(axis=1)
        elif self.reduction == "sum":
            # Left to right as exports do, since terms of both signs may nearly cancel.
            scores = deviations.cumsum(axis=1)[:, -1].copy()
        else:
            squares = np.einsum("rc,rc->r", deviations, deviations)
            scores = np.sqrt(squares) if self.reduction == "length" else squares
        return np.minimum(scores, self.top_score)

    def blame(self, matrix: Floats) -> Floats:
        deviations = self.deviations(matrix)
        return graded(deviations if self.reduction == "sum" else deviations**2, np.isnan(matrix))

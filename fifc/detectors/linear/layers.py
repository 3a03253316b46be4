"""The scorer of every detector that is linear maps and a reduction, such as pca and zscore."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.classic import Classic
from fifc.detectors.inputs import Inputs, is_moderate, total
from fifc.detectors.linear import chi_square
from fifc.errors import require

_CHUNK_CELLS = 32_768


def softsign(values: Floats) -> Floats:
    """An S-curve between -1 and 1. Unlike tanh, it is quick and rounds alike in every language."""
    return values / (1 + abs(values))


@dataclass(frozen=True)
class Layer:
    """values @ `weights` (inputs, outputs) + `bias` (outputs,), then `softsign` if `bent`."""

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

    @property
    def lines(self) -> Floats:
        """(outputs, 1 + inputs): the bias, then the weights."""
        return np.column_stack([self.bias, self.weights.T])

    def apply(self, values: Floats) -> Floats:
        """From (inputs, rows) to (outputs, rows).

        It adds input by input, as exports do. BLAS would round a row by its position, and a
        small reconstruction error would be mostly that rounding.
        """
        sums = np.repeat(self.bias[:, None], values.shape[1], axis=1)
        for value, weights in zip(values, self.weights[:, :, None], strict=True):
            sums += weights * value
        return softsign(sums) if self.bent else sums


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

    template: ClassVar[str] = "layers"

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

    @property
    def has_gain(self) -> bool:
        return bool((self.gain != 1).any())

    def chi_square_cutoff(self, level: float) -> float:
        squares = chi_square.quantile(level, max(self.freedom, 1))
        return math.sqrt(squares) if self.reduction == "length" else squares

    def fits(self, columns: int) -> bool:
        return columns == len(self.inputs)

    def scores(self, matrix: Floats) -> Floats:
        return np.minimum(self._in_chunks(self._reduced, matrix), self.top_score)

    def attribution(self, matrix: Floats) -> Floats:
        deviations = self._in_chunks(self._deviations, matrix)
        attribution = np.maximum(deviations, 0.0) if self.reduction == "sum" else deviations**2
        return np.where(np.isnan(matrix), 0.0, attribution)

    def _in_chunks(self, step: Callable[[Floats], Floats], matrix: Floats) -> Floats:
        """The chunks are small enough to stay in the processor's cache."""
        rows = max(_CHUNK_CELLS // len(self.inputs), 256)
        starts = range(0, max(len(matrix), 1), rows)
        return np.concatenate([step(matrix[start : start + rows]) for start in starts])

    def _deviations(self, matrix: Floats) -> Floats:
        """(rows, columns)"""
        values = scaled = np.ascontiguousarray(self.inputs.scaled(matrix).T)
        for layer in self.layers:
            values = layer.apply(values)
        return (scaled - values if self.rebuild else values).T * self.gain

    def _reduced(self, matrix: Floats) -> Floats:
        deviations = self._deviations(matrix)
        if self.reduction == "largest":
            largest: Floats = abs(deviations).max(axis=1)
            return largest
        sums = total(deviations if self.reduction == "sum" else deviations**2)
        return np.sqrt(sums) if self.reduction == "length" else sums

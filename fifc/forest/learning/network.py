"""The node evaluator: one small network, shared by all trees, from node features to a weight."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.forest import walk
from fifc.forest.learning import features
from fifc.forest.trees import Trees
from fifc.scoring.detector import EvaluatorWeights

# Single precision, since training reads all of them at every step.
Activations = np.ndarray[Any, np.dtype[np.float32]]

MOST_UNITS = 256
MOST_COLUMNS = 128
_QUANTILES = 256
_COLUMNS_A_UNIT = (1, 2, 4, MOST_COLUMNS)  # in turn
_ROWS = 1_024  # that node statistics are taken from
_NODES_AT_ONCE = 1 << 12
# Of each column's inputs (least, greatest, split on, threshold, side), those that each kind uses.
_KINDS = {"both": [1, 1, 1, 1, 1], "statistics": [1, 1, 0, 0, 0], "last-branch": [0, 0, 1, 1, 1]}


@dataclass(frozen=True)
class Evaluator:
    """v = classic weight * (1 + tanh((relu(inputs @ hidden + bias) - centre) @ output)).

    So v is never negative, and with `output` at zero it is the classic forest's.
    """

    columns: Floats  # (seen,): positions in the matrix
    quantiles: Floats  # (seen, quantiles): each column's values in order, to rank inputs by
    hidden: Floats  # (seen * 5, units)
    bias: Floats  # (units,), as are the rest
    centre: Floats
    output: Floats

    @classmethod
    def untrained(
        cls, matrix: Floats, columns: Ints, kind: str, units: int, rng: np.random.Generator
    ) -> "Evaluator":
        """Each hidden unit is a random view of one column, of a few or of all."""
        ordered = np.sort(matrix[:, columns], axis=0)
        quantiles = ordered[np.linspace(0, len(matrix) - 1, _QUANTILES).round().astype(int)].T
        seen, zeros = len(columns), np.zeros(units)
        widths = np.resize(_COLUMNS_A_UNIT, units).clip(max=seen)
        views = (rng.random((seen, 1, units)).argsort(axis=0) < widths) / np.sqrt(widths)
        # A node has one last branch among all the columns, so those inputs need more weight.
        sizes = np.repeat([1, 1.5 * np.sqrt(seen)], [2, 3]) * _KINDS[kind]
        hidden = rng.normal(size=(seen, 5, units)) * views * sizes[:, None]
        bias = rng.normal(size=units)
        return cls(columns.astype(float), quantiles, hidden.reshape(-1, units), bias, zeros, zeros)

    @classmethod
    def from_saved(cls, evaluator_weights: EvaluatorWeights, columns: int) -> "Evaluator":
        """`saved` comes from a file, so nothing about it is taken on trust."""
        damaged = "the model's node evaluator is damaged; start over with --fresh"
        require(set(evaluator_weights) == {field.name for field in fields(cls)}, damaged)
        loaded = cls(**evaluator_weights)
        seen, units, weights = (
            loaded.columns.size,
            loaded.bias.size,
            (loaded.bias, loaded.centre, loaded.output),
        )
        require(
            loaded.columns.shape == loaded.quantiles.shape[:-1] == (seen,)
            and 0 < seen <= MOST_COLUMNS
            and 0 < units <= MOST_UNITS
            and np.isin(loaded.columns, np.arange(columns)).all()
            and loaded.hidden.shape == (5 * seen, units)
            and all(each.shape == (units,) for each in weights)
            and all((abs(each) < 1e6).all() for each in (loaded.hidden, *weights)),
            damaged,
        )
        return loaded

    def activations(self, trees: Trees, matrix: Floats) -> Activations:
        """(nodes, units): the hidden layer for each node, with statistics of `matrix`."""
        found = np.empty((len(trees.rows), len(self.bias)), np.float32)
        batch = trees.roots // _NODES_AT_ONCE
        for each in np.unique(batch):
            which = np.flatnonzero(batch == each)
            some, start = trees.between(which[0], which[-1] + 1), trees.roots[which[0]]
            sums = self._inputs(some, matrix[:_ROWS]) @ self.hidden + self.bias
            found[start : start + len(sums)] = np.maximum(sums, 0) - self.centre
        return found

    def _inputs(self, trees: Trees, matrix: Floats) -> Floats:
        """(nodes, seen * 5): both kinds of features, with values turned into ranks."""
        columns = self.columns.astype(np.int64)
        ranked = np.column_stack(
            [
                np.where(np.isnan(values), np.nan, features.normal_scores(values, ordered))
                for values, ordered in zip(matrix.T[columns], self.quantiles, strict=True)
            ]
        )
        branch = features.last_branch(trees, columns)
        for seen, ordered in enumerate(self.quantiles):
            split_on = np.flatnonzero(branch[:, seen, 0])
            branch[split_on, seen, 1] = features.normal_scores(branch[split_on, seen, 1], ordered)
        ranges = np.nan_to_num(features.statistics(trees, walk.leaves(trees, matrix), ranked))
        return np.concatenate([ranges, branch], axis=-1).reshape(len(trees.rows), -1)


def node_weights(
    classic: Floats, activations: Activations, output: Floats
) -> tuple[Floats, Floats]:
    """v for each node, and its derivative by the output unit's input."""
    output_unit = np.tanh(activations @ output.astype(np.float32))
    return classic * (1 + output_unit), classic * (1 - output_unit**2)

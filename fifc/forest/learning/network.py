"""The node evaluator: one small network, shared by all trees, from node features to a weight."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from fifc.active.space import Singles, normal_scores
from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.forest import walk
from fifc.forest.learning import features
from fifc.forest.learning.descent import minimise
from fifc.forest.trees import Trees
from fifc.scoring.detector import EvaluatorWeights

UNITS = 16
MOST_COLUMNS = 128
# The standard deviations of the parameters' priors, around their starting values.
HIDDEN_SCALE, _BIAS_SCALE, _OUTPUT_SCALE = 2.0, 0.5, 1.6
STEPS = 10
_MOST_SAVED_UNITS = 256
_QUANTILES = 256
_ROWS = 1_024  # that node statistics are taken from
_NODES_AT_ONCE = 1 << 12
# Of each column's inputs (least, greatest, split on, threshold, side), those that each kind uses.
_KINDS = {"both": [1, 1, 1, 1, 1], "statistics": [1, 1, 0, 0, 0], "last-branch": [0, 0, 1, 1, 1]}


@dataclass(frozen=True)
class Evaluator:
    """Gives each node tanh((relu(inputs @ hidden + bias) - centre) @ output), from -1 to 1."""

    columns: Floats  # (seen,): positions in the matrix
    quantiles: Floats  # (seen, quantiles): each column's values in order, to rank inputs by
    hidden: Floats  # (seen * 5, units)
    bias: Floats  # (units,), as are the rest
    centre: Floats
    output: Floats

    @classmethod
    def untrained(
        cls, matrix: Floats, columns: Ints, units: int, rng: np.random.Generator
    ) -> "Evaluator":
        """Units start as twins of opposite sign, which gives an output of 0 and still learns."""
        ordered = np.sort(matrix[:, columns], axis=0)
        quantiles = ordered[np.linspace(0, len(matrix) - 1, _QUANTILES).round().astype(int)].T
        layer = np.tile(rng.normal(size=(5 * len(columns) + 1, units // 2)), 2)
        signs = np.repeat([1.0, -1.0], units // 2)
        return cls(columns.astype(float), quantiles, layer[1:], layer[0], 0 * signs, signs)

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
            and 0 < units <= _MOST_SAVED_UNITS
            and np.isin(loaded.columns, np.arange(columns)).all()
            and loaded.hidden.shape == (5 * seen, units)
            and all(each.shape == (units,) for each in weights)
            and all((abs(each) < 1e6).all() for each in (loaded.hidden, *weights)),
            damaged,
        )
        return loaded

    def trained(
        self,
        inputs: Singles,
        kind: str,
        traffic: Floats,
        scale: float,
        loss: Callable[[Floats], tuple[float, Floats]],
    ) -> "Evaluator":
        """Both layers, fitted to a `loss` of the nodes' outputs that also gives its gradient.

        Units are centred by the nodes' `traffic`, which leaves the usual row's weight alone.
        """
        seen, units = len(self.columns), len(self.bias)
        shares = (traffic / max(traffic.sum(), 1e-300)).astype(np.float32)
        mean_input = shares @ inputs
        # A node has one last branch among all the columns, so those inputs need more weight.
        sizes = np.repeat([seen**-0.5, 1], [2, 3]) * _KINDS[kind] / np.sqrt(sum(_KINDS[kind]))
        sizes, gain = np.tile(sizes, seen)[:, None], _OUTPUT_SCALE * scale

        def forward(x: Floats) -> tuple[Evaluator, Singles]:
            hidden = sizes * (self.hidden + HIDDEN_SCALE * x[2 * units :].reshape(-1, units))
            bias = _BIAS_SCALE * (self.bias + x[:units]) - mean_input @ hidden
            output = gain * (self.output + x[units : 2 * units])
            network = replace(self, hidden=hidden, bias=bias, output=output)
            activations = network.activations(inputs)
            return replace(network, centre=(shares @ activations).astype(float)), activations

        def objective(x: Floats) -> tuple[float, Floats]:
            network, activations = forward(x)
            outputs = network.outputs(activations)
            value, by_output = loss(outputs)
            by_sum = (by_output * (1 - outputs**2)).astype(np.float32)
            by_sum -= shares * by_sum.sum()
            by_unit = (activations > 0) * by_sum[:, None]
            by_bias = np.ones(len(by_unit), np.float32) @ by_unit * network.output
            by_hidden = (by_unit.T @ inputs).T * network.output - np.outer(mean_input, by_bias)
            parts = (
                _BIAS_SCALE * by_bias,
                gain * (by_sum @ activations),
                HIDDEN_SCALE * sizes * by_hidden,
            )
            return value, np.concatenate(parts, axis=None)

        return forward(minimise(objective, self.hidden.size + 2 * units, STEPS))[0]

    def activations(self, inputs: Singles) -> Singles:
        """(nodes, units)"""
        sums = inputs @ self.hidden.astype(np.float32)
        sums += self.bias.astype(np.float32)
        return np.maximum(sums, 0, out=sums)

    def outputs(self, activations: Singles) -> Floats:
        """(nodes,)"""
        sums = activations @ self.output.astype(np.float32)
        outputs: Floats = np.tanh(sums.astype(float) - self.centre @ self.output)
        return outputs

    def inputs(self, trees: Trees, matrix: Floats) -> Iterator[Singles]:
        """(nodes, seen * 5) for a few trees at a time: both kinds of features, as ranks."""
        batch = trees.roots // _NODES_AT_ONCE
        for each in np.unique(batch):
            which = np.flatnonzero(batch == each)
            some = trees.between(which[0], which[-1] + 1)
            yield self._inputs(some, matrix[:_ROWS]).astype(np.float32)

    def _inputs(self, trees: Trees, matrix: Floats) -> Floats:
        columns = self.columns.astype(np.int64)
        ranked = np.column_stack(
            [
                np.where(np.isnan(values), np.nan, normal_scores(values, ordered))
                for values, ordered in zip(matrix.T[columns], self.quantiles, strict=True)
            ]
        )
        branch = features.last_branch(trees, columns)
        for seen, ordered in enumerate(self.quantiles):
            split_on = np.flatnonzero(branch[:, seen, 0])
            branch[split_on, seen, 1] = normal_scores(branch[split_on, seen, 1], ordered)
        ranges = np.nan_to_num(features.statistics(trees, walk.leaves(trees, matrix), ranked))
        return np.concatenate([ranges, branch], axis=-1).reshape(len(trees.rows), -1)

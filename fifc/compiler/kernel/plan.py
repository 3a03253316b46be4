"""All that templates/kernel/forest.h.j2 prints: the batch kernel of the cython and c targets."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fifc.compiler.kernel import pieces, planes
from fifc.compiler.listing import RenderContext
from fifc.forest.baked import Forest
from fifc.scoring.guards import Guards


class _Cost(NamedTuple):
    """Rough cycles: once a block for each split and ladder, and then for each row."""

    split: float
    ladder: float
    row_level: float
    row_ladder: float


_BLOCK_COSTS = _Cost(19, 300, 1.3, 4), _Cost(10, 200, 1.3, 4), _Cost(7, 300, 0.2, 0.8)
_WALK_STEP, _WALK_COLUMN = 2.7, 2


class Node(NamedTuple):
    """For the walk. A leaf leads to itself, since no value reaches a threshold of NaN."""

    threshold: float
    below: int
    column: int
    extra: int  # a leaf's weight, or whether a split sends a blank above


@dataclass(frozen=True)
class Kernel:
    """Weights count from the lightest leaf of each tree, and `base` is the sum of those."""

    base: int
    tables: planes.Tables
    keys: list[list[int]]  # the rungs' upper and lower halves, for AVX-512
    quarters: list[list[int]]  # the pieces' weights, for AVX2
    nodes: list[Node]
    roots: list[int]
    depths: list[int]  # of each team
    fewest_rows: list[int]  # by path: how many rows pay for a block

    TEAM: ClassVar[int] = 10  # trees that are walked together, each in a register


def context(listing: RenderContext) -> dict[str, Any]:
    scorer = listing.program.scorer
    return {"kernel": plan(scorer, listing.program.guards)} if isinstance(scorer, Forest) else {}


def plan(forest: Forest, guards: Guards) -> Kernel:
    trees = forest.trees
    lightest = np.minimum.reduceat(np.where(trees.is_leaf, forest.path, 2**31), trees.roots)
    weights = np.where(trees.is_leaf, forest.path - lightest[trees.tree], 0)
    tests = pieces.node_tests(trees, guards)
    tables = planes.lay_out(pieces.guard_pieces(guards), pieces.tree_pieces(trees, tests, weights))
    nodes = _nodes(trees.below.tolist(), tests, weights.tolist())
    depth = trees.sum_down(np.ones_like(weights)) - 1
    depths = np.maximum.reduceat(depth, trees.roots[:: Kernel.TEAM]).tolist()
    return Kernel(
        base=int(lightest.sum()),
        tables=tables,
        keys=_keys(tables.rungs),
        quarters=[_quarters(each) for each in tables.weights],
        nodes=nodes,
        roots=trees.roots.tolist() + [len(nodes) - 1] * (-len(trees) % Kernel.TEAM),
        depths=depths,
        fewest_rows=_fewest_rows(tables, Kernel.TEAM * sum(depths), len(guards.low)),
    )


def _nodes(below: list[int], tests: list[pieces.Test], weights: list[int]) -> list[Node]:
    """The trees' nodes, and last a leaf that weighs nothing."""
    nodes = [Node(math.nan, node, 0, weight) for node, weight in enumerate([*weights, 0])]
    for node, test in enumerate(tests):
        if below[node] >= 0:
            nodes[node] = Node(test.threshold, below[node], test.column, int(test.blank_above))
    return nodes


def _fewest_rows(tables: planes.Tables, steps: int, columns: int) -> list[int]:
    """Only speed depends on this. A very wide or very deep forest is best walked at any size."""
    walk = _WALK_STEP * steps + _WALK_COLUMN * columns
    levels, ladders = sum(ladder.levels for ladder in tables.ladders), len(tables.ladders)
    fewest = []
    for cost in _BLOCK_COSTS:
        fixed = cost.split * len(tables.splits) + cost.ladder * ladders
        saved = walk - cost.row_level * levels - cost.row_ladder * ladders
        fewest.append(math.ceil(fixed / saved) if saved > 0 else 2**31)
    return fewest


def _keys(rungs: list[float]) -> list[list[int]]:
    """The greatest key that does not reach each rung, with keys as kernel_keys_of makes them."""
    values = np.array(rungs, dtype=np.float64)
    bits = np.where(values == 0, -0.0, values).view(np.uint64)
    keys = np.where(bits >> 63, ~bits, bits | 2**63) + (2**52 - 1)
    keys = np.where(np.isnan(values), 0, keys) - 1
    return [(keys >> 32).tolist(), (keys % 2**32).tolist()]


def _quarters(weights: list[int]) -> list[int]:
    changes = [weight ^ before for weight, before in zip(weights, [0] * 16 + weights, strict=False)]
    return [change % 256 for change in changes] + [change // 256 for change in changes]

"""All that templates/kernel/forest.h.j2 prints: the batch kernel of the cython and c targets."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from fifc.compiler.kernel import keys, masks, subtrees
from fifc.forest.baked import Forest
from fifc.scoring.guards import Guards


class _Cost(NamedTuple):
    """Rough costs in cycles. The first two are paid once a block, and the others for each row."""

    split: float
    table: float
    row_level: float
    row_table: float


_BLOCK_COSTS = {
    "portable": _Cost(8, 300, 1.3, 4),
    "neon": _Cost(8, 400, 0.7, 2),
    "avx2": _Cost(5, 400, 0.25, 1),
    "avx512": _Cost(4, 400, 0.08, 0.7),
}
_WALK_STEP, _WALK_COLUMN = 2.7, 2
# So many masks take 256 KB, which the second level of a processor's cache can hold.
_MOST_MASKS = 4_000


class Node(NamedTuple):
    """A node of the walk. A leaf leads to itself, since no value reaches a threshold of NaN."""

    threshold: float
    below: int
    column: int
    extra: int  # a leaf's weight, or whether a split sends a blank above


@dataclass(frozen=True)
class Kernel:
    """Weights count from the lightest leaf of each tree, and `base` is the sum of those."""

    base: int
    rows: int  # the most rows of a block
    layout: masks.Layout
    splits: list[list[str]]  # for each subtree
    heaps: list[list[float]]  # each table's thresholds, for the portable search
    keys: list[int]  # the same as bytes, for the vector search
    searches: list[list[int]]
    weight_bytes: list[int]
    nodes: list[Node]
    roots: list[int]
    depths: list[int]  # of each group
    fewest_rows: dict[str, int]  # how many rows pay for a block on each path

    GROUP: ClassVar[int] = 10  # trees that are walked together, each in a register
    # A short AVX-512 address reaches 128 masks each way from its base, and a table has up to 31.
    BASES: ClassVar[range] = range(64 * 128, 64 * 1_600, 64 * 224)


def plan(
    forest: Forest,
    guards: Guards,
    computed: Collection[int] = (),
    room: int = 2**40,
    row_bytes: int = 0,
) -> Kernel:
    """The masks share `room` bytes with a block's `computed` columns, and `row_bytes` a row."""
    trees = forest.trees
    lightest = np.minimum.reduceat(np.where(trees.is_leaf, forest.path, 2**31), trees.roots)
    weights = np.where(trees.is_leaf, forest.path - lightest[trees.tree], 0)
    tests = subtrees.node_tests(trees, guards)
    cut = subtrees.from_guards(guards), subtrees.from_trees(trees, tests, weights)

    def lay_out(most_masks: int) -> masks.Layout:
        fitting = min(max(most_masks, masks.FEWEST), _MOST_MASKS)
        return masks.lay_out(*cut, fitting, computed, early=fitting < _MOST_MASKS)

    # Fewer rows leave room for more masks, which can save passes.
    layouts = {}
    for rows in (512, 256, 128, 64, 32, 16, 8):
        most, taken = (room - rows * row_bytes) // 64, rows * len(computed) // 8
        if rows > 8 and most < max(masks.FEWEST, taken):
            continue
        layout = lay_out(most)
        if layout.early_masks + taken > most:
            if rows > 8 and most - taken < masks.FEWEST:
                continue
            layout = lay_out(most - taken)
        layouts[rows] = layout
        if len(layout.passes) <= 1 or not row_bytes or len(layouts) == 3:
            break
    rows = min(layouts, key=lambda each: _cycles(layouts[each], "avx2", each) / each)
    layout = layouts[rows]
    nodes = _nodes(trees.below.tolist(), tests, weights.tolist())
    depth = trees.sum_down(np.ones_like(weights)) - 1
    depths = np.maximum.reduceat(depth, trees.roots[:: Kernel.GROUP]).tolist()
    key_words, searches = keys.lay_out(layout.tables)
    return Kernel(
        base=int(lightest.sum()),
        rows=rows,
        layout=layout,
        splits=[[_split(*each) for each in steps] for steps in layout.steps],
        heaps=[masks.as_heap(table.thresholds) for table in layout.tables],
        keys=key_words,
        searches=searches,
        weight_bytes=keys.as_words(b"".join(map(_by_byte, layout.weights))),
        nodes=nodes,
        roots=trees.roots.tolist() + [len(nodes) - 1] * (-len(trees) % Kernel.GROUP),
        depths=depths,
        fewest_rows=_fewest_rows(layout, Kernel.GROUP * sum(depths), len(guards.low)),
    )


def _split(step: subtrees.Step, above: masks.SplitMasks) -> str:
    """The macros are those of templates/kernel/splits.h.j2."""
    used = [*above.all_of, *above.any_of]
    base = min(64 * min(used) // Kernel.BASES.step, len(Kernel.BASES) - 1)
    verbs = ["SET", "AND"][: len(above.all_of)] + ["OR"] * len(above.any_of)
    test = [
        f"KERNEL_{verb}({step.result}, {base}, {64 * mask - Kernel.BASES[base]})"
        for verb, mask in zip(verbs, used, strict=True)
    ]
    return f"    {' '.join(test)} KERNEL_JOIN({step.result}, {step.first}, {step.end}, {step.bit})"


def _nodes(below: list[int], tests: list[subtrees.Test], weights: list[int]) -> list[Node]:
    """The trees' nodes, and last a leaf that weighs nothing."""
    nodes = [Node(math.nan, node, 0, weight) for node, weight in enumerate([*weights, 0])]
    for node, test in enumerate(tests):
        if below[node] >= 0:
            nodes[node] = Node(test.threshold, below[node], test.column, int(test.blank_above))
    return nodes


def _cycles(layout: masks.Layout, path: str, rows: int) -> float:
    """Roughly what a block of so many rows takes. Only speed depends on this."""
    cost, tables = _BLOCK_COSTS[path], len(layout.tables)
    a_row = cost.row_level * sum(table.levels for table in layout.tables) + cost.row_table * tables
    return cost.split * sum(map(len, layout.steps)) + cost.table * tables + rows * a_row


def _fewest_rows(layout: masks.Layout, steps: int, columns: int) -> dict[str, int]:
    """A very wide or very deep forest is best walked at any size."""
    walk = _WALK_STEP * steps + _WALK_COLUMN * columns
    fewest = {}
    for path in _BLOCK_COSTS:
        fixed = _cycles(layout, path, 0)
        saved = walk - (_cycles(layout, path, 1) - fixed)
        fewest[path] = math.ceil(fixed / saved) if saved > 0 else 2**31
    return fewest


def _by_byte(weights: list[int]) -> bytes:
    """The weights' lower bytes, and then their upper bytes."""
    return np.array(weights, "<u2").view(np.uint8).reshape(-1, 2).T.tobytes()

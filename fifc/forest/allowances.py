"""Small trees that take back the oddness of a far-out value which a label has called normal.

Every tree isolates such a value, so a row that shares it would stay an alert on its account. With
these trees, the row's other columns decide.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest import walk
from fifc.forest.trees import Trees, join
from fifc.scoring.program import Allowance

if TYPE_CHECKING:
    from fifc.forest.baked import Forest

_ROWS = 200
_MOST_WEIGHT = 50_000  # of one leaf
_MOST_ALLOWANCES = 20


def with_allowances(
    forest: "Forest", allowances: Sequence[Allowance], sample: Floats, normal: Floats
) -> "Forest":
    """The forest with a tree or two for each allowance. `normal` are the rows labelled so."""
    rows = sample[:: 1 + len(sample) // _ROWS]
    usual, added, paths = np.median(forest.path_weights(rows)), list[Trees](), [forest.path]
    for allowance in allowances[:_MOST_ALLOWANCES]:
        alike, columns = rows.copy(), list(allowance.box)
        alike[:, columns] = allowance.row[columns]
        lost = usual - np.median(forest.walker.sums(alike, forest.path))
        for tree, path in box_trees(allowance.box, float(lost), rows):
            added.append(tree)
            paths.append(path)
    if not added:
        return forest
    trees = join(added)
    reached = np.bincount(walk.leaves(trees, normal).ravel(), minlength=len(trees.rows))
    return replace(
        forest,
        trees=join([forest.trees, trees]),
        path=np.concatenate(paths),
        normals=np.append(forest.normals, trees.sum_up(reached)),
        anomalies=np.append(forest.anomalies, np.zeros_like(reached)),
    )


def box_trees(
    box: dict[int, tuple[float, float]], weight: float, rows: Floats
) -> list[tuple[Trees, Ints]]:
    """As few trees as can add this path weight to the rows in the box, each with its path."""
    tree, copies = _box_tree(box, rows), math.ceil(max(weight, 0) / _MOST_WEIGHT)
    path = np.zeros_like(tree.rows)
    # The last split is an upper bound, so the rows inside the box go to its lower child.
    path[tree.below.max()] = weight / max(copies, 1)
    return [(tree, path)] * copies


def _box_tree(box: dict[int, tuple[float, float]], rows: Floats) -> Trees:
    """A chain of splits, each with a leaf for the rows that fall outside the box there."""
    size = 1 + 4 * len(box)
    column, below = np.full((2, size), -1)
    threshold, blank_below, node = np.zeros(size), np.zeros(size, bool), 0
    for k, (index, (low, high)) in enumerate(box.items()):
        first, second = 4 * k + 1, 4 * k + 3
        column[node], threshold[node], below[node], blank_below[node] = index, low, first, True
        node = first + 1
        column[node], threshold[node], below[node] = index, math.nextafter(high, math.inf), second
        node = second
    tree = Trees(np.zeros(1, np.int64), column, threshold, blank_below, below, np.zeros_like(below))
    counts = np.bincount(walk.leaves(tree, rows).ravel(), minlength=size)
    return replace(tree, rows=tree.sum_up(counts))

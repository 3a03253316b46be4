"""Small trees that weigh a row by how many spreads it lies from its entity's usual value.

The user has said that this is what to judge, so it counts for more than any column's surprise.
"""

from collections.abc import Iterator

import numpy as np

from fifc.arrays import Floats
from fifc.forest.trees import Trees, step_tree

# The surprise rises by this much at each of these distances.
_STEP = 1.6
_DISTANCES = ((2.6, 2.9, 3.2, 3.5), (3.8, 4.1, 4.5, 4.9), (5.3, 5.8, 6.4, 7.0), (8.0, 10.0, 14.0))


def baseline_trees(column: int, values: Floats) -> Iterator[tuple[Trees, Floats]]:
    """Each tree, and the surprise at each of its nodes.

    One tree's leaves cannot differ by much, so each of several trees takes a few of the steps.
    """
    for distances in _DISTANCES:
        rises = _STEP * np.arange(1, len(distances) + 1)
        thresholds = [*(-each for each in reversed(distances)), *distances]
        tree, leaves = step_tree(column, thresholds, len(distances), values)
        yield tree, np.bincount(leaves, [*rises[::-1], 0.0, *rises], len(tree.rows)).astype(float)

"""Send rows down the trees."""

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest.trees import Trees


def leaves(trees: Trees, matrix: Floats) -> Ints:
    """(rows, trees): the node at which each row ends in each tree."""
    nodes = np.tile(trees.roots, (len(matrix), 1))
    for _ in trees.levels[1:]:
        values = np.take_along_axis(matrix, trees.column[nodes], axis=1)
        below = np.where(np.isnan(values), trees.blank_below[nodes], values < trees.threshold[nodes])
        nodes = np.where(trees.is_leaf[nodes], nodes, trees.below[nodes] + ~below)
    return nodes

"""What the evaluator knows of a node: the rows that reach it, and the branch that led to it."""

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest.trees import Trees


def statistics(trees: Trees, leaves: Ints, values: Floats) -> Floats:
    """(nodes, columns, 2): the least and greatest of `values` (rows, columns) in each node.

    `leaves` (rows, trees) says where the rows end. A node that only blanks reach, or no row,
    has its parent's.
    """
    both = np.stack([values, -values], axis=-1)  # so that one minimum finds both ends
    least = np.full((len(trees.rows), *both.shape[1:]), np.nan)
    for ends in leaves.T:
        order = np.argsort(ends)
        reached, starts = np.unique(ends[order], return_index=True)
        least[reached] = np.fmin.reduceat(both[order], starts)
    for level in trees.levels[:0:-1]:
        least[trees.parent[level[::2]]] = np.fmin(least[level[::2]], least[level[1::2]])
    for level in trees.levels[1:]:
        own = least[level]
        least[level] = np.where(np.isnan(own), least[trees.parent[level]], own)
    least[..., 1] *= -1
    return least


def last_branch(trees: Trees, columns: Ints) -> Floats:
    """(nodes, columns, 3): whether the parent split on it, the threshold, and the side (-1, 1)."""
    nodes, parent = np.arange(len(trees.rows)), trees.parent
    side = np.where(nodes == trees.below[parent], -1, 1)
    branch = np.column_stack([np.ones(len(nodes)), trees.threshold[parent], side])
    split_on = (trees.column[parent, None] == columns) & (nodes != parent)[:, None]
    return np.where(split_on[..., None], branch[:, None], 0.0)

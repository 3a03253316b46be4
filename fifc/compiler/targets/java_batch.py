"""The tables from which templates/java/batch.java.j2 takes many rows through a forest at once."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from fifc.compiler import outline
from fifc.compiler.kernel import subtrees
from fifc.compiler.kernel.subtrees import Split, Subtree, Test
from fifc.compiler.language import Language
from fifc.forest.baked import Forest
from fifc.scoring.guards import Guards

_ABOUT = {
    "column_table": "Each column's slot and number of masks: a spare one, and one for each test.",
    "tests": "Each mask's threshold, and whether blanks go above it.",
    "tree_table": "Each tree's number of splits, and the weight of its leaf 0.",
    "split_table": "Each split's first, middle and end leaf, its mask, and the middle's weight.",
}


def batch_tables(forest: Forest, width: int, language: Language) -> list[outline.Definition]:
    # A score counts even where a guard trips, so no test is simplified for the guards' sake.
    node_tests = subtrees.node_tests(forest.trees, Guards.none(width))
    leaf_path = np.where(forest.trees.is_leaf, forest.path, 2**31)
    lightest = np.minimum.reduceat(leaf_path, forest.trees.roots)
    cut = subtrees.from_trees(forest.trees, node_tests, forest.path - lightest[forest.trees.tree])
    columns, tests, trees, splits = tables = [list[Sequence[float]]() for _ in _ABOUT]
    ordered, mask_of = sorted({test for tree in cut for test in subtrees.tests(tree)}), {}
    for column, its_tests in groupby(ordered, lambda test: test.column):
        start = len(tests)
        tests.append((-math.inf, 0))
        for test in its_tests:
            mask_of[test] = len(tests)
            tests.append((test.threshold, int(test.blank_above)))
        columns.append((column, len(tests) - start))
    trees.append((0, int(lightest.sum())))  # The others' weights count from their lightest leaves.
    for tree in cut:
        weights = subtrees.weights(tree)
        trees.append((tree.leaves - 1, weights[0]))
        for first, middle, end, test in _splits(tree):
            splits.append((first, middle, end, mask_of[test], weights[middle]))
    return [
        outline.table(name, about, rows, (), language)
        for (name, about), rows in zip(_ABOUT.items(), tables, strict=True)
    ]


def _splits(tree: Subtree) -> Iterator[tuple[int, int, int, Test]]:
    """Leaves count from the left, and a split has those from `first` to before `end`.

    Splits come level by level, so that few wait for the one just before them.
    """
    waiting = [(tree, 0, subtrees.LEAVES)]
    for node, first, end in waiting:
        if isinstance(node, Split):
            middle = first + subtrees.leaves(node.below)
            yield first, middle, end, node.test
            waiting += [(node.below, first, middle), (node.above, middle, end)]

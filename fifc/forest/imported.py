"""Take over the trees of a fitted scikit-learn IsolationForest, split for split."""

from typing import Any

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest.trees import Trees, join

# Where float32 would go on, were it not to overflow: values from half way there become infinite.
_PAST_FLOAT32 = 2.0**128


def imported_trees(forest: Any) -> Trees:
    every_column = np.arange(forest.n_features_in_)
    # A tree that was given all columns sees them in their own order, whatever the list says.
    return join(
        [
            _tree(estimator.tree_, columns if len(columns) < len(every_column) else every_column)
            for estimator, columns in zip(
                forest.estimators_, forest.estimators_features_, strict=True
            )
        ]
    )


def exact_boundary(threshold: Floats) -> Floats:
    """The float64 b for which `x < b` is the very same test as `float32(x) <= threshold`."""
    with np.errstate(over="ignore"):
        near = threshold.astype(np.float32)
        last_in = np.where(near > threshold, np.nextafter(near, np.float32(-np.inf)), near)
        first_out = np.nextafter(last_in, np.float32(np.inf))
        both = np.array([last_in, first_out], float).clip(-_PAST_FLOAT32, _PAST_FLOAT32)
        middle = both.mean(axis=0)
        boundary: Floats = np.where(
            middle.astype(np.float32) > last_in, middle, np.nextafter(middle, np.inf)
        )
    return boundary


def _tree(tree: Any, columns: Ints) -> Trees:
    # Every value is at most +inf, so such a split parts only the blanks from the rest. Ours does
    # that at -inf, with the sides swapped. No value is at most NaN, nor less than -inf.
    swapped = tree.threshold == np.inf
    boundary = np.where(tree.threshold < np.inf, exact_boundary(tree.threshold), -np.inf)
    children = np.column_stack([tree.children_left, tree.children_right])
    children[swapped] = children[swapped, ::-1]
    is_split = tree.children_left >= 0
    # scikit-learn lists parents first, so listing their children in pairs does too.
    order = np.append(0, children[is_split])
    return Trees(
        roots=np.zeros(1, np.int64),
        column=np.where(is_split, columns[np.maximum(tree.feature, 0)], -1)[order],
        threshold=np.where(is_split, boundary, 0.0)[order],
        blank_below=(is_split & ((tree.missing_go_to_left != 0) != swapped))[order],
        below=np.where(is_split, 2 * np.cumsum(is_split) - 1, -1)[order],
        rows=tree.n_node_samples[order].astype(np.int64),
    )

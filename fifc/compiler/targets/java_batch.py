"""The tables from which templates/java/forest.java.j2 takes many rows through a forest at once."""

import math
from dataclasses import dataclass

import numpy as np

from fifc.forest.baked import Forest


@dataclass(frozen=True)
class BatchTables:
    """Each column has a run of masks. Its first is for blanks, and the rest for its thresholds.

    A tree starts with all rows in leaf 0, and its split n moves some rows into a new leaf, n.
    """

    columns: list[tuple[int, int]]  # The slot, and the number of masks.
    thresholds: list[list[float]]
    trees: list[tuple[int, int]]  # The number of splits, and the weight of leaf 0.
    splits: list[tuple[int, int, int, int]]  # The leaf that it splits, two masks, and a weight.


def batch_tables(forest: Forest) -> BatchTables:
    trees = forest.trees
    slot, threshold, below = trees.column.tolist(), trees.threshold.tolist(), trees.below.tolist()
    tests = sorted({(slot[node], threshold[node]) for node in np.flatnonzero(~trees.is_leaf)})
    runs: dict[int, list[float]] = {}
    blank_mask, mask_of = dict[int, int](), dict[tuple[int, float], int]()
    for column, cut in tests:
        if column not in runs:
            runs[column], blank_mask[column] = [math.nan], len(runs) + len(mask_of)
        mask_of[column, cut] = len(runs) + len(mask_of)
        runs[column].append(cut)

    def lowest_weight(node: int) -> int:
        return int(forest.path[node]) if below[node] < 0 else lowest_weight(below[node])

    sizes, splits = [], list[tuple[int, int, int, int]]()
    for root in trees.roots.tolist():
        first, waiting = len(splits), [(root, 0)]
        for node, leaf in waiting:
            if below[node] >= 0:
                mask = mask_of[slot[node], threshold[node]]
                blanks = mask if trees.blank_below[node] else blank_mask[slot[node]]
                weight = lowest_weight(below[node] + 1) - lowest_weight(root)
                splits.append((leaf, mask, blanks, weight))
                waiting += [(below[node], leaf), (below[node] + 1, len(splits) - first)]
        sizes.append((len(splits) - first, lowest_weight(root)))
    columns = [(column, len(run)) for column, run in runs.items()]
    return BatchTables(columns, list(runs.values()), sizes, splits)

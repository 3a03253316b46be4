"""Trees that are step functions of one column each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Floats
from fifc.forest.trees import Trees


@dataclass(frozen=True)
class Steps:
    """Rising `thresholds`, and one more of `surprises`. The step of 0 takes the blanks too."""

    column: int
    thresholds: Sequence[float]
    surprises: Sequence[float]


def step_trees(functions: Sequence[Steps], sample: Floats) -> tuple[Trees, Floats]:
    """A balanced tree for each function, and each node's surprise, which is 0 except at a leaf."""
    roots, nodes = [], list[tuple[int, float, bool, int, int, float]]()
    for each in functions:
        roots.append(root := len(nodes))
        values, usual = sample[:, each.column], each.surprises.index(0.0)
        under = [
            np.count_nonzero(values < at if step < usual else ~(values >= at))
            for step, at in enumerate(each.thresholds)
        ]
        before, runs = [0, *map(int, under), len(values)], [(0, len(each.surprises))]
        for first, end in runs:
            middle, rows = (first + end) // 2, before[end] - before[first]
            if end - first == 1:
                nodes.append((-1, 0.0, False, -1, rows, each.surprises[first]))
            else:
                at, below = each.thresholds[middle - 1], root + len(runs)
                nodes.append((each.column, at, usual < middle, below, rows, 0.0))
                runs += [(first, middle), (middle, end)]
    *per_node, surprises = map(np.array, zip(*nodes, strict=True))
    return Trees(np.array(roots), *per_node), surprises

"""Take the surprise out of the rows that are like a surprising row labelled normal.

Surprise adds up column by column, so lowering it in the surprise trees would also excuse rows that
share only one of the values. A box around the labelled row's oddest values excuses only its like.
"""

import numpy as np

from fifc.arrays import Floats
from fifc.forest import walk
from fifc.forest.allowances import box_trees
from fifc.forest.baked import UNIT
from fifc.forest.learning.cache import LearnerCache
from fifc.forest.trees import Trees
from fifc.scoring.detector import LabelledData
from fifc.scoring.obvious.tails import sorted_finite
from fifc.scoring.program import Allowance
from fifc.scoring.rounding import round_down, round_up

_MOST_BOXES, _MOST_COLUMNS = 8, 3
_LEAST_SURPRISE = 1.0  # units of the untaught spread


def vouching_trees(
    cache: LearnerCache, labelled: LabelledData, strength: float
) -> list[tuple[Trees, Floats]]:
    """Each tree with its weights. `strength` is the share of the surprise that is in force."""
    plain, normal = cache.plain, labelled.matrix[~labelled.anomalous]
    if not plain.surprise_trees or not len(normal):
        return []
    trees = plain.trees.between(plain.random_trees, len(plain.trees))
    path = plain.path[~cache.is_random]
    surprises = -strength * path[walk.leaves(trees, normal)] / UNIT  # (labels, surprise trees)
    totals, found, boxes = surprises.sum(axis=1), list[tuple[Trees, Floats]](), 0
    waiting = totals > _LEAST_SURPRISE * cache.unit
    while waiting.any() and boxes < _MOST_BOXES:
        label = int(np.argmax(np.where(waiting, totals, -1)))
        oddest = np.argsort(-surprises[label], kind="stable")[:_MOST_COLUMNS]
        oddest = oddest[surprises[label, oddest] > surprises[label].max() / 4]
        columns = trees.column[trees.roots[oddest]].tolist()
        # The other normal labels in the box get no box of their own, so this one serves them too.
        inside = waiting & _around(normal[label : label + 1], columns, cache).holds(normal)
        inside[label] = True
        allowance = _around(normal[inside], columns, cache)
        waiting &= ~allowance.holds(normal)
        waiting[label], boxes = False, boxes + 1
        if not allowance.holds(labelled.matrix[labelled.anomalous]).any():
            boxed = box_trees(allowance.box, UNIT * totals[label], cache.pool)
            found += [(tree, path / UNIT) for tree, path in boxed]
    return found


def _around(rows: Floats, columns: list[int], cache: LearnerCache) -> Allowance:
    """From half as far out as the rows are, to a third farther. A category stands alone."""
    box = {}
    for index in sorted(set(columns)):
        ordered, ends = sorted_finite(cache.pool[:, index]), []
        for value in (float(rows[:, index].min()), float(rows[:, index].max())):
            offset = value - float(ordered[len(ordered) // 2])
            if cache.training.schema.columns[index].kind == "category" or not np.isfinite(offset):
                offset = 0.0
            ends += [value - offset / 2, value + offset / 3]
        box[index] = round_down(min(ends), abs(offset) / 20), round_up(max(ends), abs(offset) / 20)
    return Allowance(rows[0], box)

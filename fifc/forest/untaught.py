"""The forest before any label: random trees that know their empty leaves, and surprise trees.

docs/method.md gives the formulas.
"""

from dataclasses import replace

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest.baked import LEAF_SPAN, UNIT, Forest
from fifc.forest.baseline_trees import baseline_steps
from fifc.forest.steps import Steps, step_trees
from fifc.forest.surprise import surprise_steps
from fifc.forest.trees import join
from fifc.scoring.detector import Training
from fifc.scoring.obvious.wandering import wander

# With fewer rows in a tree, there are no tails or empty places to speak of.
FEWEST_ROWS = 16
# The rows that the classic forest finds least odd are the usual ones. The others count for less.
USUAL_SHARE, ODD_ROW_WEIGHT = 0.97, 0.2
JITTER = 0.6  # standard deviations of each column
SMOOTHING = 3  # rows
MOST_EMPTINESS = 1.25
# Emptiness against the classic path weight, when both have the same spread. It finds odd
# combinations, so it counts for more where there are more columns to combine.
WEIGHT_A_COLUMN, MOST_WEIGHT = 0.7, 10.0
# A residual among numbers repeats much of their own surprise. One by category or time does not.
RESIDUAL_WEIGHT = 0.3
# The standard deviation of the random trees' path weight, as a share of its median. The score is
# at its top 1 / _SPREAD deviations out, which the tails of a few columns must not reach.
_SPREAD = 0.02
_POOL_ROWS, _POOL_CELLS = 5_000, 1_000_000
_MOST_SURPRISE_TREES = 100


def untaught_forest(classic: Forest, training: Training) -> Forest:
    rng, trees = np.random.default_rng([training.options.seed, 2]), classic.trees
    most = max(_POOL_CELLS // max(training.matrix.shape[1], len(trees)), 256)
    rows = rng.permutation(len(training.matrix))[: min(most, _POOL_ROWS)]
    pool = training.matrix.T.take(rows, axis=1).T
    leaves = np.hstack([nodes.T for _, nodes in classic.walker.leaves(pool)])
    depths = classic.path.take(leaves).sum(axis=0)
    usual = depths >= np.quantile(depths, 1 - USUAL_SHARE)
    emptiness = _emptiness(classic, pool, leaves, usual, rng)
    by_row = emptiness.take(leaves).sum(axis=0)
    weight = min(WEIGHT_A_COLUMN * len(np.unique(trees.column[~trees.is_leaf])), MOST_WEIGHT)
    weight *= _ratio(depths.std(), by_row.std())
    path = classic.path - weight * emptiness

    # The usual row keeps its classic score, and the rest are drawn in to leave room for surprise.
    y, step = depths - weight * by_row, min(10 / len(trees), 1.0)
    middle = float(np.median(depths))
    shrink = min(_ratio(_SPREAD * middle, y.std()), 1.0) if y.std() else 1.0
    path = step * (shrink * path + (middle - shrink * np.median(y)) / len(trees))
    unit = step * _SPREAD * middle
    path = path.clip(-20 * UNIT, 40 * UNIT)
    if added := _surprise_steps(training, pool, usual):
        more, surprises = step_trees(added, pool)
        trees = join([trees, more])
        path = np.append(path, -np.minimum(unit * surprises, 0.9 * LEAF_SPAN))
    whole = np.rint(path).astype(np.int64)
    nobody, size = np.zeros_like(whole), classic.sample_size
    return Forest(trees, whole, len(classic.trees), size, nobody, nobody, len(added), step, whole)


def _emptiness(
    forest: Forest, pool: Floats, leaves: Ints, usual: Bools, rng: np.random.Generator
) -> Floats:
    """(nodes,): the log of how many rows pass near each leaf, over how many are in it.

    `leaves` (trees, rows) are those of the pool.
    """

    def count(nodes: Ints) -> Ints:
        return np.bincount(nodes.ravel("K"), minlength=len(forest.path))

    jitter = JITTER * _deviations(pool.T.compress(usual, axis=1))
    jittered = rng.standard_normal((len(pool), len(jitter)))
    jittered *= jitter
    jittered += pool
    near = np.sum([count(nodes) for _, nodes in forest.walker.leaves(jittered)], axis=0)
    odd = count(leaves[:, ~usual])
    ratios = (near + SMOOTHING) / (count(leaves) - odd + ODD_ROW_WEIGHT * odd + SMOOTHING)
    emptiness: Floats = np.minimum(np.log(ratios), MOST_EMPTINESS)
    return emptiness


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below > 1e-9 else 0.0


def _deviations(block: Floats) -> Floats:
    """The standard deviation of each row of the block, which is overwritten.

    It passes over blanks, and does not overflow.
    """
    blank = ~np.isfinite(block)
    counts, block[blank] = np.maximum(block.shape[1] - blank.sum(axis=1), 1), 0
    units = np.maximum(block.max(axis=1), -block.min(axis=1)).clip(min=1e-300)
    block /= units[:, None]
    block -= (block.sum(axis=1) / counts)[:, None]
    block[blank] = 0
    deviations: Floats = np.sqrt(np.vecdot(block, block) / counts) * np.minimum(units, 1e300)
    return deviations


def _surprise_steps(training: Training, pool: Floats, usual: Bools) -> list[Steps]:
    """The surprises are weighed so that their sum is alike at any width."""
    columns = training.schema.columns
    # A baseline stands for its number, and a series is bound to leave its training range.
    passed_over = {*training.schema.judged_by_baseline.values(), *training.recipe.limits}
    chosen = [
        index
        for index, column in enumerate(columns)
        if column.kind in ("number", "category")
        and not (column.marks_empty_cells or column.is_id_like or column.name in passed_over)
    ]
    # Of a very wide table, the residuals at the end and evenly spaced columns.
    chosen = chosen[:: -(1 + (len(chosen) - 1) // _MOST_SURPRISE_TREES) or 1][::-1]
    numbers = {column.name for column in columns if column.kind == "number"}
    scale = (10 / max(len(chosen), 3)) ** 0.5
    found = [each for k in chosen if columns[k].is_baseline for each in baseline_steps(k)]
    wandering = wander([training.matrix[:, index] for index in chosen])
    chosen = [
        index
        for index, wanders in zip(chosen, wandering, strict=True)
        if not (columns[index].is_baseline or (wanders and columns[index].kind == "number"))
    ]
    for steps in surprise_steps(pool, usual, chosen, [columns[k].kind == "number" for k in chosen]):
        column = columns[steps.column]
        weight = RESIDUAL_WEIGHT if column.checks and numbers.issuperset(column.reads) else 1
        found.append(replace(steps, surprises=[each * scale * weight for each in steps.surprises]))
    return sorted(found, key=lambda each: each.column)

"""The forest before any label: random trees that know their empty leaves, and surprise trees.

docs/method.md gives the formulas.
"""

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest.baked import LEAF_SPAN, UNIT, Forest
from fifc.forest.baseline_trees import baseline_trees
from fifc.forest.surprise import surprise_tree
from fifc.forest.trees import Trees, join
from fifc.scoring.detector import Training

# With fewer rows in a tree, there are no tails or empty places to speak of.
FEWEST_ROWS = 16
# The rows that the classic forest finds least odd stand for normal rows.
USUAL_SHARE = 0.97
# In standard deviations of the classic path weight.
EMPTINESS_WEIGHT = 2.5
RESIDUAL_WEIGHT = 0.5  # of a residual's surprise, against that of a column
JITTER = 0.8  # standard deviations of each column
SMOOTHING = 3  # rows
# The standard deviation of the random trees' path weight, as a share of its median.
_SPREAD = 0.05
_POOL_ROWS, _POOL_CELLS = 5_000, 1_000_000
_MOST_SURPRISE_TREES = 100


def untaught_forest(classic: Forest, training: Training) -> Forest:
    rng, trees = np.random.default_rng([training.options.seed, 2]), classic.trees
    most = max(_POOL_CELLS // max(training.matrix.shape[1], len(trees)), 256)
    pool = training.matrix[rng.permutation(len(training.matrix))[: min(most, _POOL_ROWS)]]
    leaves = _leaves(classic, pool)
    depths = classic.path[leaves].sum(axis=1)
    usual = depths >= np.quantile(depths, 1 - USUAL_SHARE)

    jittered = pool[usual] + JITTER * _deviations(pool[usual]) * rng.normal(size=pool[usual].shape)
    real, near = (
        np.bincount(each.ravel(), minlength=len(classic.path))
        for each in (leaves[usual], _leaves(classic, jittered))
    )
    emptiness = np.log((near + SMOOTHING) / (real + SMOOTHING))
    emptiness *= _ratio(depths.std(), emptiness[leaves].sum(axis=1).std())
    path = classic.path - EMPTINESS_WEIGHT * emptiness

    # The usual row keeps its classic score, and the rest are drawn in to leave room for surprise.
    y, step = path[leaves].sum(axis=1), min(10 / len(trees), 1.0)
    middle = float(np.median(depths))
    shrink = min(_ratio(_SPREAD * middle, y.std()), 1.0) if y.std() else 1.0
    path = step * (shrink * path + (middle - shrink * np.median(y)) / len(trees))
    unit = step * _SPREAD * middle / np.hypot(1, EMPTINESS_WEIGHT + 0.5)
    added = _surprise_trees(training, pool, usual)
    trees = join([trees, *(tree for tree, _ in added)])
    path = np.concatenate([path, *(-unit * surprise for _, surprise in added)])
    path = np.rint(path).clip(-LEAF_SPAN + 30 * UNIT, 30 * UNIT).astype(np.int64)
    nobody = np.zeros_like(path)
    return Forest(
        trees, path, len(classic.trees), classic.sample_size, nobody, nobody, len(added), step, path
    )


def _leaves(forest: Forest, matrix: Floats) -> Ints:
    return np.concatenate([nodes for _, nodes in forest.walker.leaves(matrix)])


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below > 1e-9 else 0.0


def _deviations(matrix: Floats) -> Floats:
    """(columns,): standard deviations that pass over blanks, and do not overflow."""
    known = np.isfinite(matrix)
    counts, values = np.maximum(known.sum(axis=0), 1), np.where(known, matrix, 0.0)
    units = np.maximum(abs(values).max(axis=0), 1e-300)
    offsets = np.where(known, values / units - (values / units).sum(axis=0) / counts, 0.0)
    deviations: Floats = np.sqrt((offsets**2).sum(axis=0) / counts) * np.minimum(units, 1e300)
    return deviations


def _surprise_trees(
    training: Training, pool: Floats, usual: np.ndarray
) -> list[tuple[Trees, Floats]]:
    """Each tree with its surprises, which are weighed so that their sum is alike at any width."""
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
    scale, found = (10 / max(len(chosen), 3)) ** 0.5, []
    for index in chosen:
        if columns[index].is_baseline:
            found += baseline_trees(index, pool[:, index])
            continue
        sides = 1 if columns[index].kind == "category" else 2
        tree, surprise = surprise_tree(index, pool[:, index], usual, sides)
        if surprise.any():
            found.append(
                (tree, surprise * scale * (RESIDUAL_WEIGHT if columns[index].checks else 1))
            )
    return found

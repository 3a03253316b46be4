"""Turn labels into node weights. docs/learning.md gives the method with its formulas."""

from dataclasses import replace

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest import walk
from fifc.forest.baked import LEAF_SPAN, UNIT, Forest
from fifc.forest.descent import minimise
from fifc.forest.ground import Ground
from fifc.forest.guided import grow_guided
from fifc.forest.network import Evaluator
from fifc.forest.pairs import Pairs
from fifc.forest.trees import Trees, join
from fifc.training import Lesson

# How far each part is expected to move a row, in standard deviations of the path weight.
NETWORK_FREEDOM = 1.7
CORRECTION_FREEDOM = 1.4
DENSITY_FREEDOM = 0.25
GUIDED_VOTE = 8.0

DENSITY_SHARE = 1.0  # at most, against the classic weights
GUIDED_SHARE = 0.45  # of the random trees' number and of their nodes: it costs scoring speed
_PARTNERS = 128  # unlabelled rows in the pairs
_STEPS = 30
_MOST_HONOURED = 2_000
_CLEARANCE = 0.3


def teach(ground: Ground, lesson: Lesson) -> tuple[Forest, Evaluator]:
    # In an order of their own, so that the order of labelling does not matter.
    keys = np.ascontiguousarray(np.column_stack([lesson.matrix, lesson.anomalous]))
    order = np.argsort(keys.view(f"V{keys[0].nbytes}").ravel())
    labelled, anomalous = lesson.matrix[order], lesson.anomalous[order]
    unlabelled, rng = _unlabelled(ground, lesson), ground.rng(2)
    partners = unlabelled[:_PARTNERS]
    rows, pairs = np.concatenate([labelled, partners]), Pairs.draw(anomalous, len(partners), rng)
    trees, own = ground.plain.trees, len(ground.classic)

    if ground.training.options.learner == "network":
        leaves, nothing = walk.leaves(trees, rows), np.zeros(own)
        unit = ground.spread(ground.classic)
        weights, evaluator = _train(ground, trees, leaves, pairs, unit, nothing, nothing, nothing)
        return bake(ground, trees, _path(trees, weights), leaves, anomalous), evaluator

    normals = (~anomalous).sum()
    prior = ground.density * DENSITY_SHARE * normals / (normals + 2 * anomalous.sum() + 5)
    unit, votes = ground.spread(ground.classic + prior), np.zeros(own)
    count, most_nodes = int(GUIDED_SHARE * len(trees)), int(GUIDED_SHARE * own)
    if count and anomalous.any():
        guided, shares = grow_guided(labelled, anomalous, unlabelled, count, most_nodes, rng)
        trees, votes = join([trees, guided]), np.append(votes, shares / len(guided))
    leaves, extra = walk.leaves(trees, rows), (0, len(votes) - own)
    density = np.pad(ground.density, extra) * DENSITY_FREEDOM * DENSITY_SHARE
    freedom = _freedom(trees, leaves, own) * CORRECTION_FREEDOM * unit
    weights, evaluator = _train(
        ground, trees, leaves, pairs, unit, np.pad(prior, extra), density, freedom
    )
    weights -= GUIDED_VOTE * unit * votes

    walker, path = walk.Walker(trees), _path(trees, weights)
    y = walker.sums(unlabelled, path) / UNIT
    # Keep the usual row's score as it was, and the oddest rows well clear of the top score.
    usual = np.median(ground.plain.path[ground.leaves[:1_024]].sum(axis=1)) / UNIT
    reach = np.median(y) - min(y.min(), path[leaves].sum(axis=1).min() / UNIT)
    shrink = min(1.0, 0.75 * usual / max(reach, 1e-9))
    weights *= shrink
    weights[ground.plain.trees.roots] += (usual - shrink * np.median(y)) / len(ground.plain.trees)
    path = _path(trees, weights)
    if len(labelled) <= _MOST_HONOURED:
        ends = leaves[: len(labelled)]
        for _ in range(3):
            cutoff = np.quantile(walker.sums(unlabelled, path), lesson.alert_share)
            change = _honour(trees, ends, anomalous, path, cutoff, shrink * unit)
            if not change.any():
                break
            path = _path(trees, weights := weights + change)
    return bake(ground, trees, path, leaves, anomalous), evaluator


def _unlabelled(ground: Ground, lesson: Lesson) -> Floats:
    """The pool's rows that have no label or, if those are few, that are not labelled anomalous."""
    odd, normal = lesson.sample_anomalous[ground.places], lesson.sample_normal[ground.places]
    enough = min(_PARTNERS, len(odd) // 4) + 1
    choices = (~odd & ~normal, ~odd, odd | ~odd)
    return ground.pool[next(each for each in choices if each.sum() >= enough)]


def _freedom(trees: Trees, leaves: Ints, own: int) -> Floats:
    variance = (trees.parent != np.arange(len(trees.rows))) / np.sqrt(np.maximum(trees.rows, 1))
    along_paths = np.bincount(leaves.ravel(), minlength=len(variance)) * trees.sum_down(variance)
    for part in (slice(own), slice(own, None)):
        variance[part] *= len(leaves) / max(along_paths[part].sum(), 1)
    return np.sqrt(variance)


def _train(ground, trees, leaves, pairs, unit, prior, density, freedom):
    evaluator, activations, spread = ground.network
    classic, own, units = ground.classic, len(ground.classic), len(evaluator.output)
    gain = NETWORK_FREEDOM * unit / spread

    def weigh(x):
        bend = np.tanh(activations @ (gain * x[:units]).astype(np.float32))
        weights = prior + x[units] * density + x[units + 1 :] * freedom
        weights[:own] += classic * (1 + bend)
        return weights, bend

    def loss(x):
        weights, bend = weigh(x)
        value, by_row = pairs.loss(trees.sum_down(weights)[leaves].sum(axis=1) / unit)
        by_node = trees.sum_up(_scatter(leaves, by_row / unit, len(weights)))
        by_sum = (by_node[:own] * classic * (1 - bend**2)).astype(np.float32)
        slope = [gain * (by_sum @ activations), [by_node @ density], by_node * freedom]
        return value, np.concatenate(slope)

    x = minimise(loss, units + 1 + len(freedom), _STEPS)
    return weigh(x)[0], replace(evaluator, output=gain * x[:units])


def _honour(
    trees: Trees, leaves: Ints, anomalous: Bools, path: Ints, cutoff: float, unit: float
) -> Floats:
    """The least change to small leaves that puts each labelled row on its side of the cut-off."""
    side = np.where(anomalous, -1.0, 1.0)
    wanted = _CLEARANCE - side * (path[leaves].sum(axis=1) - cutoff) / UNIT / unit
    if wanted.max() < _CLEARANCE / 2:
        return np.zeros(len(path))
    freedom = 30 / np.sqrt(len(trees) * np.maximum(trees.rows, 1))

    def loss(x: Floats) -> tuple[float, Floats]:
        short = np.maximum(wanted - side * (x * freedom)[leaves].sum(axis=1), 0)
        return short @ short / 2, -freedom * _scatter(leaves, side * short, len(x))

    return unit * freedom * minimise(loss, len(path), 100)


def _scatter(leaves: Ints, by_row: Floats, nodes: int) -> Floats:
    return np.bincount(leaves.ravel(), by_row.repeat(leaves.shape[1]), nodes)


def _path(trees: Trees, weights: Floats) -> Ints:
    path = np.rint(UNIT * trees.sum_down(weights)).clip(-LEAF_SPAN, LEAF_SPAN).astype(np.int64)
    return np.maximum(path, np.maximum.reduceat(path, trees.roots)[trees.tree] - LEAF_SPAN)


def bake(ground: Ground, trees: Trees, path: Ints, leaves: Ints, anomalous: Bools) -> Forest:
    normals, anomalies = (
        trees.sum_up(np.bincount(leaves[: len(each)][each].ravel(), minlength=len(path)))
        for each in (~anomalous, anomalous)
    )
    return replace(ground.plain, trees=trees, path=path, normals=normals, anomalies=anomalies)


def reuse(ground: Ground, lesson: Lesson) -> tuple[Forest, Evaluator]:
    evaluator, activations, _ = ground.network
    trees = ground.plain.trees
    evaluator = Evaluator.remembered(ground.training.inherited, lesson.matrix.shape[1])
    weights = ground.classic * (
        1 + np.tanh(evaluator.activations(trees, ground.pool) @ evaluator.output)
    )
    return bake(
        ground, trees, _path(trees, weights), walk.leaves(trees, lesson.matrix), lesson.anomalous
    ), evaluator

"""From labels to a taught forest. docs/learning.md gives the method with its formulas."""

from dataclasses import replace

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest import walk
from fifc.forest.baked import LEAF_SPAN, UNIT, Forest
from fifc.forest.learning import fitting
from fifc.forest.learning.cache import LearnerCache
from fifc.forest.learning.guided import grow_guided
from fifc.forest.learning.network import Evaluator, node_weights
from fifc.forest.learning.pairs import Pairs
from fifc.forest.trees import Trees, join
from fifc.scoring.detector import LabelledData

DENSITY_SHARE = 1.0  # relative to the classic weights, when every label is normal
GUIDED_SHARE = 0.45  # of the random trees and of their nodes; scoring slows down by as much
_NETWORK_SHARE = 0.65  # of the evaluator's change; the correction's view is worth the rest
_GUIDED_VOTE = 7.0  # standard deviations of the path weight, when all guided trees agree
_PARTNERS = 128  # unlabelled rows in the pairs
# Past this many labels, forcing each one's verdict would mostly learn the mistakes among them.
_MOST_HONOURED = 2_000


def teach(cache: LearnerCache, labelled: LabelledData) -> tuple[Forest, Evaluator]:
    """The evaluator's weights and, for the combined learner, all that is added to them."""
    labelled, rng = _sorted(labelled), cache.rng("labels")
    trees, anomalous = cache.plain.trees, labelled.anomalous
    unlabelled = _unlabelled(cache, labelled)
    partners = unlabelled[:_PARTNERS]
    leaves = walk.leaves(trees, labelled.matrix)
    pairs = Pairs.draw(anomalous, len(partners), rng)
    objective = fitting.PairObjective(
        cache, np.concatenate([leaves, cache.leaves[partners]]), pairs
    )
    weights, evaluator = fitting.train_network(objective, len(anomalous))
    if cache.training.options.learner == "network":
        return _bake(cache, trees, weights, leaves, anomalous), evaluator

    anomalies, normals = anomalous.sum(), (~anomalous).sum()
    density = DENSITY_SHARE * cache.density
    prior = density * normals / (normals + 2 * anomalies + 5)
    unit = cache.spread(cache.classic + prior)
    change = (weights - cache.classic) * _NETWORK_SHARE * unit / cache.unit
    weights = fitting.correct(objective, cache.classic + change + prior, density, unit)

    others = cache.pool[unlabelled]
    count, most_nodes = int(GUIDED_SHARE * len(trees)), int(GUIDED_SHARE * len(weights))
    if count and anomalies:
        guided, votes = grow_guided(labelled.matrix, anomalous, others, count, most_nodes, rng)
        leaves = np.column_stack([leaves, len(weights) + walk.leaves(guided, labelled.matrix)])
        vote = _GUIDED_VOTE * unit * fitting.trust(anomalies)
        weights = np.append(weights, -vote * votes / len(guided))
        trees = join([trees, guided])
    weights, y = _honoured(trees, weights, leaves, labelled, others, unit)
    return _bake(cache, trees, _in_range(cache, trees, weights, y), leaves, anomalous), evaluator


def reuse(cache: LearnerCache, labelled: LabelledData) -> tuple[Forest, Evaluator]:
    """The inherited evaluator's weights as they are. Labels are only counted."""
    trees, evaluator = cache.plain.trees, cache.evaluator
    activations = evaluator.activations(trees, cache.pool)
    weights, _ = node_weights(cache.classic, activations, evaluator.output)
    leaves = walk.leaves(trees, labelled.matrix)
    return _bake(cache, trees, weights, leaves, labelled.anomalous), evaluator


def _sorted(labelled: LabelledData) -> LabelledData:
    """Sorting the rows by value makes the order of labelling irrelevant."""
    keys = np.ascontiguousarray(np.column_stack([labelled.matrix, labelled.anomalous]))
    order = np.argsort(keys.view(f"V{keys[0].nbytes}").ravel())
    matrix, anomalous = labelled.matrix[order], labelled.anomalous[order]
    return replace(labelled, rows=labelled.rows.take(order), matrix=matrix, anomalous=anomalous)


def _unlabelled(cache: LearnerCache, labelled: LabelledData) -> Ints:
    """The pool's rows with no label. If those are few, normal rows join them, and then the rest."""
    odd, normal = (
        labelled.sample_anomalous[cache.positions],
        labelled.sample_normal[cache.positions],
    )
    choices = [np.flatnonzero(~odd & ~normal), np.flatnonzero(~odd), np.arange(len(odd))]
    return next(rows for rows in choices if len(rows) > min(_PARTNERS, len(odd) // 4))


def _honoured(
    trees: Trees,
    weights: Floats,
    leaves: Ints,
    labelled: LabelledData,
    unlabelled: Floats,
    unit: float,
) -> tuple[Floats, Floats]:
    """Weights that give labelled rows their verdicts, and all rows' path weights under them.

    The cut-off follows the unlabelled rows, which each change moves a little, so this repeats.
    """
    walker = walk.Walker(trees)
    for turns_left in reversed(range(4 if len(leaves) <= _MOST_HONOURED else 1)):
        path = _path(trees, weights)
        y, y_labelled = walker.sums(unlabelled, path) / UNIT, path[leaves].sum(axis=1) / UNIT
        above = (y_labelled - np.quantile(y, labelled.alert_share)) / unit
        change = fitting.honour(trees, leaves, labelled.anomalous, above) if turns_left else None
        if change is None:
            break
        weights = weights + unit * change
    return weights, np.append(y, y_labelled)


def _in_range(cache: LearnerCache, trees: Trees, weights: Floats, y: Floats) -> Floats:
    """The same ranking, with the usual row's score as it was and no row near the top score.

    Leaves are brought within their span too, since cutting one short would undo a verdict.
    """
    usual, middle = np.median(cache.path_weights(cache.classic)), np.median(y)
    path = _path(trees, weights)
    span = (np.maximum.reduceat(path, trees.roots) - np.minimum.reduceat(path, trees.roots)).max()
    shrink = min(1.0, 0.75 * usual / max(middle - y.min(), 1e-9), 0.8 * LEAF_SPAN / max(span, 1))
    weights, roots = shrink * weights, cache.plain.trees.roots
    weights[roots] += (usual - shrink * middle) / len(roots)
    return weights


def _path(trees: Trees, weights: Floats) -> Ints:
    return np.rint(UNIT * trees.sum_down(weights)).astype(np.int64)


def _bake(
    cache: LearnerCache, trees: Trees, weights: Floats, leaves: Ints, anomalous: Bools
) -> Forest:
    path = _path(trees, weights).clip(-LEAF_SPAN, LEAF_SPAN)
    path = np.maximum(path, np.maximum.reduceat(path, trees.roots)[trees.tree] - LEAF_SPAN)
    normals, anomalies = (
        trees.sum_up(np.bincount(leaves[which].ravel(), minlength=len(path)))
        for which in (~anomalous, anomalous)
    )
    return replace(cache.plain, trees=trees, path=path, normals=normals, anomalies=anomalies)

"""From labels to a taught forest. docs/method.md gives the method with its formulas."""

import math
from dataclasses import replace

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest import walk
from fifc.forest.baked import LEAF_SPAN, UNIT, Forest
from fifc.forest.learning import fitting
from fifc.forest.learning.cache import LearnerCache
from fifc.forest.learning.guided import grow_guided
from fifc.forest.learning.likeness import like_anomalies, unlike_normals
from fifc.forest.learning.network import Evaluator
from fifc.forest.learning.pairs import Pairs
from fifc.forest.learning.vouching import vouching_trees
from fifc.forest.trees import Trees, join
from fifc.scoring.detector import Fit, LabelledData

GUIDED_VOTE = 12.0  # units of the untaught spread, when all guided trees agree
# Added trees may cost this share of the untaught trees' splits, since splits take the time.
ADDED_SHARE = 0.25
_TREE_COST = 12  # in splits
_GUIDED_TREES = 0.5  # for each random tree
_MOST_FOLLOWERS = 128  # unlabelled rows that are honoured as if they were anomalies
_MANY_ALIKE = 0.005  # of the unlabelled rows; so many are worth growing the guided trees again
_PARTNERS = 128  # unlabelled rows in the pairs
# Past this many labels, forcing each one's verdict would mostly learn the mistakes among them.
_MOST_HONOURED = 2_000


def teach(cache: LearnerCache, labelled: LabelledData) -> Fit:
    """The evaluator's weights and, for the combined learner, all that is added to them."""
    labelled, rng = _sorted(labelled), cache.rng("labels")
    trees, anomalous = cache.plain.trees, labelled.anomalous
    unlabelled = _unlabelled(cache, labelled)
    others = cache.pool[unlabelled]
    paired = np.concatenate([labelled.matrix, others[:_PARTNERS]])
    pairs = Pairs.draw(anomalous, len(paired) - len(anomalous), rng)
    objective = fitting.PairObjective(trees, walk.leaves(trees, paired), pairs, cache.unit)
    evaluator = fitting.train_network(cache, objective, len(anomalous))
    weights = _evaluated(cache, labelled, evaluator.outputs(evaluator.activations(cache.inputs)))
    if cache.training.options.learner == "network":
        return Fit(_bake(cache, trees, weights, labelled), vars(evaluator))

    anomalies = int(anomalous.sum())
    vouching = vouching_trees(cache, labelled, 1 / (1 + anomalies))
    offsets = sum((each[walk.leaves(tree, paired)[:, 0]] for tree, each in vouching), np.zeros(1))
    weights = fitting.correct(cache, replace(objective, offsets=offsets), weights)
    trees = join([trees, *(tree for tree, _ in vouching)])
    weights = np.concatenate([weights, *(each for _, each in vouching)])

    alike = np.zeros(len(cache.training.matrix), bool)
    if anomalies:
        guided, shares, alike = _guided(cache, labelled, unlabelled, trees, rng)
        vote = GUIDED_VOTE * cache.unit * fitting.trust(anomalies) / len(guided)
        trees, weights = join([trees, guided]), np.append(weights, -vote * shares)
    others_alike = alike[cache.positions[unlabelled]]
    followers = others[others_alike] if anomalies else _untouched_alerts(cache, labelled, others)
    counted = others if others_alike.all() else others[~others_alike]
    weights, y = _honoured(trees, weights, labelled, followers, counted, cache.unit)
    forest = _bake(cache, trees, _in_range(cache, trees, weights, y), labelled)
    return Fit(forest, vars(evaluator), like_anomalies=alike)


def reuse(cache: LearnerCache, labelled: LabelledData) -> Fit:
    """The inherited evaluator's weights as they are. Labels are only counted."""
    evaluator = Evaluator.from_saved(cache.training.inherited, cache.pool.shape[1])
    trees = cache.plain.trees
    parts = map(evaluator.activations, evaluator.inputs(trees, cache.pool))
    weights = _evaluated(cache, labelled, np.concatenate(list(map(evaluator.outputs, parts))))
    return Fit(_bake(cache, trees, weights, labelled), vars(evaluator))


def _evaluated(cache: LearnerCache, labelled: LabelledData, outputs: Floats) -> Floats:
    weights = cache.plain.weights + cache.ranges * outputs
    # Surprise is a guess at what anomalies look like, so it gives way to examples of them.
    weights[~cache.is_random] /= 1 + labelled.anomalous.sum()
    return weights


def _guided(
    cache: LearnerCache,
    labelled: LabelledData,
    unlabelled: Ints,
    so_far: Trees,
    rng: np.random.Generator,
) -> tuple[Trees, Floats, Bools]:
    """The guided trees, their leaves' shares of anomalies, and the sample's rows like those."""
    columns, count = cache.training.schema.columns, _GUIDED_TREES * cache.plain.random_trees
    budget = (1 + ADDED_SHARE) * np.sum(~cache.plain.trees.is_leaf) - np.sum(~so_far.is_leaf)

    def grown(others: Floats) -> tuple[Trees, Floats]:
        trees, shares = grow_guided(
            columns, labelled.matrix, labelled.anomalous, others, math.ceil(count), rng
        )
        costs = np.cumsum(_TREE_COST + np.bincount(trees.tree, ~trees.is_leaf))
        trees = trees.first(max(int(np.count_nonzero(costs <= budget)), 1))
        return trees, shares[: len(trees.rows)]

    trees, shares = grown(cache.pool[unlabelled])
    anomalies = int(labelled.anomalous.sum())
    alike = like_anomalies(trees, shares, anomalies, cache.training.matrix, cache.ranks)
    alike &= ~labelled.sample_normal
    unlike = unlabelled[~alike[cache.positions[unlabelled]]]
    # Rows that have turned out to be like the anomalies should not stand in as normal.
    if 0 < len(unlike) < (1 - _MANY_ALIKE) * len(unlabelled):
        trees, shares = grown(cache.pool[unlike])
    return trees, shares, alike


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


def _untouched_alerts(cache: LearnerCache, labelled: LabelledData, others: Floats) -> Floats:
    """The oddest untaught rows that the labels, all of them normal, say nothing about."""
    y = cache.plain.walker.sums(others, cache.plain.path)
    oddest = others[np.argsort(y, kind="stable")[: 2 * _MOST_FOLLOWERS]]
    untouched = oddest[unlike_normals(cache.space, labelled.matrix, oddest)]
    # They must leave room for the cut-off to lie below them.
    return untouched[: int(0.7 * labelled.alert_share * len(y))]


def _honoured(
    trees: Trees,
    weights: Floats,
    labelled: LabelledData,
    followers: Floats,
    others: Floats,
    unit: float,
) -> tuple[Floats, Floats]:
    """Weights that give labelled rows their verdicts, and all rows' path weights under them.

    The unlabelled `followers` are made alerts too. The cut-off is a share of the `others`, which
    each change moves a little, so this repeats.
    """
    walker, followers = walk.Walker(trees), followers[:_MOST_FOLLOWERS]
    leaves = walk.leaves(trees, np.concatenate([labelled.matrix, followers]))
    anomalous = np.append(labelled.anomalous, np.ones(len(followers), bool))
    for turns_left in reversed(range(4 if len(labelled.matrix) <= _MOST_HONOURED else 1)):
        path = _path(trees, weights)
        y, y_labelled = walker.sums(others, path) / UNIT, path[leaves].sum(axis=1) / UNIT
        cutoff = np.quantile(y, labelled.alert_share)
        above = (y_labelled - cutoff) / unit
        change = fitting.honour(trees, leaves, anomalous, above) if turns_left else None
        if change is None:
            break
        weights = weights + unit * change
    return weights, np.append(y, y_labelled)


def _in_range(cache: LearnerCache, trees: Trees, weights: Floats, y: Floats) -> Floats:
    """The same ranking, with the usual row's score as it was and no row near the top score.

    Leaves are brought within their span too, since cutting one short would undo a verdict.
    """
    usual, middle = np.median(cache.path_weights(cache.plain.weights)), np.median(y)
    path = _path(trees, weights)
    span = (np.maximum.reduceat(path, trees.roots) - np.minimum.reduceat(path, trees.roots)).max()
    shrink = min(1.0, 0.75 * usual / max(middle - y.min(), 1e-9), 0.8 * LEAF_SPAN / max(span, 1))
    weights, roots = shrink * weights, trees.roots[: cache.plain.random_trees]
    weights[roots] += (usual - shrink * middle) / len(roots)
    return weights


def _path(trees: Trees, weights: Floats) -> Ints:
    return np.rint(UNIT * trees.sum_down(weights)).astype(np.int64)


def _bake(cache: LearnerCache, trees: Trees, weights: Floats, labelled: LabelledData) -> Forest:
    leaves, anomalous = walk.leaves(trees, labelled.matrix), labelled.anomalous
    path = _path(trees, weights).clip(-LEAF_SPAN, LEAF_SPAN)
    path = np.maximum(path, np.maximum.reduceat(path, trees.roots)[trees.tree] - LEAF_SPAN)
    normals, anomalies = (
        trees.sum_up(np.bincount(leaves[which].ravel(), minlength=len(path)))
        for which in (~anomalous, anomalous)
    )
    return replace(cache.plain, trees=trees, path=path, normals=normals, anomalies=anomalies)

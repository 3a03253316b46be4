"""Extra trees, grown to part the labelled anomalies from the other rows."""

from functools import partial

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest import walk
from fifc.forest.grow import grow_on
from fifc.forest.splits import Nodes, Splits, random_splits
from fifc.forest.trees import Trees

_CANDIDATES = 6
_DEPTH = 8
_UNLABELLED = 56
_MOST_OF_A_CLASS = 256


def grow_guided(
    labelled: Floats,
    anomalous: Bools,
    unlabelled: Floats,
    count: int,
    most_nodes: int,
    rng: np.random.Generator,
) -> tuple[Trees, Floats]:
    """Up to `count` trees, and for each leaf (nodes,) the share of anomalies in its sample.

    Each tree's sample is the labelled rows, and a few unlabelled ones that stand in as normal.
    """
    matrix = np.concatenate([labelled, unlabelled])
    is_anomaly = np.append(anomalous, np.zeros(len(unlabelled), bool))
    groups = (
        (np.flatnonzero(anomalous), _MOST_OF_A_CLASS),
        (np.flatnonzero(~anomalous), _MOST_OF_A_CLASS),
        (np.arange(len(labelled), len(matrix)), _UNLABELLED),
    )
    samples = np.array(
        [
            np.concatenate([rng.choice(rows, min(most, len(rows)), False) for rows, most in groups])
            for _ in range(count)
        ]
    )
    trees = grow_on(matrix, samples, _DEPTH, rng, partial(_best_splits, is_anomaly))
    fitting = max(1, int((np.append(trees.roots[1:], len(trees.rows)) <= most_nodes).sum()))
    trees, odd = trees.first(fitting), samples[:fitting, : min(anomalous.sum(), _MOST_OF_A_CLASS)]
    rows, place = np.unique(odd, return_inverse=True)
    reached = walk.leaves(trees, matrix[rows])[place, np.arange(fitting)[:, None]]
    return trees, np.bincount(reached.ravel(), minlength=len(trees.rows)) / trees.rows


def _best_splits(is_anomaly: Bools, nodes: Nodes, rng: np.random.Generator) -> Splits:
    """The best by Gini of a few trial splits. A node of one class becomes a leaf.

    A trial is a random split between one anomaly and one normal row. Few of those are wasted,
    however skewed the columns are.
    """
    odd, count = is_anomaly[nodes.members], len(nodes.sizes)
    anomalies = nodes.count(odd)
    chosen = Splits(np.full(count, -1), np.zeros(count), np.zeros(count, bool), odd & False)
    mixed = np.flatnonzero((anomalies > 0) & (anomalies < nodes.sizes))
    if not len(mixed):
        return chosen
    tried = np.tile(mixed, _CANDIDATES)
    couples = np.column_stack([_one_of(nodes, each, tried, rng) for each in (odd, ~odd)])
    splits = random_splits(Nodes(nodes.matrix, couples.ravel(), np.full(len(tried), 2)), rng)

    trials = nodes.take(tried)
    values = trials.values(splits.column.clip(0))
    below = values < np.repeat(splits.threshold, trials.sizes)
    below |= np.isnan(values) & np.repeat(splits.blank_below, trials.sizes)
    lower, odd_lower = trials.count(below), trials.count(below & is_anomaly[trials.members])
    upper, odd_upper = trials.sizes - lower, anomalies[tried] - odd_lower
    purity = odd_lower**2 / np.maximum(lower, 1) + odd_upper**2 / np.maximum(upper, 1)
    purity[splits.column < 0] = -1
    best = purity.reshape(_CANDIDATES, -1).argmax(axis=0) * len(mixed) + np.arange(len(mixed))
    chosen.column[mixed] = splits.column[best]
    chosen.threshold[mixed] = splits.threshold[best]
    chosen.blank_below[mixed] = splits.blank_below[best]
    chosen.goes_below[nodes.indices_of(mixed)] = below[trials.indices_of(best)]
    return chosen


def _one_of(nodes: Nodes, among: Bools, which: Ints, rng: np.random.Generator) -> Ints:
    """For each node in `which`, a random row of those members that are `among` (members,)."""
    counts = nodes.count(among)
    return nodes.members[among][(np.cumsum(counts) - counts)[which] + rng.integers(counts[which])]

"""Extra trees, grown to part the labelled anomalies from the other rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest import walk
from fifc.forest.grow import grow_on, without_ids
from fifc.forest.splits import Nodes, Splits, random_splits
from fifc.forest.trees import Trees, step_tree
from fifc.table.schema import Column

_CANDIDATES = 12
_DEPTH = 8
_UNLABELLED = 56
_MOST_OF_A_CLASS = 256
_COUNTED = 256
_WHOLE = 1_000_000
_LEAST_VOTES = (0.05, 0.1, 0.2, 0.3, 0.6)
_GAP = 0.1  # the rows with half as many votes, as a share of those above
_MOST_SINGLED = 16  # categories in one tree
# How often chance alone may single out one of a column's categories.
_FALSE_DISCOVERIES = 0.05


def category_trees(columns: Sequence[Column], anomalies: Floats, unlabelled: Floats) -> list[Trees]:
    """Trees that give a leaf of its own to each category that holds far too many `anomalies`.

    One threshold on rarity cannot single out a middling category, but two can. There is at most
    one tree for each column, and the column with the strongest evidence comes first.
    """
    found = []
    for index, column in enumerate(columns):
        if column.kind != "category" or len(column.categories) < 3:
            continue
        codes, counts = np.array(column.codes), np.array([*column.counts, 0])
        places = codes.searchsorted(anomalies[~np.isnan(anomalies[:, index]), index])
        places, seen = np.unique(places.clip(max=len(codes) - 1), return_counts=True)
        expected = len(anomalies) * (counts[places] + 1) / counts.sum()
        # Chernoff's bound on the log of the chance of so many, which are all but the first.
        beyond = np.maximum(seen - 1, expected)
        evidence = beyond * np.log(beyond / expected) - beyond + expected
        best = np.argsort(-evidence, kind="stable")[:_MOST_SINGLED]
        best = best[evidence[best] > math.log(len(places) / _FALSE_DISCOVERIES + 1)]
        if len(best):
            edges = np.union1d(places[best], places[best] + 1)
            edges = codes[edges[(edges > 0) & (edges < len(codes))]]
            found.append(
                (
                    evidence.max(),
                    step_tree(index, edges.tolist(), 0, unlabelled[:_COUNTED, index])[0],
                )
            )
    return [tree for _, tree in sorted(found, key=lambda each: -each[0])]


def grow_guided(
    columns: Sequence[Column],
    labelled: Floats,
    anomalous: Bools,
    unlabelled: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[Trees, Floats]:
    """`count` trees, and for each leaf (nodes,) the share of anomalies in its sample.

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
    used, samples = np.unique(samples, return_inverse=True)
    matrix, is_anomaly = without_ids(columns, matrix[used]), is_anomaly[used]
    trees = grow_on(matrix, samples, _DEPTH, rng, partial(_best_splits, is_anomaly))
    odd = samples[:, : min(anomalous.sum(), _MOST_OF_A_CLASS)]
    rows, place = np.unique(odd, return_inverse=True)
    reached = walk.leaves(trees, matrix[rows])[place, np.arange(count)[:, None]]
    shares = np.bincount(reached.ravel(), minlength=len(trees.rows)) / trees.rows
    # Reasons and exports take `rows` to count ordinary rows, as it does in the other trees.
    ordinary = np.bincount(walk.leaves(trees, unlabelled[:_COUNTED]).ravel(), minlength=len(shares))
    return replace(trees, rows=trees.sum_up(ordinary)), shares


def like_anomalies(trees: Trees, votes: Floats, matrix: Floats) -> Bools:
    """The rows that get most of the `votes` (nodes,), or fewer if a gap sets them apart.

    A large cluster with few labels gets few votes, since its other rows stand in as normal.
    """
    received = walk.Walker(trees).sums(matrix, np.rint(votes * _WHOLE).astype(np.int64)) / _WHOLE
    for least in _LEAST_VOTES:
        above = np.count_nonzero(received > least)
        if np.count_nonzero(received > least / 2) < (1 + _GAP) * above:
            break
    return received > least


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

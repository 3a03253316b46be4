"""Extra trees, grown to part the labelled anomalies from the other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fifc.active.suspects import suspicion
from fifc.arrays import Bools, Floats, Ints
from fifc.forest import walk
from fifc.forest.grow import grow_on, without_ids
from fifc.forest.splits import Nodes, Splits, random_splits
from fifc.forest.trees import Trees
from fifc.table.column import Column

_CANDIDATES = 12
_DEPTH = 8
_UNLABELLED = 56
_MOST_OF_A_CLASS = 256
_SMOOTHING = 2  # rows' worth of the parent's share of anomalies, in each node's
_COUNTED_ROWS = 256
_MOST_SUSPECTS = 12


@dataclass(frozen=True)
class _Suspect:
    """A category with far too many anomalies. Its code is `low`, and the next one's is `high`."""

    column: int
    low: float
    high: float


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
    groups = (
        (np.flatnonzero(anomalous), _MOST_OF_A_CLASS),
        (np.flatnonzero(~anomalous), _MOST_OF_A_CLASS),
        (len(labelled) + np.arange(len(unlabelled)), _UNLABELLED),
    )
    drawn = [
        np.concatenate([rng.choice(rows, min(most, len(rows)), False) for rows, most in groups])
        for _ in range(count)
    ]
    used, samples = np.unique(drawn, return_inverse=True)
    matrix = np.concatenate([labelled, unlabelled])[used]
    is_anomaly = np.append(anomalous, np.zeros(len(unlabelled), bool))[used]
    choose = partial(_best_splits, is_anomaly, matrix, _suspects(columns, labelled[anomalous]))
    trees = grow_on(without_ids(columns, matrix), samples, _DEPTH, rng, choose)

    odd = samples[:, : min(anomalous.sum(), _MOST_OF_A_CLASS)]
    rows, place = np.unique(odd, return_inverse=True)
    anomalies = _counts(trees, walk.leaves(trees, matrix[rows])[place, np.arange(count)[:, None]])
    shares = anomalies / trees.rows
    for level in trees.levels[1:]:
        inherited = _SMOOTHING * shares[trees.parent[level]]
        shares[level] = (anomalies[level] + inherited) / (trees.rows[level] + _SMOOTHING)
    # Reasons and exports take `rows` to count ordinary rows, as it does in the other trees.
    ordinary = _counts(trees, walk.leaves(trees, unlabelled[:_COUNTED_ROWS]))
    return replace(trees, rows=ordinary), shares * trees.is_leaf


def _counts(trees: Trees, leaves: Ints) -> Ints:
    return trees.sum_up(np.bincount(leaves.ravel(), minlength=len(trees.rows)))


def _suspects(columns: Sequence[Column], anomalies: Floats) -> list[_Suspect]:
    """The categories that hold more of the `anomalies` than chance explains, the clearest first."""
    found = []
    for index, column in enumerate(columns):
        if column.kind != "category" or len(column.categories) < 3:
            continue
        cells = anomalies[:, index]
        places = np.searchsorted(column.codes, cells[cells < column.codes[-1]], "right") - 1
        places, seen = np.unique(places, return_counts=True)
        expected = len(anomalies) * (np.array(column.counts)[places] + 1) / sum(column.counts)
        found += [
            (strength, _Suspect(index, *column.codes[place : place + 2]))
            for strength, place in zip(
                suspicion(seen, expected).tolist(), places.tolist(), strict=True
            )
            if strength > 0
        ]
    return [suspect for _, suspect in sorted(found, key=lambda each: -each[0])[:_MOST_SUSPECTS]]


def _best_splits(
    is_anomaly: Bools,
    matrix: Floats,
    suspects: Sequence[_Suspect],
    nodes: Nodes,
    rng: np.random.Generator,
) -> Splits:
    """The best by Gini of a few trial splits. A node of one class becomes a leaf.

    A trial is a random split between one anomaly and one normal row. Few of those are wasted,
    however skewed the columns are. Each suspect is tried too, in `matrix`, which has the ids.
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
    purity = np.where(splits.column < 0, -1, _purity(trials, is_anomaly, below))
    best = purity.reshape(_CANDIDATES, -1).argmax(axis=0) * len(mixed) + np.arange(len(mixed))
    chosen.column[mixed] = splits.column[best]
    chosen.threshold[mixed] = splits.threshold[best]
    chosen.blank_below[mixed] = splits.blank_below[best]
    chosen.goes_below[nodes.indices_of(mixed)] = below[trials.indices_of(best)]

    to_beat = np.full(count, np.inf)
    to_beat[mixed] = purity[best]
    for suspect in suspects:
        # It takes two thresholds to single out a category. The first is judged by what both will
        # achieve, and the second then wins on the next level.
        codes = matrix[nodes.members, suspect.column]
        inside = nodes.count(codes == suspect.low)
        purity = _purity(nodes, is_anomaly, codes == suspect.low)
        wins = (purity >= to_beat) & (inside > 0) & (inside < nodes.sizes)
        threshold = np.where(nodes.count(~(codes >= suspect.low)), suspect.low, suspect.high)
        to_beat[wins], chosen.column[wins] = purity[wins], suspect.column
        chosen.threshold[wins], chosen.blank_below[wins] = threshold[wins], True
        below = ~(codes >= np.repeat(threshold, nodes.sizes))
        np.copyto(chosen.goes_below, below, where=np.repeat(wins, nodes.sizes))
    return chosen


def _purity(nodes: Nodes, is_anomaly: Bools, one_side: Bools) -> Floats:
    """For each node, a number that rises as the Gini impurity of these two sides falls."""
    odd = is_anomaly[nodes.members]
    rows, odd_rows = nodes.count(one_side), nodes.count(one_side & odd)
    others, odd_others = nodes.sizes - rows, nodes.count(odd) - odd_rows
    purity: Floats = odd_rows**2 / np.maximum(rows, 1) + odd_others**2 / np.maximum(others, 1)
    return purity


def _one_of(nodes: Nodes, among: Bools, which: Ints, rng: np.random.Generator) -> Ints:
    """For each node in `which`, a random row of those members that are `among` (members,)."""
    counts = nodes.count(among)
    return nodes.members[among][(np.cumsum(counts) - counts)[which] + rng.integers(counts[which])]

"""The rows of a table that may be asked about, and the order in which to ask."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fifc.active.estimate import Estimate
from fifc.active.selector import in_order_of_worth
from fifc.active.space import Space
from fifc.active.suspects import suspicion
from fifc.arrays import Bools, Floats, Ints
from fifc.labels.identity import fingerprints
from fifc.labels.store import Labels
from fifc.model.state import State
from fifc.scoring import scan
from fifc.table.source import Table

# Only this many rows are looked at after each answer, so the wait does not grow with the table.
MOST_ROWS = 20_000
MOST_CELLS = 1_000_000
MOST_TIED = 500  # of the oddest rows, so that copies of one row cannot crowd out all others
_POOL_ROWS = 2_048


class Candidates:
    """`rows` are those at `positions` in a table whose `scores` are NaN for rows to leave out."""

    def __init__(self, state: State, table: Table, scores: Floats, fewest: int = 0) -> None:
        self.schema = state.training.schema
        most = max(min(MOST_ROWS, MOST_CELLS // len(self.schema.kept_inputs)), 200, 2 * fewest)
        self.positions = _chosen(scores, most)
        self.rows = scan.fetch(table, state.program, self.positions)
        self.matrix = self.schema.encode(self.rows)
        self.keys = fingerprints(self.rows, self.schema.kept_inputs)
        # An imported forest may have no training rows.
        sample = state.training.sample if len(state.training.sample) else self.rows
        order = np.random.default_rng(0).permutation(len(sample))[:_POOL_ROWS]
        pool = sample.take(order)
        self.pool, self._pool_keys = (
            self.schema.encode(pool),
            fingerprints(pool, self.schema.kept_inputs),
        )
        scorer, width = state.program.scorer, state.program.width
        self._space = Space(
            self.schema.own_columns, self.pool, lambda cells: scorer.plain_scores(cells[:, :width])
        )
        self._points = self._space.points(self.matrix)

    def in_order(self, state: State, scores: Floats, eligible: Bools) -> Iterator[int]:
        """The indices of the `eligible` rows, given their current `scores`, the best one first.

        A row with the very values of an earlier one would teach nothing new, so it comes last.
        """
        indices = np.flatnonzero(eligible)
        firsts = indices[np.sort(np.unique(self.keys[indices], return_index=True)[1])]
        if not len(firsts):
            return
        labels = state.completed_labels
        unlabelled = ~np.isin(self._pool_keys, fingerprints(labels.rows, self.schema.kept_inputs))
        estimate = Estimate.fit(
            self._space.points(self.schema.encode(labels.rows)),
            labels.anomalous,
            self._space.pool.take(unlabelled),
        )
        points, clues = self._points.take(firsts), self._clues(labels)[firsts]
        for index in in_order_of_worth(estimate, points, scores[firsts], clues):
            yield int(firsts[index])
        yield from np.setdiff1d(indices, firsts).tolist()

    def _clues(self, labels: Labels) -> Floats:
        """(rows,): log-odds for a context cell, such as a host, that labelled anomalies share."""
        clues = np.zeros(len(self.rows))
        for name in labels.context.texts.keys() & self.rows.texts.keys():
            ours, theirs = self.rows.texts[name], labels.context.texts[name]
            code_of: dict[str | None, int] = {
                text: code for code, text in enumerate(("", *ours.values))
            }
            absent = len(ours.values) + 1
            codes = np.array([code_of.get(text, absent) for text in theirs.tolist()], int)
            anomalies, normals, rows = (
                np.bincount(each, minlength=absent + 1)[:absent]
                for each in (codes[labels.anomalous], codes[~labels.anomalous], ours.codes + 1)
            )
            expected = max(labels.anomalous.sum(), 1) * (rows + 1) / len(self.rows)
            lift = np.log1p(anomalies / expected) * anomalies / (anomalies + normals + 1)
            lift = np.where(suspicion(anomalies, expected) > 0, lift, 0)
            clues = np.maximum(clues, lift[ours.codes + 1])
        return clues


def suggest(state: State, table: Table, count: int) -> Ints:
    """The positions of the `count` unlabelled rows that are most worth labelling, or of all."""
    parts = [np.empty(0)]
    for rows in table.rows(state.program.schema.inputs):
        parts.append(np.where(state.taught(rows), np.nan, state.program.score_rows(rows)))
    if np.isnan(scores := np.concatenate(parts)).all():
        return np.empty(0, np.int64)
    candidates = Candidates(state, table, scores, count)
    positions = candidates.positions
    order = candidates.in_order(state, scores[positions], np.ones(len(positions), bool))
    return positions[list(islice(order, count))]


def _chosen(scores: Floats, most: int) -> Ints:
    """The oddest rows, and as many again from all over, since labels may raise any kind."""
    valid = np.flatnonzero(~np.isnan(scores))
    if len(valid) <= most:
        return valid
    order = valid[np.argsort(-scores[valid], kind="stable")]
    tied_before = np.arange(len(order)) - np.searchsorted(-scores[order], -scores[order])
    others = np.random.default_rng(0).choice(valid, most // 2, replace=False)
    return np.union1d(order[tied_before < MOST_TIED][: most // 2], others)

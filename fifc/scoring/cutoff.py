"""The rules that choose a cut-off. A row is an alert when its score is above it."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.errors import require
from fifc.labels.store import Labels
from fifc.scoring.metrics import Curve
from fifc.scoring.rounding import round_up

DEFAULT_SHARE = 0.01
# Tied rows may bring the default's alerts to this many times its share.
_MOST_TIED = 5
Kind = Literal[
    "labels", "share", "false-alarms", "f1", "break-even", "value", "chi-square", "bayes"
]


@dataclass(frozen=True)
class Rule:
    """`level` is a share, a chi-square level or a score, as the kind needs.

    `calibration_rows` are the rows to measure on, where the user gave some.
    """

    kind: Kind = "labels"
    level: float = DEFAULT_SHARE
    calibration_rows: Labels | None = None

    def __post_init__(self) -> None:
        require(self.kind in get_args(Kind), f"a rule is one of {', '.join(get_args(Kind))}")
        is_number = isinstance(self.level, Real) and math.isfinite(self.level)
        require(is_number, f"the cut-off must be a finite number, not {self.level!r}")
        require(self.kind == "value" or 0 <= self.level <= 1, "a share must be from 0% to 100%")

    @property
    def alert_share(self) -> float:
        """The share of alerts that a learner should aim at."""
        return self.level if self.kind in ("labels", "share") else DEFAULT_SHARE

    def __str__(self) -> str:
        return self.describe(has_labels=False)

    def describe(self, *, has_labels: bool) -> str:
        share = f"{100 * self.level:.4g}%"
        rows = self.calibration_rows
        given = None if rows is None else f"{len(rows):,} reference rows"
        return {
            "labels": f"the top {share} of unlabelled training rows, moved to honour the labels"
            if has_labels
            else f"the top {share} of the training rows",
            "share": f"at most {share} of {given or 'the training rows'}",
            "false-alarms": f"at most {share} false alarms on {given or 'the labelled rows'}",
            "f1": f"the best F1 on {given or 'the labelled rows'}",
            "break-even": f"equal accuracy on both classes of {given or 'the labelled rows'}",
            "value": "a fixed value",
            "chi-square": f"the chi-square level of {share}",
            "bayes": "Bayes' rule",
        }[self.kind]


def by_share(scores: Floats, share: float, top_score: float = math.inf) -> float:
    """Flag as many rows as fit in the share. If rows tie at its edge, none of them is flagged.

    Rows with the `top_score` are alerts anyway, even if they alone are more than the share.
    """
    require(len(scores), "there are no rows to choose a cut-off from")
    allowed = max(math.floor(share * len(scores) + 1e-9), int((scores >= top_score).sum()))
    allowed = min(allowed, len(scores) - 1)
    first_left_out = -np.partition(-scores, allowed)[allowed]
    return _just_above(first_left_out, scores[scores > first_left_out].min(initial=np.inf))


def by_share_with_ties(scores: Floats, share: float, top_score: float) -> float:
    """As `by_share`, but a few rows that tie at the edge are flagged if they stand far apart."""
    strict = by_share(scores, share, top_score)
    tied, flagged = scores[scores <= strict].max(), int((scores > strict).sum())
    rest = scores[scores < tied]
    most = min(_MOST_TIED * share, share + 0.05) * len(scores)
    if flagged >= share * len(scores) or len(scores) - len(rest) > most:
        return strict
    stands_apart = tied - rest.max() > rest.max() - np.median(rest)
    return float(tied / 2 + rest.max() / 2) if stands_apart else strict


def honouring(cutoff: float, scores: Floats, anomalous: Bools) -> float:
    """The cut-off nearest to `cutoff` that agrees with the greatest number of labels.

    It never rises past a labelled anomaly, because normal labels are many and would outvote it.
    """
    edges, found, false_alarms = _counts_by_cutoff(scores, anomalous)
    here = np.searchsorted(edges, cutoff, "right") - 1
    right = np.where(found >= found[here], found - false_alarms, -np.inf)
    best = np.flatnonzero(right == right.max())
    gap = best[np.argmin(np.maximum(edges[best] - cutoff, cutoff - edges[best + 1]))]
    if gap == here:
        return cutoff
    low, high = edges[gap], edges[gap + 1]
    return _just_above(low, high) if gap > here else -_just_above(-high, -low)


def by_best_f1(scores: Floats, anomalous: Bools) -> float:
    edges, found, false_alarms = _counts_by_cutoff(scores, anomalous)
    return _middle_of_gap(edges, int(np.argmax(found / (found + false_alarms + anomalous.sum()))))


def by_break_even(scores: Floats, anomalous: Bools) -> float:
    edges, found, false_alarms = _counts_by_cutoff(scores, anomalous)
    on_anomalies, on_normals = found / anomalous.sum(), 1 - false_alarms / (~anomalous).sum()
    return _middle_of_gap(edges, int(np.argmin(abs(on_anomalies - on_normals))))


def _counts_by_cutoff(scores: Floats, anomalous: Bools) -> tuple[Floats, Floats, Floats]:
    """The anomalies and the normal rows flagged by a cut-off between `edges[i]` and the next."""
    curve = Curve.of(anomalous, scores)
    edges = np.concatenate([[-np.inf], curve.scores[::-1], [np.inf]])
    return edges, np.append(curve.found[::-1], 0.0), np.append(curve.false_alarms[::-1], 0.0)


def _just_above(score: float, ceiling: float) -> float:
    """A little above `score`, so that a target that rounds differently gives the same verdict.

    It is a short number, since a row's exact score would give away the row's value.
    """
    least = score + max(1e-8 * abs(score), 1e-12)
    short = round_up(least, min(abs(score) / 1_000, (ceiling - score) / 4))
    return float(min(short, (score + ceiling) / 2))


def _middle_of_gap(edges: Floats, gap: int) -> float:
    low, high = edges[gap], edges[gap + 1]
    if gap == 0:
        return -_just_above(-high, np.inf)
    # A guarded row's score may be vast, and half way to it would flag nothing new.
    return _just_above(low, high) if high > 1e100 else float((low + high) / 2)

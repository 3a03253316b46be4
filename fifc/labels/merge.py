"""Set a colleague's labels against one's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fifc.labels.identity import fingerprints
from fifc.labels.store import Labels
from fifc.table.column import Column


@dataclass(frozen=True)
class Disagreement:
    """Two labels of one row. `position` is that of `ours` among our labels."""

    position: int
    ours: Labels
    theirs: Labels


@dataclass(frozen=True)
class Merge:
    """`taken` are those of their labels that join ours, of which `added` are for new rows."""

    taken: Labels
    added: int
    agreed: int
    disagreements: list[Disagreement]


def merge(ours: Labels, theirs: Labels, inputs: Sequence[Column], *, overrule: bool) -> Merge:
    known = theirs.among(ours, inputs)
    # Rows that cannot be told apart may have both verdicts here, and then either one agrees.
    opposed = known & ~theirs.agreeing(ours, inputs)
    disputed = theirs.take(opposed)
    our_keys, their_keys = fingerprints(ours.rows, inputs), fingerprints(disputed.rows, inputs)
    disagreements = []
    for position in np.flatnonzero(ours.opposing(disputed, inputs)).tolist():
        own, alike = (
            ours.take(np.array([position])),
            disputed.take(their_keys == our_keys[position]),
        )
        if len(alike) > 1:
            alike = alike.take(alike.opposing(own, inputs)).take(slice(1))
        disagreements.append(Disagreement(position, own, alike))
    taken = theirs.take(~known | opposed if overrule else ~known)
    return Merge(taken, int((~known).sum()), int((known & ~opposed).sum()), disagreements)

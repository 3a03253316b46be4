"""What changed between two models."""

import numpy as np

from fifc.arrays import Floats
from fifc.errors import FifcError
from fifc.scoring import scan
from fifc.scoring.program import Program
from fifc.table.table import Batch

CHANGES_SHOWN = 5


class AlertChanges:
    """Which alerts came and went between two models, on the same rows."""

    def __init__(self, old: Program, new: Program) -> None:
        self.old, self.new, self.obstacle = old, new, ""
        self.came, self.went = scan.Leaders(CHANGES_SHOWN), scan.Leaders(CHANGES_SHOWN)
        self.counts = np.zeros(3, dtype=np.int64)

    def add(self, batch: Batch, scores: Floats) -> None:
        try:
            old_scores = scan.Scored.of(self.old, batch).scores
        except FifcError as error:
            self.obstacle = str(error)
            return
        was, now = old_scores > self.old.threshold, scores > self.new.threshold
        self.came.offer(batch, np.where(now & ~was, scores, np.nan))
        self.went.offer(batch, np.where(was & ~now, old_scores, np.nan))
        self.counts += np.sum([now & ~was, was & ~now, was & now], axis=1)

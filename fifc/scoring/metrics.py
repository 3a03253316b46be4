"""How well scores and alerts agree with labels. Rows with tied scores are flagged together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require


@dataclass(frozen=True)
class Curve:
    """The anomalies `found` and the `false_alarms` among rows that score at least `scores`.

    Each is (distinct scores,), highest score first.
    """

    scores: Floats
    found: Ints
    false_alarms: Ints

    @classmethod
    def of(cls, anomalous: ArrayLike, scores: ArrayLike) -> Self:
        anomalous = np.asarray(anomalous, dtype=bool)
        distinct, rank = np.unique(-np.asarray(scores, dtype=np.float64), return_inverse=True)
        found = np.bincount(rank[anomalous], minlength=len(distinct)).cumsum()
        return cls(-distinct, found, np.bincount(rank).cumsum() - found)

    @property
    def precision(self) -> Floats:
        return self.found / (self.found + self.false_alarms)

    @property
    def recall(self) -> Floats:
        require(
            len(self.scores) and self.found[-1] and self.false_alarms[-1],
            "measuring needs both normal rows and anomalies",
        )
        return self.found / int(self.found[-1])

    @property
    def false_alarm_rate(self) -> Floats:
        return self.false_alarms / int(self.false_alarms[-1])

    @property
    def pr_auc(self) -> float:
        """Average precision. Straight lines between the points would flatter a detector."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @property
    def roc_auc(self) -> float:
        return float(np.trapezoid(np.append(0, self.recall), np.append(0, self.false_alarm_rate)))


def pr_auc(anomalous: ArrayLike, scores: ArrayLike) -> float:
    return Curve.of(anomalous, scores).pr_auc


def roc_auc(anomalous: ArrayLike, scores: ArrayLike) -> float:
    return Curve.of(anomalous, scores).roc_auc


@dataclass(frozen=True)
class Confusion:
    """Rows by label and verdict. A ratio with nothing to divide by is 0."""

    found: int
    missed: int
    false_alarms: int
    cleared: int

    @classmethod
    def of(cls, anomalous: Bools, alerts: Bools) -> Self:
        cleared, false_alarms, missed, found = np.bincount(2 * anomalous + alerts, minlength=4)
        return cls(int(found), int(missed), int(false_alarms), int(cleared))

    @property
    def table(self) -> list[tuple[str, int, int]]:
        """Each label, with its alerts and its other rows."""
        return [("anomaly", self.found, self.missed), ("normal", self.false_alarms, self.cleared)]

    @property
    def precision(self) -> float:
        return self.found / max(self.found + self.false_alarms, 1)

    @property
    def recall(self) -> float:
        return self.found / max(self.found + self.missed, 1)

    @property
    def false_alarm_rate(self) -> float:
        return self.false_alarms / max(self.false_alarms + self.cleared, 1)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(2 * self.found + self.missed + self.false_alarms, 1)

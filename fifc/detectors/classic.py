"""What the detectors other than the forest share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.scoring.detector import Fit, LabelledData, Learner, Training
from fifc.scoring.program import Scorer


@dataclass(frozen=True)
class Classic(Scorer):
    """A scorer that was fitted to the sample without the rows `left_out`."""

    left_out: Ints = field(default_factory=lambda: np.zeros(0, np.int64), kw_only=True)

    top_score: ClassVar[float] = 1e300

    def was_fitted_without(self, rows: Ints) -> bool:
        return np.array_equal(self.left_out, rows)


def without_anomalies(
    fit: Callable[[Floats, Training], Classic],
) -> Callable[[Training, Scorer | None, int], Learner]:
    """Make `Detector.prepare` from a fit to finite or blank values, which knows no labels."""

    def prepare(training: Training, saved: Scorer | None, jobs: int) -> Learner:
        scorer = saved

        def learn(labelled: LabelledData) -> Fit:
            nonlocal scorer
            left_out = np.flatnonzero(labelled.sample_anomalous)
            if scorer is None or not scorer.was_fitted_without(left_out):
                rows = training.matrix[~labelled.sample_anomalous]
                require(
                    len(rows) >= 2,
                    f"the {training.options.detector} detector needs at least 2 training rows "
                    "that are not labelled anomalies",
                )
                finite = np.where(np.isinf(rows), np.nan, rows)
                scorer = replace(fit(finite, training), left_out=left_out)
            return Fit(scorer)

        return learn

    return prepare

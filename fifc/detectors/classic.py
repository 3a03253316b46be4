"""What the detectors other than the forest share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import ClassVar

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.scoring.detector import Fit, LabelledData, Learner, Training
from fifc.scoring.program import Scorer

_FOLDS, _MANY_ROWS = 5, 1_000


@dataclass(frozen=True)
class Classic(Scorer):
    """A scorer that was fitted to the sample without the rows `left_out`."""

    left_out: Ints = field(default_factory=lambda: np.zeros(0, np.int64), kw_only=True)

    top_score: ClassVar[float] = 1e300

    def was_fitted_without(self, rows: Ints) -> bool:
        return np.array_equal(self.left_out, rows)


def without_anomalies(
    fit: Callable[[Floats, Training], Classic], *, flatters_its_rows: bool = False
) -> Callable[[Training, Scorer | None, int], Learner]:
    """Make `Detector.prepare` from a fit to finite or blank values, which knows no labels.

    A fit with many parameters `flatters_its_rows` when they are few: they score lower than fresh
    rows will. The default cut-off is then set on held-out rows.
    """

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
            rows, columns = training.matrix.shape
            if not flatters_its_rows or not 2 * _FOLDS <= rows < min(_MANY_ROWS, 100 * columns):
                return Fit(scorer)
            return Fit(scorer, held_out_scores=lambda: held_out(tuple(left_out.tolist())))

        @lru_cache(maxsize=1)
        def held_out(left_out: tuple[int, ...]) -> Floats:
            matrix, scores = training.matrix, np.empty(len(training.matrix))
            finite, positions = np.where(np.isinf(matrix), np.nan, matrix), np.arange(len(matrix))
            for fold in range(_FOLDS):
                held = positions % _FOLDS == fold
                rest = finite[~held & ~np.isin(positions, left_out)]
                scores[held] = fit(rest if len(rest) >= 2 else finite, training).scores(
                    matrix[held]
                )
            return scores

        return learn

    return prepare

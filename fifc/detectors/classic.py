"""What the detectors other than the forest share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.program import Form
from fifc.training import Fit, Learner, Lesson, Training


@dataclass(frozen=True)
class Classic(ABC):
    """A form that was fitted to the sample without the rows `left_out`."""

    left_out: Ints = field(default_factory=lambda: np.zeros(0, np.int64), kw_only=True)

    top_score: ClassVar[float] = 1e300

    @abstractmethod
    def fits(self, columns: int) -> bool: ...

    @abstractmethod
    def scores(self, matrix: Floats) -> Floats: ...

    @abstractmethod
    def blame(self, matrix: Floats) -> Floats: ...


def without_anomalies(
    fit: Callable[[Floats, Training], Classic],
) -> Callable[[Training, Form | None, int], Learner]:
    """Make `Detector.prepare` from a fit to finite or blank values, which knows no labels."""

    def prepare(training: Training, saved: Form | None, jobs: int) -> Learner:
        form = saved if isinstance(saved, Classic) else None

        def learn(lesson: Lesson) -> Fit:
            nonlocal form
            left_out = np.flatnonzero(lesson.sample_anomalous)
            if form is None or not np.array_equal(form.left_out, left_out):
                rows = training.matrix[~lesson.sample_anomalous]
                require(
                    len(rows) >= 2,
                    f"the {training.options.detector} detector needs at least 2 training rows "
                    "that are not labelled anomalies",
                )
                finite = np.where(np.isinf(rows), np.nan, rows)
                form = replace(fit(finite, training), left_out=left_out)
            return Fit(form)

        return learn

    return prepare

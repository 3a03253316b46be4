"""The one definition of a score. The library evaluates it, and the templates print it."""

import math
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from fifc.arrays import Floats
from fifc.errors import require
from fifc.guards import Guards
from fifc.table.rows import Rows
from fifc.table.schema import Schema


class Form(Protocol):
    """A baked detector: a frozen dataclass of numbers, which checks itself when it is made."""

    top_score: ClassVar[float]

    def fits(self, columns: int) -> bool:
        """Whether it can read a matrix of that many columns."""

    def scores(self, matrix: Floats) -> Floats:
        """(rows,), higher for odder rows, never NaN, and at most `top_score`."""

    def blame(self, matrix: Floats) -> Floats:
        """(rows, columns): how much each cell adds to its row's oddness."""


@dataclass(frozen=True)
class Program:
    """A row is an alert when its score is above `threshold`, which is below the top score."""

    schema: Schema
    guards: Guards
    form: Form
    threshold: float

    def __post_init__(self) -> None:
        columns = len(self.schema.columns)
        require(
            columns and self.guards.low.shape == (columns,) and self.form.fits(columns),
            "the detector and the guards do not fit the columns",
        )
        require(
            math.isfinite(self.threshold) and self.threshold < self.form.top_score,
            f"the cut-off must be a number below the top score, {self.form.top_score:g}",
        )

    def scores(self, matrix: Floats) -> Floats:
        guarded = self.guards.tripped(matrix).any(axis=1)
        return np.where(guarded, self.form.top_score, self.form.scores(matrix))

    def score_rows(self, rows: Rows) -> Floats:
        return self.scores(self.schema.encode(rows))


@dataclass(frozen=True)
class Origin:
    """What an auditor is told of where a program came from."""

    model_id: str
    detector: str
    data_hash: str
    labels_hash: str
    normal_labels: int
    anomaly_labels: int
    cutoff_rule: str

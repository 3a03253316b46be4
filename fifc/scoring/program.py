"""The one definition of a score. The library evaluates it, and the templates print it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Protocol, TypedDict

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import FifcError, require
from fifc.events.recipe import Recipe
from fifc.options import Options
from fifc.scoring.guards import Guards, Step
from fifc.scoring.overrides import Override, deciding
from fifc.scoring.overview import Section
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import Expression
from fifc.table.rows import Rows
from fifc.table.schema import Schema


class LeafWeight(TypedDict):
    leaf: str
    weight: int  # as its tree returns it, in thousandths
    from_usual: int  # below 0 if the leaf makes the row more anomalous than its tree's middle row


class Recommender(Protocol):
    """A scorer that expects a value for each pair of a user and an item, given by their codes."""

    @property
    def pair_columns(self) -> tuple[int, int]:
        """The user's column in the matrix, and the item's."""

    def expect(self, users: Floats, items: Floats) -> Floats:
        """(pairs,)"""

    def best_items(self, user: float, top: int) -> list[tuple[float, float]] | None:
        """The best items that are new to the user, with their values. An unknown user gets None."""


@dataclass(frozen=True)
class Allowance:
    """A far-out `row` of the matrix that was labelled normal, and the `box` of rows like it.

    The box gives the least and the greatest value for each of some columns.
    """

    row: Floats
    box: dict[int, tuple[float, float]]

    def holds(self, matrix: Floats) -> Bools:
        low, high = np.array(list(self.box.values())).reshape(-1, 2).T
        cells = matrix[:, list(self.box)]
        inside: Bools = ((low <= cells) & (cells <= high)).all(axis=1)
        return inside


class Scorer(Protocol):
    """A baked detector: a frozen dataclass of numbers, which checks itself when it is made.

    A scorer inherits the methods below that have a body, and replaces those that it has a use for.
    """

    top_score: ClassVar[float]
    # The name of the templates that print it. A scorer without one cannot be exported.
    template: ClassVar[str] = ""
    # Whether a row's score has the same bits however the rows are cut into batches.
    is_exact: ClassVar[bool] = False
    # Whether it reads the whole matrix, or stops before the columns that check other columns.
    reads_checks: ClassVar[bool] = False
    # Whether its numbers include training rows, which an export would then give away.
    holds_rows: ClassVar[bool] = False

    def fits(self, columns: int) -> bool:
        """Whether it can read a matrix of that many columns."""

    def scores(self, matrix: Floats) -> Floats:
        """(rows,), higher for odder rows, never NaN, and at most `top_score`."""

    def attribution(self, matrix: Floats) -> Floats:
        """(rows, columns): how much each cell adds to its row's oddness."""

    def plain_scores(self, matrix: Floats) -> Floats:
        """(rows,), higher for odder rows, by the bare method and without labels, if it can tell."""
        return self.scores(matrix)

    def leaves(self, matrix: Floats) -> list[list[LeafWeight]]:
        """The leaves that each row reaches, in the order of the trees."""
        return [[] for _ in matrix]

    def expectations(self, matrix: Floats) -> dict[int, Floats]:
        """The values that it predicts for the rows, by the index of the predicted column."""
        return {}

    def recommender(self) -> Recommender:
        raise FifcError(
            "only a collaborative or content model expects values; "
            "train one with --detector collaborative --user COL --item COL --value COL"
        )

    def was_fitted_without(self, rows: Ints) -> bool:
        """Whether it was fitted to all of the sample but these rows, and knows no other labels."""
        return False

    def chi_square_cutoff(self, level: float) -> float:
        """The score that this share of Gaussian rows stays under."""
        raise FifcError("this detector's scores do not follow a chi-square law")

    def allowing(self, allowances: Sequence[Allowance], sample: Floats, normal: Floats) -> "Scorer":
        """A scorer that does not hold the allowed values against a row, if it can be changed so."""
        return self

    def clear_of_scores(self, threshold: float) -> float:
        """A cut-off that gives the same verdicts, placed where no rounding can cross it."""
        return threshold

    def just_past_a_score(self, threshold: float) -> float:
        """The user's own cut-off, moved only if some target could round a score past it."""
        return threshold

    def summary(self, options: Options) -> list[str]:
        """Sentences on its size and settings."""
        return []


@dataclass(frozen=True)
class Lesson:
    """A `condition` that some labelled anomalies share. It explains alerts, and changes no score.

    `column` is the matrix column that it tests first, and `like` are the first few of those labels.
    """

    holds: Expression
    condition: str
    column: int
    like: tuple[int, ...]


@dataclass(frozen=True)
class Program:
    """A row is an alert when its score is above `threshold`, which is below the top score."""

    schema: Schema
    guards: Guards
    scorer: Scorer
    threshold: float
    overrides: tuple[Override, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    recipe: Recipe = field(default_factory=Recipe)

    def __post_init__(self) -> None:
        columns = len(self.schema.columns)
        require(
            columns and self.guards.low.shape == (columns,) and self.scorer.fits(self.width),
            "the detector and the guards do not fit the columns",
        )
        require(
            math.isfinite(self.threshold) and self.threshold < self.scorer.top_score,
            f"the cut-off must be a number below the top score, {self.scorer.top_score:g}",
        )

    @property
    def width(self) -> int:
        """How many of the matrix's columns the scorer reads."""
        schema = self.schema if self.scorer.reads_checks else self.schema.without_checks
        return len(schema.columns)

    @cached_property
    def guarded_steps(self) -> list[Step]:
        return self.guards.score_steps(self.threshold, self.scorer.top_score)

    def scores(self, matrix: Floats) -> Floats:
        """What the guards and the detector say. Overrides need the rows, as in `score_rows`."""
        scores = self.scorer.scores(matrix[:, : self.width])
        excess = self.guards.excess(self.schema, matrix)
        if len(rows := np.flatnonzero(excess)):
            values = {"score": scores[rows], "excess": excess[rows]}
            for step in self.guarded_steps:
                values[step.name] = evaluate(step.value, values)
            scores[rows] = values["guarded"]
        return scores

    def score_rows(self, rows: Rows) -> Floats:
        return self.overridden(self.scores(self.schema.encode(rows)), rows)

    def overridden(self, scores: Floats, rows: Rows) -> Floats:
        """The rows' `scores`, with the score of an override wherever one decides."""
        if not self.overrides:
            return scores
        decided = deciding(self.overrides, self.schema, rows)
        fixed = np.array([self.override_score(each) for each in self.overrides])
        return np.where(decided < 0, scores, fixed[decided])

    def override_score(self, override: Override) -> float:
        return self.scorer.top_score if override.always else min(0.0, self.threshold)


@dataclass(frozen=True)
class Origin:
    """What an auditor is told of where a program came from, and of what it does."""

    model_id: str
    detector: str
    data_hash: str
    labels_hash: str
    normal_labels: int
    anomaly_labels: int
    cutoff_rule: str
    overview: tuple[Section, ...] = ()

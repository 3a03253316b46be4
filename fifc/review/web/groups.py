"""A group of rows on the page: rows that are alike, or those that a search finds."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fifc import limits
from fifc.arrays import Ints
from fifc.review.loop import Review
from fifc.review.question import Question
from fifc.scoring import scan
from fifc.scoring.program import Program
from fifc.scoring.reasons import Explanation
from fifc.wording import spell

MATCHES_LISTED = 50


@dataclass(frozen=True)
class Group:
    """The rows of a question, in a fixed order. A search has `matches`, and may hold only some."""

    question: Question
    search: str = ""
    matches: int = 0

    def __len__(self) -> int:
        return self.matches or len(self.positions)

    @property
    def positions(self) -> Ints:
        return self.question.group

    @property
    def is_whole(self) -> bool:
        return len(self) == len(self.positions)

    @cached_property
    def key(self) -> str:
        """An answer names its group by this, and so labels the very rows that were shown."""
        content = self.positions.tobytes() + self.search.encode()
        return hashlib.blake2b(content, digest_size=6).hexdigest()

    @cached_property
    def condition(self) -> str:
        described = self.search or (self.question.condition if len(self) > 1 else "")
        return described or reasons_in_short(self.question.explanation)

    def led_by(self, position: int, program: Program) -> Question:
        """The question about one of its rows, as `program` now sees it."""
        order = np.argsort(self.positions != position, kind="stable")
        rows = self.question.rows.take(order)
        return replace(self.question, group=self.positions[order], rows=rows, program=program)


def reasons_in_short(explanation: Explanation) -> str:
    return ", ".join(
        f"{each['column']} = {spell(each['value'])}" for each in explanation["reasons"]
    )


def found(review: Review, condition: str) -> Group | None:
    """The valid rows of the whole table that meet the condition, with the oddest first."""
    program = review.shared.state.program
    positions = scan.matching(review.table, program, condition)
    # A log may have grown since the review read it.
    if not len(positions := np.intersect1d(positions, np.flatnonzero(review.valid))):
        return None
    matches = len(positions)
    if matches > limits.COLUMN_LABELS:
        is_kept = np.isin(review.positions, positions)
        oddest = review.positions[is_kept][np.argsort(-review.scores[is_kept], kind="stable")]
        positions = np.concatenate([oddest, np.setdiff1d(positions, oddest)])[:MATCHES_LISTED]
    # The rows come from the file as it now is, so that they are the ones that met the condition.
    rows = scan.fetch(review.table, program, positions)
    order = np.argsort(-program.score_rows(rows), kind="stable")
    return Group(review.question_about(positions[order], rows.take(order)), condition, matches)

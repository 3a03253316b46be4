"""Why a row is odd. Generated Python and Cython scorers give the very same dictionaries."""

from typing import NotRequired, TypedDict

import numpy as np

from fifc.scoring import guards
from fifc.scoring.program import Program
from fifc.table.rows import Rows, Value
from fifc.table.schema import Column, words

MOST_REASONS = 3
MOST_WORDS = 5
# A column is named only if it has at least this share of the greatest attribution.
LEAST_SHARE = 0.25


class Reason(TypedDict):
    column: str
    value: Value  # the number, or the text as given; None for a blank
    usual: list[float] | list[str]
    guard: str | None
    words: NotRequired[list[str]]  # of a text: those that speak most for an anomaly
    expected: NotRequired[float]  # of the value that a user gives an item


class Explanation(TypedDict):
    score: float
    anomaly: bool
    reasons: list[Reason]  # every guard that the row trips or, with none, the oddest columns
    leaves: list[str]  # one a tree; none if a guard decided


def usual(column: Column) -> list[float] | list[str]:
    """The range of the middle 90% of numbers, or up to three categories on the way to 90%."""
    if column.kind in ("number", "time"):
        return list(column.usual)
    covered = np.cumsum([0, *column.counts[:2]])
    return list(column.categories[: (covered < 0.9 * sum(column.counts)).sum()])


def far_bounds(column: Column) -> tuple[float, float]:
    """A number outside these, half a training range out, is named before all others.

    A forest treats it like the greatest value that it saw, so its attribution is too small.
    """
    reach = column.greatest / 2 - column.least / 2
    if column.kind not in ("number", "time") or not reach:
        return -np.inf, np.inf
    return column.least - reach, column.greatest + reach


def telling_words(column: Column, text: str) -> list[str]:
    weights = column.word_weights
    telling = [word for word in dict.fromkeys(words(text)) if weights.get(word, 0.0) > 0]
    return sorted(telling, key=weights.__getitem__, reverse=True)[:MOST_WORDS]


def explain(program: Program, rows: Rows) -> list[Explanation]:
    scorer, columns = program.scorer, program.schema.columns
    matrix = program.schema.encode(rows)
    tripped, attribution = program.guards.tripped(matrix), scorer.attribution(matrix)
    low, high = np.array([far_bounds(column) for column in columns]).T
    far = (matrix < low) | (matrix > high)
    oddest = np.lexsort((-attribution, ~far))[:, :MOST_REASONS].tolist()
    notable = far | (
        (attribution > 0) & (attribution >= LEAST_SHARE * attribution.max(axis=1, keepdims=True))
    )
    usuals = [usual(column) for column in columns]
    expected, leaves = scorer.expectations(matrix), scorer.leaves(matrix)

    def reason(row: int, index: int) -> Reason:
        column, blank = columns[index], np.isnan(matrix[row, index])
        value: Value = None if blank else float(matrix[row, index])
        if not blank and (texts := rows.texts.get(column.name)):
            value = texts.values[texts.codes[row]]
        guard = guards.reasons(column)[0 if blank else 1] if tripped[row, index] else None
        found = Reason(column=column.name, value=value, usual=usuals[index].copy(), guard=guard)
        if column.kind == "text" and isinstance(value, str):
            found["words"] = telling_words(column, value)
        if index in expected:
            found["expected"] = float(expected[index][row])
        return found

    explanations = []
    for row, score in enumerate(program.scores(matrix).tolist()):
        guarded = np.flatnonzero(tripped[row]).tolist()
        named = guarded or [each for each in oddest[row] if notable[row, each]]
        explanations.append(
            Explanation(
                score=score,
                anomaly=score > program.threshold,
                reasons=[reason(row, index) for index in named],
                leaves=[] if guarded else leaves[row],
            )
        )
    return explanations

"""Why a row is odd. Generated Python and Cython scorers give the very same dictionaries."""

import math
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.citations import BLANK_GUARD, NEW_CATEGORY, Citations
from fifc.scoring.overrides import deciding
from fifc.scoring.program import LeafWeight, Program
from fifc.scoring.rarity import USUAL
from fifc.table.column import Column, words
from fifc.table.expressions.evaluation import evaluate
from fifc.table.rows import Rows, Value

MOST_REASONS = 3
MOST_WORDS = 5
# A column is named only if it has at least this share of the greatest attribution.
LEAST_SHARE = 0.25


class Reason(TypedDict):
    column: str
    value: Value  # the number, or the text as given; None for a blank
    usual: list[float] | list[str]  # in the row's context, if the reason has one
    guard: str | None
    share: NotRequired[float]  # of the training rows that have this category, or are as far out
    context: NotRequired[dict[str, Value]]  # the other cells that make this one unusual
    together: NotRequired[list[str]]  # if no cell is unusual by itself: the other columns to blame
    learned: NotRequired[str]  # a condition that this row shares with labelled anomalies
    like: NotRequired[list[int]]  # the numbers of the first few of those labels
    words: NotRequired[list[str]]  # of a text: those that speak most for an anomaly
    expected: NotRequired[float]  # of the value that a user gives an item


class Explanation(TypedDict):
    score: float
    anomaly: bool
    reasons: list[Reason]  # every guard that the row trips or, with none, what is most unusual
    leaves: list[str]  # one a tree; none if a guard decided
    leaf_weights: list[LeafWeight]  # the same leaves, the farthest from the usual first


def explain(program: Program, rows: Rows, *, with_leaves: bool = True) -> list[Explanation]:
    scorer, schema, citations = program.scorer, program.schema, Citations(program)
    values, matrix = schema.values(rows), schema.encode(rows)
    seen, attribution, excess = matrix[:, : program.width], *np.zeros((2, *matrix.shape))
    attribution[:, : program.width] = scorer.attribution(seen)
    guarded, excesses = program.guards.excesses(schema, matrix)
    excess[guarded] = excesses
    figures = np.array([evaluate(each, values) for each in citations.figures])
    figures = figures.reshape(len(citations.figures), len(matrix)).T
    texts = {name: rows.texts[name].tolist() for name in values if name in rows.texts}
    expected = scorer.expectations(seen)
    leaves = scorer.leaves(seen) if with_leaves else [[]] * len(matrix)

    explanations, overridden = [], _overridden(program, rows, values)
    for k, score in enumerate(program.overridden(program.scores(matrix), rows).tolist()):
        if k in overridden:
            is_alert, reasons = score > program.threshold, [overridden[k]]
            explanations.append(_explanation(score, is_alert, reasons, []))
            continue
        row = _Row(
            schema.columns,
            citations,
            matrix[k].tolist(),
            figures[k].tolist(),
            {name: each[k] for name, each in texts.items()},
            {index: float(each[k]) for index, each in expected.items()},
        )
        is_alert, tripped = score > program.threshold, row.guards(excess[k].tolist())
        reasons = tripped or row.oddities(attribution[k].tolist(), is_alert)
        explanations.append(_explanation(score, is_alert, reasons, [] if tripped else leaves[k]))
    return explanations


def _explanation(
    score: float, is_alert: bool, reasons: list[Reason], leaves: list[LeafWeight]
) -> Explanation:
    return Explanation(
        score=score,
        anomaly=is_alert,
        reasons=reasons,
        leaves=[each["leaf"] for each in leaves],
        leaf_weights=sorted(leaves, key=lambda each: -abs(each["from_usual"])),
    )


def _overridden(program: Program, rows: Rows, values: dict[str, Floats]) -> dict[int, Reason]:
    """For each row that an override decides, that rule and the first cell that it tests."""
    decided, reasons = deciding(program.overrides, program.schema, rows), {}
    for index in np.unique(decided[decided >= 0]).tolist():
        override = program.overrides[index]
        name, rule = override.columns[0], override.cited(index)
        is_given = name in rows.texts or name in rows.numbers
        cells = (rows if is_given else Rows(len(rows), values)).values(name)
        for k in np.flatnonzero(decided == index).tolist():
            reasons[k] = Reason(column=name, value=cells[k], usual=[], guard=rule)
    return reasons


@dataclass(frozen=True)
class _Row:
    """One row's `cells` in the matrix, its `figures`, and its `texts` as they were given."""

    columns: tuple[Column, ...]
    citations: Citations
    cells: list[float]
    figures: list[float]
    texts: dict[str, str | None]
    expected: dict[int, float]

    def guards(self, excess: list[float]) -> list[Reason]:
        """The hardest first. A cell that is far out by itself explains the checks that read it."""
        tripped = sorted((k for k, each in enumerate(excess) if each), key=lambda k: -excess[k])
        names = {self.columns[k].name for k in tripped}
        return [
            self._reason(k, is_tripped=True)
            for k in tripped
            if not (self.columns[k].checks and names.intersection(self.columns[k].reads))
        ]

    def oddities(self, parts: list[float], is_alert: bool) -> list[Reason]:
        """What labels taught, then the unusual cells that add most to the score."""
        cited, cells = self.citations.columns, self.cells
        far = [
            cell < each.far[0] or cell > each.far[1]
            for cell, each in zip(cells, cited, strict=True)
        ]
        order = sorted(
            (k for k, part in enumerate(parts) if part > 0 or far[k]),
            key=lambda k: (not far[k], -parts[k]),
        )
        lessons = [
            each for k, each in self.citations.lessons.items() if is_alert and self.figures[k]
        ]
        found = [
            self._reason(each.column) | {"learned": each.condition, "like": list(each.like)}
            for each in lessons[:1]
        ]
        for k in _foremost([k for k in order if self._is_unusual(k)], parts, far):
            reason = self._reason(k)
            if len(found) < MOST_REASONS and all(reason["column"] != r["column"] for r in found):
                found.append(reason)
        if found or not is_alert:
            return found
        blamed = _foremost([k for k in order if cited[k].about == k], parts, far)
        return [
            self._reason(k) | {"together": [self.columns[i].name for i in blamed if i != k]}
            for k in blamed
        ]

    def _is_unusual(self, index: int) -> bool:
        """A text, or a column of which training saw nothing, has no usual values to be among."""
        citation = self.citations.columns[index]
        is_rare = citation.rarity.share(self.cells[index]) < USUAL
        return is_rare or citation.is_unknown or index in self.expected

    def _shown(self, name: str, number: float) -> Value:
        return None if math.isnan(number) else self.texts.get(name, number)

    def _reason(self, index: int, is_tripped: bool = False) -> Reason:
        citation, cell = self.citations.columns[index], self.cells[index]
        about = self.columns[citation.about]
        value = self._shown(about.name, self.cells[citation.about])
        reason = Reason(column=about.name, value=value, usual=citation.usual.copy(), guard=None)
        if is_tripped:
            is_new = self.columns[index].kind == "category" and cell == about.codes[-1]
            guard = NEW_CATEGORY if is_new else citation.guard
            reason["guard"] = BLANK_GUARD if value is None else guard
        if (share := citation.rarity.share(cell)) < USUAL:
            reason["share"] = share
        if citation.context:
            context = citation.context.items()
            reason["context"] = {name: self._shown(name, self.figures[k]) for name, k in context}
        if citation.expected:
            reason["usual"] = _short_range(
                [self.figures[k] for k in citation.expected], citation.is_whole
            )
        if about.kind == "text" and isinstance(value, str):
            reason["words"] = telling_words(about, value)
        if index in self.expected:
            reason["expected"] = self.expected[index]
        return reason


def _foremost(order: list[int], parts: list[float], far: list[bool]) -> list[int]:
    enough = LEAST_SHARE * max((parts[k] for k in order), default=0.0)
    return [k for k in order[:MOST_REASONS] if far[k] or parts[k] >= enough]


def _short_range(ends: list[float], is_whole: bool) -> list[float]:
    """The ends in order, with about two digits of the distance between them."""
    width = abs(ends[1] - ends[0]) or abs(ends[0]) or 1.0
    if not math.isfinite(width):
        return []
    digits = 1 - math.floor(math.log10(width))
    return sorted(round(each, min(digits, 0) if is_whole else digits) + 0.0 for each in ends)


def telling_words(column: Column, text: str) -> list[str]:
    weights = column.word_weights
    telling = [word for word in dict.fromkeys(words(text)) if weights.get(word, 0.0) > 0]
    return sorted(telling, key=weights.__getitem__, reverse=True)[:MOST_WORDS]

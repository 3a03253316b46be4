"""The rules that stand around the detector, as expressions. A new kind of rule is added here.

Every target prints these three functions' results, and knows nothing else of the rules.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from fifc.compiler.fields import label
from fifc.scoring.program import Program
from fifc.table.expressions.tree import Expression, any_of, column, number


@dataclass(frozen=True)
class Rule:
    """`value` applies to a row for which the condition `when` holds."""

    when: Expression
    value: Expression
    comment: str
    column: str = ""  # An explanation names this column when a guard trips.


def guards(program: Program) -> Iterator[Rule]:
    """Each value is an excess, above 0. A row's excess is the greatest of those that apply."""
    bounds = program.guards.low.tolist(), program.guards.high.tolist(), program.guards.no_blank
    for each, low, high, no_blank in zip(program.schema.columns, *bounds, strict=True):
        cell, tests = column(each.name), {}
        if low > -math.inf:
            tests[f"below {low}"] = cell < low
        if high < math.inf:
            tests["a new category" if each.kind == "category" else f"above {high}"] = cell > high
        if no_blank:
            tests["blank"] = cell.is_blank()
        if tests:
            comment = f"{label(each)}: {', or '.join(tests)}"
            yield Rule(any_of(tests.values()), number(1), comment, each.name)


def guarded_score(program: Program) -> Expression:
    """The score of a row with an excess. It reads "excess", and "score", the detector's own."""
    return number(program.scorer.top_score)


def overrides(program: Program) -> Iterator[Rule]:
    """Each value is a new score, which may read the "score" so far. They apply last, in order."""
    yield from ()

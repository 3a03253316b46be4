"""The rules that stand around the detector, as expressions. A new kind of rule is added here.

Every target prints these and the program's `guarded_steps`, and knows nothing else of the rules.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from fifc.compiler.fields import label
from fifc.scoring.overrides import by_precedence
from fifc.scoring.phrases import describe_guard
from fifc.scoring.program import Program
from fifc.table.expressions.tree import Expression, number


@dataclass(frozen=True)
class Rule:
    """`value` applies to a row for which the condition `when` holds."""

    when: Expression
    value: Expression
    comment: str
    column: str = ""  # An explanation names this column when the rule decides.


def guards(program: Program) -> Iterator[Rule]:
    """Each value is an excess, above 0. A row's excess is the greatest of those that apply."""
    for guard in program.guards.each(program.schema):
        guarded = program.schema.columns[guard.column]
        text = f"{label(guarded)}: {describe_guard(program, guard.column)}"
        yield Rule(guard.trips, guard.excess, text, guarded.name)


def overrides(program: Program) -> Iterator[Rule]:
    """Each value is a new score, which may read the "score" so far. They apply last, in order."""
    for index in reversed(by_precedence(program.overrides)):
        override = program.overrides[index]
        score = number(program.override_score(override))
        yield Rule(override.expression, score, override.cited(index), override.columns[0])

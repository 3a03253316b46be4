"""Each column as the templates see it: its identifier, its literals and its guard."""

import math
from dataclasses import dataclass

from fifc.compiler.language import Language, comment
from fifc.scoring.program import Program
from fifc.table.schema import Column


@dataclass(frozen=True)
class Field:
    """`low` and `high` are the guard's bounds as literals, or None where it has none."""

    column: Column
    identifier: str
    index: int | None  # in the encoded row; None for a column that only formulas read
    position: int | None  # in FEATURES; None for a derived column
    low: str | None
    high: str | None
    no_blank: bool

    @property
    def label(self) -> str:
        """The real name, fit for a comment."""
        return comment(f'"{shortened(self.column.name, 100)}"')


def fields_of(program: Program, language: Language) -> list[Field]:
    """The encoded row's columns, then those that only formulas read."""
    schema, guards = program.schema, program.guards
    columns = (*schema.columns, *schema.operands)
    identifiers = language.identifiers(column.name for column in columns)
    positions = {column.name: position for position, column in enumerate(schema.inputs)}

    def field(index: int, column: Column) -> Field:
        position = positions[column.name] if column.formula is None else None
        if index >= len(schema.columns):
            return Field(column, identifiers[index], None, position, None, None, False)
        low = None if guards.low[index] == -math.inf else language.number(guards.low[index])
        high = None if guards.high[index] == math.inf else language.number(guards.high[index])
        no_blank = bool(guards.no_blank[index])
        return Field(column, identifiers[index], index, position, low, high, no_blank)

    return [field(index, column) for index, column in enumerate(columns)]


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."

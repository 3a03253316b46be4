"""Each column as the templates see it."""

import math
from dataclasses import dataclass
from functools import cached_property

from fifc.compiler.language import Language, comment
from fifc.scoring.program import Program
from fifc.table.schema import Column


@dataclass(frozen=True)
class Field:
    """`low` and `high` are the literal bounds that the batch kernel tests, or None."""

    column: Column
    identifier: str
    code: str  # This reads it from a row.
    slot: int  # This is its index in a row of numbers, where the matrix's columns come first.
    position: int | None  # This is its index in FEATURES, if a caller gives it.
    low: str | None = None
    high: str | None = None
    no_blank: bool = False

    @property
    def label(self) -> str:
        return label(self.column)

    @property
    def is_renamed(self) -> bool:
        return self.identifier.lower() != self.column.name.lower()

    @cached_property
    def codes(self) -> dict[str, float]:
        """The number for each text that the column knows, with categories spelled as trained."""
        trained = {self.column.key(category): category for category in self.column.categories}
        known = sorted(self.column.code_of.items(), key=lambda entry: entry[0] not in trained)
        return {trained.get(text, text): code for text, code in known if text}


def fields_of(program: Program, language: Language) -> list[Field]:
    """The matrix's columns, and then the operands."""
    schema, guards = program.schema, program.guards
    columns = (*schema.columns, *schema.operands)
    identifiers = language.identifiers(column.name for column in columns)
    positions = {column.name: position for position, column in enumerate(schema.inputs)}

    def field(slot: int, column: Column) -> Field:
        identifier = identifiers[slot]
        names = column, identifier, language.spell("column", identifier)
        if slot >= len(schema.columns):
            return Field(*names, slot, positions[column.name])
        low = None if guards.low[slot] == -math.inf else language.number(guards.low[slot])
        high = None if guards.high[slot] == math.inf else language.number(guards.high[slot])
        no_blank = bool(guards.no_blank[slot])
        return Field(*names, slot, positions.get(column.name), low, high, no_blank)

    return [field(slot, column) for slot, column in enumerate(columns)]


def label(column: Column) -> str:
    """The column's real name, fit for a comment."""
    return comment(f'"{shortened(column.name, 100)}"')


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."

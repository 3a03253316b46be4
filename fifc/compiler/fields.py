"""Each column as the templates see it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from fifc.compiler.language import Language, comment
from fifc.scoring.program import Program
from fifc.table.column import Column
from fifc.table.patterns import Pattern
from fifc.wording import shortened


@dataclass(frozen=True)
class Field:
    """`low` and `high` are the literal bounds that the batch kernel tests, or None.

    A field with a `pattern` reads a category's cell a second time, as 1 if it fits and else as 0.
    """

    column: Column
    identifier: str
    code: str  # This reads it from a row.
    slot: int  # This is its index in a row of numbers, where the matrix's columns come first.
    position: int | None  # This is its index in FEATURES, if a caller gives it.
    low: str | None = None
    high: str | None = None
    no_blank: bool = False
    pattern: Pattern | None = None

    @property
    def name(self) -> str:
        """An expression reads it by this name."""
        return self.pattern.name if self.pattern else self.column.name

    @property
    def label(self) -> str:
        return comment(shortened(self.name, 100)) if self.pattern else label(self.column)

    @property
    def is_renamed(self) -> bool:
        return self.identifier.lower() != self.name.lower()

    @cached_property
    def code_of(self) -> dict[str, float]:
        """The number for each normalised text that it knows."""
        is_whole = self.pattern and self.pattern.verb == "equals"
        fitting = dict.fromkeys(self.pattern.texts, 1.0) if self.pattern and is_whole else {}
        return fitting | self.column.code_of

    @property
    def fragments(self) -> list[tuple[str, str]]:
        """Any other text is 1 if it passes one of these tests, such as ("contains", "bot")."""
        if not self.pattern or self.pattern.verb == "equals":
            return []
        return [(self.pattern.verb, text) for text in self.pattern.texts]

    @cached_property
    def codes(self) -> dict[str, float]:
        """The number for each text that the column knows, with categories spelled as trained."""
        trained = {self.column.key(category): category for category in self.column.categories}
        known = sorted(self.code_of.items(), key=lambda entry: entry[0] not in trained)
        return {trained.get(text, text): code for text, code in known if text}


def fields_of(program: Program, language: Language) -> list[Field]:
    """The matrix's columns, the other inputs, and last the patterns that overrides test."""
    schema, guards = program.schema, program.guards
    columns = (*schema.columns, *schema.operands, *schema.override_inputs)
    patterns = list(dict.fromkeys(each for rule in program.overrides for each in rule.patterns))
    identifiers = language.identifiers([*(c.name for c in columns), *(p.name for p in patterns)])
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

    def test(slot: int, pattern: Pattern) -> Field:
        blank_words = schema.inputs[positions[pattern.column]].blank_words
        column = Column(pattern.column, "category", blank_words=blank_words, any_spelling=True)
        return replace(field(slot, column), pattern=pattern)

    tests = (test(slot, pattern) for slot, pattern in enumerate(patterns, len(columns)))
    return [*(field(slot, column) for slot, column in enumerate(columns)), *tests]


def label(column: Column) -> str:
    """The column's real name, fit for a comment."""
    return comment(f'"{shortened(column.name, 100)}"')

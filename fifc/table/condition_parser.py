"""Conditions such as `requests > 100 and agent contains bot`. They are never run as code."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from typing import Protocol, cast

import numpy as np

from fifc import limits
from fifc.table.column import Column
from fifc.table.expressions import tree
from fifc.table.expressions.tokens import QUOTED, QUOTES, Tokens, unquote
from fifc.table.expressions.tree import Expression, all_of, any_of, apply
from fifc.table.parse.cells import objects
from fifc.table.parse.values import read_floats
from fifc.table.patterns import Pattern, Verb
from fifc.table.unicode import normalise

_WORD = rf"[^\s<>=!(),&|{QUOTES}]+"
_DATE = r"\d{4}-\d\d-\d\d"
_ORDERINGS = ("<", "<=", ">", ">=")
_PATTERNS = ("contains", "startswith", "endswith", "like")
_VERBS = ("is", "not", "in", "between", *_PATTERNS)
# What `like` amounts to, by whether it has a % at its start and at its end, and none inside.
_LIKE: dict[tuple[bool, bool], Verb] = {
    (False, False): "equals",
    (False, True): "startswith",
    (True, False): "endswith",
    (True, True): "contains",
}
_NUMERIC = ("number", "time")


class Columns(Protocol):
    """The columns that a condition may name."""

    def has(self, name: str) -> bool: ...

    def find(self, name: str) -> Column: ...


@dataclass(frozen=True)
class Condition:
    """`expression` reads the `columns`, and the outcome of each of the `patterns`, by name."""

    expression: Expression
    columns: dict[str, Column]
    patterns: tuple[Pattern, ...]


def parse(text: str, columns: Columns) -> Condition:
    token = rf"[<>=!]=|<>|&&|\|\||{_WORD}"
    parser = _Parser(Tokens("condition", text, token, limits.CONDITION_CHARACTERS), columns)
    expression = parser.either()
    if parser.tokens.peek():
        parser.tokens.expected("'and' or 'or' (a value with spaces or signs goes in quotes)")
    return Condition(expression, parser.read, tuple(parser.patterns.values()))


@dataclass(frozen=True)
class _Parser:
    tokens: Tokens
    columns: Columns
    read: dict[str, Column] = field(default_factory=dict)
    patterns: dict[str, Pattern] = field(default_factory=dict)

    def either(self) -> Expression:
        tests = [self.both()]
        while self.tokens.accept("or", "||", "|"):
            tests.append(self.both())
        return any_of(tests)

    def both(self) -> Expression:
        tests = [self.single()]
        while self.tokens.accept("and", "&&", "&"):
            tests.append(self.single())
        return all_of(tests)

    def single(self) -> Expression:
        with self.tokens.nested():
            if self.tokens.accept("not", "!"):
                return ~self.single()
            if not self.tokens.accept("("):
                words = [self.word("a column")]
                while (
                    re.fullmatch(_WORD, after := self.tokens.peek())
                    and normalise(after) not in _VERBS
                ):
                    words.append(self.tokens.take())
                return self.comparison(" ".join(words))
            inside = self.either()
            self.tokens.expect(")")
            return inside

    def comparison(self, name: str) -> Expression:
        tokens = self.tokens
        if tokens.accept("!=", "<>", "not"):
            return ~self.affirmed(name, is_bare=True)
        if tokens.accept("is"):
            is_denied = tokens.accept("not")
            is_blank = tokens.accept("blank", "null", "empty", "missing")
            test = self.equal(self.columns.find(name), ["" if is_blank else self.word()])
            return ~test if is_denied else test
        return self.affirmed(name, is_bare=False)

    def affirmed(self, name: str, is_bare: bool) -> Expression:
        """What follows a column's name, or its "not" or "!=", after which a bare value may come."""
        tokens = self.tokens
        verb = tokens.accept("=", "==", "in", "between", *_ORDERINGS, *_PATTERNS)
        if not verb and not is_bare:
            tokens.expected(f"=, !=, <, >, in, between, contains, like or is after {name!r},")
        column = self.columns.find(name)
        if verb in _ORDERINGS:
            return self.ordered(column, verb)
        if verb in _PATTERNS:
            return self.fitting(column, cast(Verb, verb), self.word())
        if verb == "between":
            least = self.ordered(column, ">=")
            tokens.expect("and")
            return least & self.ordered(column, "<=")
        if verb != "in":
            return self.equal(column, [self.word()])
        tokens.expect("(")
        values = [self.word()]
        while tokens.accept(","):
            values.append(self.word())
        tokens.expect(")")
        return self.equal(column, values)

    def equal(self, column: Column, values: list[str]) -> Expression:
        """The empty text stands for a blank."""
        if column.kind in _NUMERIC:
            return any_of(_same(self.value(column), self.side(column, each)) for each in values)
        # A category that training saw is tested by its code, which covers its other spellings too.
        trained = {code for code, count in zip(column.codes, column.counts, strict=False) if count}
        codes = {word: column.code_of.get(word) for word in map(normalise, values)}
        known = {w: c for w, c in codes.items() if c is not None and (c in trained or np.isnan(c))}
        tests = [_same(self.value(column), tree.number(code)) for code in known.values()]
        if new := [each for word in codes if word not in known for each in _spellings(word)]:
            tests.append(self.pattern(Pattern(column.name, "equals", tuple(new))))
        return any_of(tests)

    def fitting(self, column: Column, verb: Verb, text: str) -> Expression:
        if column.definition:
            self.tokens.refuse(f"{column.name!r} is a number, so it has no text to match")
        if verb == "like" and not {"%", "_"} & set(text.strip("%")):
            verb, text = _LIKE[text.startswith("%"), text.endswith("%")], text.strip("%")
        return self.pattern(Pattern(column.name, verb, _letter_cases(text)))

    def ordered(self, column: Column, verb: str) -> Expression:
        value = self.word()
        if column.kind not in _NUMERIC:
            column = replace(column, kind="time" if re.match(_DATE, value) else "number")
        return apply(verb, self.value(column), self.side(column, value))

    def side(self, column: Column, value: str) -> Expression:
        """What a number or time column is compared with: a value, or another such column."""
        number, strays = read_floats(objects([value]), replace(column, decimal="."))
        if strays or "," in value:
            number, strays = read_floats(objects([value]), column)
        if not strays:
            return tree.number(number[0])
        if not self.columns.has(value) or self.columns.find(value).kind not in _NUMERIC:
            self.tokens.refuse(f"{value!r} is not a {column.kind}, as {column.name!r} needs")
        return self.value(self.columns.find(value))

    def value(self, column: Column) -> Expression:
        """A category that is also compared as a number is read twice, under two names."""
        first = self.read.setdefault(column.name, column)
        name = column.name if first.kind == column.kind else f"{column.name} as {column.kind}"
        self.read[name] = column
        return tree.column(name)

    def pattern(self, pattern: Pattern) -> Expression:
        self.patterns[pattern.name] = pattern
        return tree.column(pattern.name) > 0

    def word(self, what: str = "a value") -> str:
        if not re.fullmatch(f"{QUOTED}|{_WORD}", self.tokens.peek()):
            self.tokens.expected(what)
        return unquote(self.tokens.take())


def _same(value: Expression, other: Expression) -> Expression:
    if other.operation != "number":
        return value.equals(other) | (value.is_blank() & other.is_blank())
    return value.is_blank() if np.isnan(other.number) else value.equals(other)


def _spellings(word: str) -> tuple[str, ...]:
    """A frame writes the id 17 as 17.0 if its column has blanks."""
    whole = re.fullmatch(r"(-?(?:0|[1-9][0-9]*))(?:\.0)?", word)
    return (whole[1], f"{whole[1]}.0") if whole else _letter_cases(word)


def _letter_cases(text: str) -> tuple[str, ...]:
    """Scorers lower only ASCII letters, so the usual forms of the others are listed for them."""
    cases = (text, text.casefold(), text.lower(), text.upper(), text.title(), text.capitalize())
    forms = (unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD"))
    return tuple(dict.fromkeys(form.encode(errors="replace").lower().decode() for form in forms))

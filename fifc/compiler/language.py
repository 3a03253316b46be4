"""A language as a table of spellings, and the escapes by which users' text stays text."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

# This table is frozen, so the same model gives the same source under every Python.
_UNICODE = unicodedata.ucd_3_2_0
_LONGEST_NAME = 40

# Some compiler would act on the last character of each match, even inside a comment.
_LIVE_IN_COMMENTS = re.compile(
    r"""
    \\                                          # Java's \u000a, and C's line continuation
    | (?<=\*)/ | (?<=/)\*                       # the ends of a block comment
    | (?<=\?)\?                                 # a trigraph
    | (?<=\$)\{                                 # a Spark SQL variable
    | \+build                                   # a Go build constraint
    | (?:coding|cython|distutils)\s*[:=]        # a directive
    """,
    re.VERBOSE,
)


def _is_visible(character: str) -> bool:
    return character.isprintable() and _UNICODE.category(character) != "Cn"


def escape_invisible(text: str, escape: Callable[[str], str]) -> str:
    return re.sub("[^ -~]", lambda hit: hit[0] if _is_visible(hit[0]) else escape(hit[0]), text)


def _code_point(character: str) -> str:
    return f"<U+{ord(character):04X}>"


def comment(text: str) -> str:
    """One line that is inert in a line or block comment of every target."""
    text = _LIVE_IN_COMMENTS.sub(lambda hit: hit[0][:-1] + _code_point(hit[0][-1]), text)
    return escape_invisible(text, _code_point)


# A target starts from these spellings, which are C's, and replaces those that differ.
SPELLINGS = {
    "nan": "NAN",
    "infinity": "INFINITY",
    "null": "null",
    "column": "row->{0}",
    "cells": "(const double *){0}",
    # Arithmetic carries an infinity or a blank through to its end, where "finite" checks it. So a
    # part is checked earlier only where the operation could make it finite again.
    "+": "({0} + {1})",
    "-": "({0} - {1})",
    "*": "({0} * {1})",
    "/": "({0} / if_finite({1}))",
    "/ constant": "({0} / {1})",  # The divisor is known to be finite, and not 0.
    "^": "power_of({0}, {1})",
    "negate": "(-{0})",
    "finite": "if_finite({0})",
    "abs": "fabs({0})",
    "exp": "exp(if_finite({0}))",
    "log": "log({0})",
    "sqrt": "sqrt({0})",
    "pow": "pow({0}, {1})",
    "floor": "floor({0})",
    "clock": "time_unit({0}, {1}.0, {2}.0)",
    **{sign: f"{{0}} {sign} {{1}}" for sign in ("<", "<=", ">", ">=", "==")},
    "blank": "isnan({0})",
    "and": "{0} && {1}",
    "or": "{0} || {1}",
    "not": "!({0})",
    "choose": "({0} ? {1} : {2})",
    "otherwise": "otherwise({0}, {1})",
    "min": "least({0}, {1})",
    "max": "greatest({0}, {1})",
    "table": "look_up({0}, {1}, {2})",
    "score_of": "kernel_score_of({0})",
    # These are the statements of an outline. An empty spelling prints no line.
    "function": "static {0} {{",
    "let": "{0} = {1};",
    "array": "double {0}[{1}];",
    "counter": "",
    "for": "for (int {0} = 0; {0} < {1}; {0}++) {{",
    "while": "while ({0}) {{",
    "if": "if ({0}) {{",
    "else": "}} else {{",
    "end": "}}",
    "return": "return {0};",
    "do": "{0};",
    "unused": "",
    "comment": "// {0}",
    "between functions": "\n",
    # A table of constants has a name, a size, and lines of numbers with a label.
    "table start": "static const double {0}[{1}] = {{",
    "table line": "    {0},{1}",
    "table label": "  // {0}",
    "table break": "",
    "table end": "}};",
}
TYPES = {
    "number": "double {0}",
    "integer": "int {0}",
    "nothing": "void {0}",
    "row": "const Row *{0}",
    "writable_row": "Row *{0}",
    "numbers": "const double *{0}",
    "writable_numbers": "double *{0}",
}


@dataclass(frozen=True)
class Language:
    """`string` and `finite` write literals, and `rename` gives an identifier its usual style.

    A function with more characters of code than `largest_function` is printed as several.
    """

    string: Callable[[str], str]
    spellings: Mapping[str, str]
    types: Mapping[str, str] = field(default_factory=dict)
    reserved: frozenset[str] = frozenset()
    finite: Callable[[float], str] = repr
    rename: Callable[[str], str] = str
    unicode_names: bool = False
    largest_function: float = math.inf

    def spell(self, what: str, *parts: object) -> str:
        return self.spellings[what].format(*parts)

    def number(self, value: float) -> str:
        """The shortest literal that reads back as exactly this float64."""
        if math.isfinite(value):
            return self.finite(float(value))
        if math.isnan(value):
            return self.spell("nan")
        return self.spell("infinity") if value > 0 else f"-{self.spell('infinity')}"

    def identifiers(self, names: Iterable[str]) -> list[str]:
        """Lower-case, distinct, not reserved, and as close to the names as that allows."""
        names = list(names)
        stems = [self._stem(name) for name in names]
        chosen, taken = [""] * len(names), set(self.reserved)
        # A name that is an identifier already has the first claim to it.
        for index in sorted(range(len(names)), key=lambda index: stems[index] != names[index]):
            stem = stems[index]
            chosen[index] = f"{stem}_" if stem in self.reserved else stem
            while chosen[index] in taken:
                chosen[index] = stem = f"{stem}_{index + 1}"
            taken.add(chosen[index])
        return list(map(self.rename, chosen))

    def _stem(self, name: str) -> str:
        def fits(character: str) -> bool:
            known = self.unicode_names and _UNICODE.category(character) in ("Ll", "Lu", "Lo", "Lm")
            return (
                character.isalnum() if character.isascii() else known and character.isidentifier()
            )

        spaced = re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", _UNICODE.normalize("NFKC", name)).lower()
        words = "".join(each if fits(each) else " " for each in spaced).split()
        stem = unicodedata.normalize("NFKC", "_".join(words)[:_LONGEST_NAME]).rstrip("_")
        return stem if stem.isidentifier() else f"column_{stem}".rstrip("_")

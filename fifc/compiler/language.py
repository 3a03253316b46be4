"""How names, numbers and users' text are spelled in generated source, so that text stays text."""

import keyword
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

# A frozen table, so that the same model gives the same source under every Python.
_UNICODE = unicodedata.ucd_3_2_0
_LONGEST_NAME = 40

# The last character of each match would be more than a comment to some compiler.
_LIVE_IN_COMMENTS = re.compile(
    r"""
    \\                                          # Java's \u000a, and C's line continuation
    | (?<=\*)/ | (?<=/)\*                       # the ends of a block comment
    | (?<=\?)\?                                 # a trigraph
    | (?<=\$)\{                                 # a Spark SQL variable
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


def python_string(text: str) -> str:
    quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return escape_invisible(quoted, lambda character: ascii(character)[1:-1])


@dataclass(frozen=True)
class Language:
    """`infinity` and `blank` are expressions for those two numbers."""

    string: Callable[[str], str]
    infinity: str
    blank: str
    reserved: frozenset[str] = frozenset()
    finite: Callable[[float], str] = repr
    unicode_names: bool = False

    def number(self, value: float) -> str:
        """The shortest literal that reads back as exactly this float64."""
        if math.isfinite(value):
            return self.finite(float(value))
        return self.blank if math.isnan(value) else f"{'-' * int(value < 0)}{self.infinity}"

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
        return chosen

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


_CYTHON_WORDS = """
    api bint by cdef char cimport complex const cpdef cppclass ctypedef double enum exec extern
    float fused gil include inline int long namespace new nogil noexcept object packed print public
    readonly short signed sizeof struct union unsigned void volatile
"""
PYTHON = Language(
    python_string,
    infinity="INFINITY",
    blank="BLANK",
    reserved=frozenset([*keyword.kwlist, *_CYTHON_WORDS.split()]),
    unicode_names=True,
)

"""Cut a formula or a condition into tokens, for a parser to take one by one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from fifc import limits
from fifc.errors import FifcError, require

QUOTES = "\"'`"
QUOTED = "|".join(f"{mark}(?:[^{mark}]|{mark}{mark})*{mark}" for mark in QUOTES)


def quote(text: str) -> str:
    """Spell a name or a value so that a formula or a condition reads it back as it is."""
    return '"' + text.replace('"', '""') + '"'


def unquote(token: str) -> str:
    """Inside quotes, the quotation mark is written twice, and nothing else is special."""
    mark = token[:1]
    return token[1:-1].replace(2 * mark, mark) if mark and mark in QUOTES else token


class Tokens:
    """A token is quoted text, a match of `pattern`, or any other single character."""

    def __init__(self, kind: str, text: str, pattern: str, most_characters: int) -> None:
        require(
            len(text) <= most_characters,
            f"the {kind} is longer than the limit of {most_characters:,} characters",
        )
        self._about = f"cannot read the {kind} {text!r}"
        self._left: list[str] = re.findall(rf"{QUOTED}|{pattern}|\S", text)[::-1]
        self._depth = 0
        if any(mark in self._left for mark in QUOTES):
            self.refuse("a quotation mark is not closed")

    def peek(self) -> str:
        """The next token, which is empty at the end."""
        return self._left[-1] if self._left else ""

    def take(self) -> str:
        return self._left.pop()

    def accept(self, *choices: str) -> str:
        """Take the next token if it is one of `choices`, in any letter case; else give ""."""
        return self.take().lower() if self._left and self.peek().lower() in choices else ""

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.expected(repr(token))

    def expected(self, what: str) -> NoReturn:
        self.refuse(
            f"expected {what} " + (f"before {self.peek()!r}" if self._left else "at the end")
        )

    def refuse(self, why: str) -> NoReturn:
        raise FifcError(f"{self._about}: {why}")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > limits.NESTING:
            self.refuse(f"it is nested deeper than the limit of {limits.NESTING}")
        yield
        self._depth -= 1

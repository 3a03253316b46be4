"""Single keys from a terminal."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, takewhile

import click

# The up arrow sends ESC [ A, which must not pass for the key A.
_ESCAPE_CODE = re.compile(r"\x1b[\[O][0-9;]*.")
_END_OF_INPUT = "\x04"


@contextmanager
def keys() -> Iterator[Iterator[str]]:
    """The keys pressed, up to Ctrl-C or Ctrl-D."""
    if sys.platform == "win32":
        yield _pressed(click.getchar)
        return
    import termios
    import tty

    # On Unix click.getchar drops keys typed between two calls, and a quick analyst types ahead.
    terminal = sys.stdin.fileno()
    settings = termios.tcgetattr(terminal)
    tty.setcbreak(terminal, termios.TCSANOW)
    try:
        yield _pressed(lambda: os.read(terminal, 1024).decode(errors="ignore"))
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, settings)


def _pressed(read: Callable[[], str]) -> Iterator[str]:
    with suppress(KeyboardInterrupt, EOFError):
        typed = chain.from_iterable(_ESCAPE_CODE.sub("", each) for each in iter(read, ""))
        yield from takewhile(lambda key: key != _END_OF_INPUT, typed)

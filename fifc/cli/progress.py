"""A line on the terminal that shows how far a long read has come."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from fifc.table import watcher

_PATIENCE = 0.5
_ERASE = "\r\x1b[K"


@contextmanager
def showing_progress() -> Iterator[None]:
    """The line goes away whenever a pass over the data ends, so other output finds it gone."""
    started, is_shown = time.monotonic(), False

    def watch(share: float) -> None:
        nonlocal is_shown
        if share < 1 and time.monotonic() - started > _PATIENCE:
            click.echo(f"{_ERASE}Reading the data: {share:.0%}", err=True, nl=False)
            is_shown = True
        elif is_shown:
            click.echo(_ERASE, err=True, nl=False)
            is_shown = False

    token = watcher.set(watch if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        watch(1)
        watcher.reset(token)

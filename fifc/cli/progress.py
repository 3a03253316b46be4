"""A line on the terminal that shows how far a long read has come."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fifc.table import watcher

_PATIENCE = 0.5


@contextmanager
def showing_progress() -> Iterator[None]:
    """The line goes away whenever a pass over the data ends, so other output finds it gone."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live

    started = time.monotonic()
    line = Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )

    def watch(share: float) -> None:
        if share >= 1:
            line.stop()
        elif time.monotonic() - started > _PATIENCE:
            line.start()
            line.update(f"Reading the data: {share:.0%}", refresh=True)

    token = watcher.set(watch)
    try:
        yield
    finally:
        line.stop()
        watcher.reset(token)

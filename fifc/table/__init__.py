"""From a file or a frame to named columns, and from those to a float64 matrix."""

from collections.abc import Callable
from contextvars import ContextVar

# The watcher is called with the share of a file that has been read, and with 1 at its end.
watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)

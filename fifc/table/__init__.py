"""From a file or a frame to named columns, and from those to a float64 matrix."""

from collections.abc import Callable
from contextvars import ContextVar

# Told the share of a file that has been read, and 1 when a pass over it ends.
watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)

"""From a file or a frame to named columns, and from those to a float64 matrix."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar

# On a processor without AVX2, polars gives this warning and then kills the process.
OLD_PROCESSOR = "Missing required CPU features"
warnings.filterwarnings("error", OLD_PROCESSOR, RuntimeWarning, "polars")

# The watcher is called with the share of a file that has been read, and with 1 at its end.
watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)

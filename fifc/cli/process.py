"""What a command owes to the process that it runs in."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextmanager
def well_behaved() -> Iterator[None]:
    """Spell out what the terminal cannot show, and remove temporary files when told to stop."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with ExitStack() as stack:
        for stop in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
            if signal.getsignal(stop) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
                with suppress(ValueError):  # Only the main thread may handle signals.
                    signal.signal(stop, lambda number, _: sys.exit(128 + number))
                    stack.callback(signal.signal, stop, signal.SIG_DFL)
        stack.enter_context(_collecting_seldom())
        yield


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Searches for garbage, during imports and at exit, would take a fifth of a short run."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)

"""What a command owes to the process that it runs in."""

import gc
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from types import ModuleType


def imported_for_good(name: str) -> ModuleType:
    """Searching modules for garbage, on import and at exit, takes a fifth of a short run."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]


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
        yield

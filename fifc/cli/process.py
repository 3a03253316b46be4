"""What a command owes to the process that it runs in."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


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

"""Printing. Whatever came from a user's file is shown as text, and never acts on the terminal."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from fifc.wording import safe

_UNLIMITED = 100_000


def console(*, stderr: bool = False) -> Console:
    """Lines are fitted to a terminal, and left whole for a file or a pipe."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, force_terminal=is_terminal, width=None if is_terminal else _UNLIMITED
    )


def show(line: str = "") -> None:
    """Print a result, on standard output."""
    console().print(Text(safe(line)))


def remark(line: str = "") -> None:
    """Print anything but a result, on standard error."""
    console(stderr=True).print(Text(safe(line)))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, of which the last wraps."""
    *first, last = (Text(safe(name)) for name in header)
    columns = [
        *(Column(name, no_wrap=True) for name in first),
        Column(last, overflow="fold", min_width=min(20, len(last))),
    ]
    table, output = Table(*columns, box=None, pad_edge=False), console()
    for row in rows:
        table.add_row(*(Text(safe(str(cell))) for cell in row))
    with output.capture() as drawn:
        output.print(table, crop=False)
    # Rich pads each line to the table's width, which is noise in a file.
    output.file.writelines(f"{line.rstrip()}\n" for line in drawn.get().splitlines())

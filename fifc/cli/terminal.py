"""Printing. Whatever came from a user's file is shown as text, and never acts on the terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TextIO

import click

from fifc.wording import safe as safe

_UNLIMITED = 100_000


def show(line: str = "") -> None:
    """A result, on standard output."""
    click.echo(_fitted(line, sys.stdout))


def remark(line: str = "") -> None:
    """Anything but a result, on standard error."""
    click.echo(_fitted(line, sys.stderr), err=True)


def _fitted(line: str, stream: TextIO) -> str:
    return textwrap.fill(safe(line), width(stream), break_on_hyphens=False)


def width(stream: TextIO) -> int:
    """Lines are fitted to a terminal, and left whole for a file or a pipe."""
    return shutil.get_terminal_size().columns if stream.isatty() else _UNLIMITED


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, of which the last wraps."""
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.text import Text

    lines = [[safe(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)][:-1]
    indent, console = sum(widths) + 2 * len(widths), Console()
    room = max(width(sys.stdout) - indent, 20)
    for number, (*cells, last) in enumerate(lines):
        start = "".join(
            set_cell_size(cell, size + 2) for cell, size in zip(cells, widths, strict=True)
        )
        parts = [part.plain for part in Text(last).wrap(console, room)]
        line = start + ("\n" + " " * indent).join(part.rstrip() for part in parts)
        click.secho(line.rstrip(), bold=number == 0)

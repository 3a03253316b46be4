"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from fifc.errors import FifcError
from fifc.options import Reading, read_share

model_option = click.option(
    "--model", "model_path", default="model.fifc", show_default=True, metavar="PATH",
    help="The model file.",
)  # fmt: skip

_READING = (
    click.option("--separator", metavar="CHAR", help="The character between cells."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1252."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2024."
    ),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--skip", type=click.IntRange(0), metavar="N", help="Lines above the table."),
    click.option(
        "--no-footer",
        "footer",
        flag_value=False,
        default=None,
        help="Read totals, subtotals and remarks as data.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--blank", multiple=True, metavar="VALUE", help="Another spelling of blank."),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the overrides for the reader's guesses, and pass them on as one `reading`."""

    @wraps(command)
    def with_reading(**given: Any) -> None:
        reading = Reading(**{field.name: given.pop(field.name) for field in fields(Reading)})
        command(reading=reading, **given)

    decorated: Callable[..., None] = with_reading
    for option in reversed(_READING):
        decorated = option(decorated)
    return decorated


def share(given: str) -> float:
    """The type of an option such as `--alerts 1%`."""
    try:
        return read_share(given)
    except FifcError as error:
        raise click.BadParameter(str(error)) from error

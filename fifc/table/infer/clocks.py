"""Timestamps that training leaves out, whose hour or weekday may yet explain another column."""

from contextlib import suppress

from fifc.arrays import Floats
from fifc.errors import FifcError
from fifc.table.infer import roles
from fifc.table.infer.kinds import guess
from fifc.table.schema import Column
from fifc.table.table import Batch


def left_out_times(sample: Batch, left_out: dict[str, str]) -> list[tuple[Column, Floats]]:
    """Each such column with its values in the sample, unless there is doubt how to read it."""
    found = []
    for name in (name for name, why in left_out.items() if why == roles.TIMESTAMP):
        with suppress(FifcError):
            column = guess(name, sample.cells[name], sample.table.reading, "time").column
            rows, problems = sample.typed([column])
            if not problems:
                found.append((column, rows.numbers[name].copy()))
    return found

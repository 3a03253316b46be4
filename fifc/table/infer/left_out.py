"""Columns that training leaves out, but that a guard or an override may yet read."""

from contextlib import suppress

import numpy as np

from fifc.arrays import Floats
from fifc.errors import FifcError
from fifc.table.column import Column
from fifc.table.infer import roles
from fifc.table.infer.kinds import guess
from fifc.table.table import Batch

_GUESSED_FROM = 2_000


def left_out_times(sample: Batch, left_out: dict[str, str]) -> list[tuple[Column, Floats]]:
    """The timestamps, whose hour or weekday may explain another column, with the sample's values.

    A column is passed over if there is doubt how to read it.
    """
    found = []
    for name in (name for name, why in left_out.items() if why == roles.TIMESTAMP):
        with suppress(FifcError):
            column = guess(name, sample.cells[name], sample.table.reading, "time").column
            rows, problems = sample.typed([column])
            if not problems:
                found.append((column, rows.numbers[name].copy()))
    return found


def left_out_fractions(sample: Batch, left_out: dict[str, str]) -> tuple[Column, ...]:
    """The columns of numbers with fractions. Whole numbers may be ids, too long for a float."""
    names = [name for name, why in left_out.items() if why not in (roles.ID, roles.TIMESTAMP)]
    found = []
    for name in filter(sample.cells.__contains__, names):
        with suppress(FifcError):
            guessed = guess(name, sample.cells[name][:_GUESSED_FROM], sample.table.reading, None)
            if guessed.column.kind == "number" and not guessed.ambiguous:
                values = np.asarray(guessed.values)
                if (values > np.floor(values)).any():
                    found.append(guessed.column)
    return tuple(found)

"""A table is named columns that can be read any number of times, a batch of rows at a time."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fifc import limits
from fifc.arrays import Bools, Floats, Ints
from fifc.errors import FifcError, require
from fifc.options import Reading
from fifc.table.ahead import Item, made_ahead
from fifc.table.block import Block
from fifc.table.column import Column, Kind, are_plain_numbers
from fifc.table.parse import cells
from fifc.table.parse.cells import Cells
from fifc.table.parse.values import (
    DAY_NUMBERS,
    UNSTORED,
    are_day_numbers,
    complaint,
    overridden,
    read_floats,
    read_texts,
)
from fifc.table.rows import Rows, Texts
from fifc.table.unicode import PADDING, canonical
from fifc.wording import listed

# The columns that `fifc score` puts after a row's own, and `fifc labels` before them.
SCORE_COLUMNS, LABEL_COLUMNS = ("score", "verdict", "reason"), ("number", "verdict")
SIGNATURE_COLUMNS = ("labelled_by", "labelled_at", "label_note")
# A spreadsheet would run a cell that starts like this, so fifc writes a ' in front of it.
FORMULA = r"\s*[-+=@\uff0d\uff0b\uff1d\uff20]|[\t\r]"

# A batch is large enough to spread the cost of each call, and small enough to save memory.
_BATCH_CELLS = 500_000


def batch_rows(width: int) -> int:
    return max(_BATCH_CELLS // max(width, 1), 1_000)


class Part(NamedTuple):
    """What a reader yields: columns, each row's line, and what is wrong with some of the lines.

    `columns` may be lazy, because `Table.pick` skips most parts, or one array (columns, rows).
    """

    columns: Iterable[Cells]
    lines: Ints
    flaws: dict[int, str]


@dataclass(frozen=True)
class Table:
    """`header` holds the names as written, and `names` the same made distinct and never empty.

    A `bare` table is an array: its columns bind by position, so none may be left out unasked.
    `notes` say what the reader guessed or passed over, and grow while the table is read.
    The `context` columns say whose row it is, and are not features unless the user asks.
    Some formats declare the `kinds` of their columns. In a table of records, `absent` has the keys
    that a record may lack, each with the first row that does.
    """

    header: tuple[str, ...]
    read: Callable[[], Iterable[Part]]
    reading: Reading = field(default_factory=Reading)
    title: str = "the data"
    unit: str = "row"
    bare: bool = False
    is_file: bool = False
    notes: list[str] = field(default_factory=list)
    context: tuple[str, ...] = ()
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    absent: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(
            len(self.header) <= limits.COLUMNS,
            f"{self.title} has {len(self.header):,} columns, past the limit of {limits.COLUMNS:,}",
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        written = [name.strip().strip(PADDING) for name in self.header]
        taken, repeats, names = set(written), Counter[str](), []
        if len(taken) == len(written) and "" not in taken:
            return tuple(written)
        for index, name in enumerate(written):
            stem = name or f"x{index}"
            if not name or repeats[stem]:
                name = stem
                while name in taken:
                    repeats[stem] += 1
                    name = f"{stem}_{max(repeats[stem], 2)}"
                taken.add(name)
            repeats[stem] = repeats[stem] or 1
            names.append(name)
        return tuple(names)

    @cached_property
    def results(self) -> tuple[str, ...]:
        """The columns that fifc added, if this table is its output."""
        triples = zip(self.names, self.names[1:], self.names[2:], strict=False)
        signed = tuple(name for name in SIGNATURE_COLUMNS if name in self.names)
        listed = LABEL_COLUMNS + signed if self.names[:2] == LABEL_COLUMNS else ()
        return listed + (SCORE_COLUMNS if SCORE_COLUMNS in triples else ())

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _by_canonical_name(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(canonical(name), []).append(name)
        return alike

    def matches(self, name: str) -> list[str]:
        """The column of that very name or, failing that, those that differ in case and spaces."""
        return [name] if name in self._exact else self._by_canonical_name.get(canonical(name), [])

    def find(self, name: str) -> str:
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise FifcError(
                f"column {name!r} could be any of {listed(map(repr, found))} in {self.title}"
            )
        missing = f"{self.title} has no column {name!r}; it has {listed(map(repr, self.names))}"
        raise FifcError(" ".join([f"{missing}.", *self.notes]) if self.notes else missing)

    def batches(self) -> Iterator["Batch"]:
        return self.ahead(self._batch(part, start) for part, start in self._parts())

    def ahead(self, work: Iterator[Item]) -> Iterator[Item]:
        """For a file, another thread makes the next item while the caller works on this one."""
        return made_ahead(work) if self.is_file else work

    def _parts(self) -> Iterator[tuple[Part, int]]:
        start = 0
        for part in self.read():
            if len(part.lines):
                yield part, start
                start += len(part.lines)

    def _batch(self, part: Part, start: int) -> "Batch":
        named: dict[str, Cells]
        if isinstance(part.columns, np.ndarray) and part.columns.dtype.kind in "fiu":
            named = Block(self.names, part.columns)
        else:
            named = dict(zip(self.names, map(cells.unnamed, part.columns), strict=True))
        return Batch(self, named, np.arange(start, start + len(part.lines)), part.lines, part.flaws)

    def check(self, columns: Sequence[Column]) -> None:
        """Refuse a table that lacks one of the columns, even if it has no rows."""
        found: dict[str, str] = {}
        for column in columns if self.header else ():
            if (other := found.setdefault(self.find(column.name), column.name)) != column.name:
                raise FifcError(
                    f"{self.title} has one column for both {other!r} and {column.name!r}"
                )
            row = self.absent.get(self.find(column.name))
            if row and not (column.optional or self.is_file):
                raise FifcError(f"{self.title} has no column {column.name!r} in row {row}")

    def rows(self, columns: Sequence[Column]) -> Iterator[Rows]:
        self.check(columns)
        return (batch.rows(columns) for batch in self.batches())

    def pick(self, positions: Sequence[int] | Ints) -> Iterator["Batch"]:
        """Only the rows at these positions, in the table's order."""
        wanted = np.unique(np.asarray(positions, dtype=np.int64))
        for part, start in self._parts() if len(wanted) else ():
            first, end = np.searchsorted(wanted, [start, start + len(part.lines)])
            if first < end:
                yield self._batch(part, start).take(wanted[first:end] - start)
            if end == len(wanted):
                break


@dataclass(frozen=True)
class Batch:
    """Some rows. `positions` count rows from 0, and `lines` count as the user's editor does."""

    table: Table
    cells: dict[str, Cells]
    positions: Ints
    lines: Ints
    flaws: dict[int, str]  # by line

    def __len__(self) -> int:
        return len(self.positions)

    def where(self, index: int) -> str:
        return f"{self.table.title}, {self.table.unit} {self.lines[index]}"

    def take(self, indices: Ints | Bools) -> "Batch":
        indices = np.arange(len(self))[indices]
        taken: dict[str, Cells]
        if isinstance(self.cells, Block):
            taken = Block(self.cells, self.cells.array.T[indices].T)
        else:
            taken = {name: cells.take(column, indices) for name, column in self.cells.items()}
        return Batch(self.table, taken, self.positions[indices], self.lines[indices], self.flaws)

    def text(self, names: Iterable[str]) -> dict[str, Texts]:
        """Cells as the user wrote them."""
        found = {name: cells.as_texts(self.cells[self.table.find(name)]) for name in names}
        return {name: self._unescaped(texts) for name, texts in found.items()}

    def _unescaped(self, texts: Texts) -> Texts:
        if not self.table.results:
            return texts
        return texts.renamed([re.sub(f"^'(?={FORMULA})", "", text) for text in texts.values])

    def flawed(self) -> dict[int, str]:
        """The rows that could not be split into cells, by index."""
        indices = np.flatnonzero(np.isin(self.lines, list(self.flaws))) if self.flaws else ()
        return {int(index): self.flaws[self.lines[index]] for index in indices}

    def parse(self, columns: Sequence[Column]) -> tuple[Rows, list[tuple[Column, dict[int, str]]]]:
        """The values, and the cells that do not fit, by column and index. Those are left blank."""
        if (
            isinstance(self.cells, Block)
            and not self.table.reading.blank
            and are_plain_numbers(columns, self.cells)
        ):
            return Rows(len(self), self.cells.floats), []
        numbers, texts, found = {}, {}, []
        for column in columns:
            given = self.cells[self.table.find(column.name)]
            column = overridden(column, self.table.reading)
            if column.kind in ("category", "text"):
                words = texts[column.name] = self._unescaped(read_texts(given, column))
                unread = words.tolist() if UNSTORED in words.values else []
                strays = {index: UNSTORED for index, text in enumerate(unread) if text == UNSTORED}
            else:
                numbers[column.name], strays = self._numbers(given, column)
            if strays:
                found.append((column, strays))
        return Rows(len(self), numbers, texts), found

    def _numbers(self, given: Cells, column: Column) -> tuple[Floats, dict[int, str]]:
        numbers, strays = read_floats(given, column)
        reading = self.table.reading
        if column.kind == "time" and self.table.is_file and column.least > DAY_NUMBERS[1]:
            days = np.flatnonzero(are_day_numbers(numbers)).tolist()
            strays |= {index: f"{numbers[index]:g}" for index in days}
        elif strays and not column.reaches_thousands and reading.separator in (None, ","):
            # Beside commas that separate cells, and in a program, the decimal mark is a point.
            indices = np.array(list(strays))
            english = replace(column, decimal=".", usual=())
            numbers[indices], left = read_floats(cells.take(given, indices), english)
            strays = {int(indices[index]): text for index, text in left.items()}
        return numbers, strays

    def typed(self, columns: Sequence[Column]) -> tuple[Rows, dict[int, str]]:
        """The values, and the first problem of each bad row, by index. Bad cells are blank."""
        (rows, found), problems = self.parse(columns), self.flawed()
        for column, strays in found:
            for index in strays.keys() - problems.keys():
                problems[index] = complaint(strays[index], column)
        return rows, dict(sorted(problems.items()))

    def rows(self, columns: Sequence[Column]) -> Rows:
        """Like `typed`, except that the first problem is raised as an error."""
        rows, problems = self.typed(columns)
        for index, problem in problems.items():
            raise FifcError(f"{self.where(index)}: {problem}")
        return rows

    def snapshot(self, columns: Sequence[Column], without: Sequence[str] = ()) -> Rows:
        """The typed `columns` and, as text, the row's other columns that are not `without`."""
        rows = self.rows(columns)
        used = {
            *without,
            *self.table.results,
            *(self.table.find(column.name) for column in columns),
        }
        context = self.text(name for name in self.table.names if name not in used)
        return Rows(len(rows), rows.numbers, context | rows.texts)


def join(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    names, joined = batches[0].cells, dict[str, Cells]()
    if blocks := [each.cells.array.T for each in batches if isinstance(each.cells, Block)]:
        joined = Block(names, np.concatenate(blocks).T)
    else:
        joined = {name: cells.join([each.cells[name] for each in batches]) for name in names}
    return Batch(
        batches[0].table,
        joined,
        np.concatenate([each.positions for each in batches]),
        np.concatenate([each.lines for each in batches]),
        {line: flaw for each in batches for line, flaw in each.flaws.items()},
    )


def names_by_position(width: int, expected: Sequence[Column], *, exact: bool) -> tuple[str, ...]:
    """Names for columns that have none: the `expected` ones in order, or x0, x1 and so on.

    A model that was trained without names binds by x0, x1 and so on, because it may have left
    columns out. If its names have no gap, an `exact` table must have just that many columns.
    """
    numbered, names = tuple(f"x{i}" for i in range(width)), tuple(each.name for each in expected)
    too_wide = exact and 0 < len(names) < width and names == numbered[: len(names)]
    if set(names) <= set(numbered) and not too_wide:
        return numbered
    require(
        len(names) == width,
        f"the data has {width} columns without names, but the model reads {len(names)}: "
        + listed(map(repr, names)),
    )
    return names

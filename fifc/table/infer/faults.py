"""Gather all that stops training, so that one message names it and one command gets past it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fifc.errors import FifcError
from fifc.table.column import Column
from fifc.table.parse.values import UNSTORED, complaint
from fifc.table.table import Batch
from fifc.wording import counted

_EXAMPLES = 20
# A column with up to this many stray words is cured by reading them as blanks.
_FEW_WORDS = 5


@dataclass
class _Fault:
    first: str
    column: Column | None
    count: int = 0
    words: dict[str, None] = field(default_factory=dict)

    def __str__(self) -> str:
        more = f" (and {counted(self.count - 1, 'more row')})" if self.count > 1 else ""
        return self.first + more

    def options(self) -> list[str]:
        if not self.column:
            return []
        are_plain = all(word.isprintable() and word != UNSTORED for word in self.words)
        # A date that cannot be read is more likely in another order than a mistake.
        has_dates = self.column.kind == "time" and any(map(str.isdigit, "".join(self.words)))
        if len(self.words) <= _FEW_WORDS and are_plain and not has_dates:
            return [f"--blank={word}" for word in self.words]
        return [f"--ignore={self.column.name}"]


class Faults:
    """The rows that cannot be split, and the cells that do not fit, column by column."""

    def __init__(self) -> None:
        self.examples: list[Batch] = []  # the first rows at fault in each column
        self._found: dict[str | None, _Fault] = {}

    def add(self, batch: Batch, strays: Sequence[tuple[Column, dict[int, str]]]) -> None:
        if flawed := batch.flawed():
            index, flaw = next(iter(flawed.items()))
            fault = self._found.setdefault(None, _Fault(f"{batch.where(index)}: {flaw}", None))
            fault.count += len(flawed)
        examples = set[int]()
        for column, cells in strays:
            if not (cells := {at: text for at, text in cells.items() if at not in flawed}):
                continue
            index = min(cells)
            first = f"{batch.where(index)}: {complaint(cells[index], column)}"
            fault = self._found.setdefault(column.name, _Fault(first, column))
            examples.update(list(cells)[: max(_EXAMPLES - fault.count, 0)])
            fault.count += len(cells)
            if len(fault.words) <= _FEW_WORDS:
                fault.words |= dict.fromkeys(text.strip() for text in cells.values())
        if examples:
            self.examples.append(batch.take(np.array(sorted(examples))))

    def refuse(self, question: FifcError | None, operands: frozenset[str]) -> None:
        """Raise one error for every fault, and for the `question` that the file leaves open."""
        problems = [str(fault) for fault in self._found.values()]
        options = [option for fault in self._found.values() for option in fault.options()]
        if question:
            problems, options = [*problems, question.cause], [*options, *question.options]
        if None in self._found or {f"--ignore={name}" for name in operands} & {*options}:
            options = []  # No option mends a row, and a formula cannot do without its column.
        if problems:
            raise FifcError(". ".join(problems), list(dict.fromkeys(options)))

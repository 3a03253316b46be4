"""Typed values by column name: what is left of a table once its spellings have been read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require

Value = float | str | None


@dataclass(frozen=True)
class Texts:
    """A column of text. `codes` (rows,) index `values`, and -1 is a blank."""

    codes: Ints
    values: tuple[str, ...]

    def __post_init__(self) -> None:
        inside = (self.codes >= -1) & (self.codes < len(self.values))
        require(self.codes.ndim == 1 and inside.all(), "a text column points outside its values")

    @classmethod
    def of(cls, cells: Iterable[str | None]) -> Self:
        seen: dict[str, int] = {}
        codes = [-1 if cell is None else seen.setdefault(cell, len(seen)) for cell in cells]
        return cls(np.array(codes, dtype=np.int64), tuple(seen))

    def take(self, which: Ints | Bools | slice) -> "Texts":
        """Only the values still in use come along, so that a sample holds no other row's text."""
        used, codes = np.unique(np.append(self.codes[which], -1), return_inverse=True)
        return Texts(codes[:-1] - 1, tuple(self.values[code] for code in used[1:]))

    def renamed(self, values: Sequence[str | None]) -> "Texts":
        """With another text, or a blank, in place of each of `values`."""
        if tuple(values) == self.values:
            return self
        new = Texts.of([*values, None])
        return Texts(new.codes[self.codes], new.values)

    def tolist(self) -> list[str | None]:
        lookup = (*self.values, None)
        return [lookup[code] for code in self.codes.tolist()]


@dataclass(frozen=True)
class Rows:
    """Columns of `count` values each. Among numbers, NaN is a blank."""

    count: int
    numbers: dict[str, Floats] = field(default_factory=dict)
    texts: dict[str, Texts] = field(default_factory=dict)

    def __post_init__(self) -> None:
        columns = [*self.numbers.values(), *(texts.codes for texts in self.texts.values())]
        require({each.shape for each in columns} <= {(self.count,)}, "columns differ in length")

    def __len__(self) -> int:
        return self.count

    def take(self, which: Ints | Bools | slice) -> "Rows":
        return Rows(
            len(np.arange(self.count)[which]),
            {name: numbers[which] for name, numbers in self.numbers.items()},
            {name: texts.take(which) for name, texts in self.texts.items()},
        )

    def put(self, name: str, where: Ints, other: "Rows") -> "Rows":
        """The same rows, with the cells of `other` at the positions `where` in one column."""
        source = np.arange(self.count)
        source[where] = self.count + np.arange(len(other))
        if name in self.texts:
            texts = _stack_texts([self.texts[name], other.texts[name]]).take(source)
            return Rows(self.count, self.numbers, self.texts | {name: texts})
        numbers = np.append(self.numbers[name], other.numbers[name])[source]
        return Rows(self.count, self.numbers | {name: numbers}, self.texts)

    def values(self, name: str) -> list[Value]:
        """One column as plain values, with None for a blank."""
        if name in self.texts:
            return list(self.texts[name].tolist())
        return [None if number != number else number for number in self.numbers[name].tolist()]


def stack(parts: Sequence[Rows]) -> Rows:
    """One part under another. The parts have the same columns."""
    return Rows(
        sum(map(len, parts)),
        {name: np.concatenate([p.numbers[name] for p in parts]) for name in parts[0].numbers},
        {name: _stack_texts([part.texts[name] for part in parts]) for name in parts[0].texts},
    )


def _stack_texts(parts: Sequence[Texts]) -> Texts:
    seen: dict[str, int] = {}
    codes = [
        np.array([*(seen.setdefault(text, len(seen)) for text in part.values), -1])[part.codes]
        for part in parts
    ]
    return Texts(np.concatenate(codes), tuple(seen))

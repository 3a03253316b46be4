"""Columns of numbers that lie in one array, so that one call of numpy serves them all."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fifc.arrays import Floats

# Rows become columns a tile at a time, because a tile stays in the processor's cache.
_TILE_ROWS, _TILE_CELLS = 256, 10_000


class Block(dict[str, Any]):
    """Views of the columns of `array` (columns, rows) by name. Neither may be changed."""

    def __init__(self, names: Iterable[str], array: np.ndarray[Any, Any]) -> None:
        self.array = array.view()
        self.array.flags.writeable = False
        super().__init__(zip(names, self.array, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (list(self), self.array)

    @staticmethod
    def of(columns: Mapping[str, Floats], count: int) -> "Block":
        """A copy of these columns of `count` numbers, unless they are a block already."""
        if isinstance(columns, Block):
            return columns
        return Block(columns, np.array(list(columns.values())).reshape(len(columns), count))

    @cached_property
    def floats(self) -> "Block":
        """A copy that is stored column by column, and is safe from changes to the user's array."""
        copy, step = np.empty(self.array.shape), max(_TILE_ROWS, _TILE_CELLS // len(self))
        for start in range(0, copy.shape[1], step):
            copy[:, start : start + step] = self.array[:, start : start + step]
        return Block(self, copy)

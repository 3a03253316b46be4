"""The thresholds as bytes, which the vector paths compare many at a time."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from fifc.compiler.kernel.masks import ThresholdTable, heap_levels

Keys = npt.NDArray[np.uint64]
_GREATEST = np.iinfo(np.uint64).max
# A look-up reads up to 128 bytes past the end of a table. gcc also warns of the longer look-ups
# that a small model never makes, unless they would fit too.
_PADDING = 256


def search_steps(table: ThresholdTable) -> list[Keys]:
    """The keys that each step of the search chooses from. The last step has them all."""
    keys = np.full(2**table.levels, _GREATEST)
    keys[: len(table.thresholds)] = _keys_below(table.thresholds)
    return [*heap_levels(keys[:-1]), keys]


def _keys_below(thresholds: Sequence[float]) -> Keys:
    """The greatest key that fails each threshold. Both zeros reach a threshold of zero."""
    values = np.array(thresholds)
    bits = np.where(values == 0, -0.0, values).view(np.uint64)
    keys: Keys = np.where(bits >> 63, ~bits, bits | 2**63) - 1
    return keys


def lay_out(tables: Sequence[ThresholdTable]) -> tuple[list[int], list[list[int]]]:
    """Return the keys' bytes in 64-bit words, and each table's start and lowest byte by step.

    A step before the last needs only enough leading bytes to tell its keys from their successors.
    """
    stream, entries = bytearray(), []
    for table in tables:
        *steps, keys = search_steps(table)
        lowest = [int(min(each)) for each in heap_levels(_spare_bytes(keys))]
        entries.append([len(stream), *lowest])
        # The last step reads the upper half first, and often needs no more.
        orders = [*(range(first, 8) for first in lowest), (4, 5, 6, 7, 0, 1, 2, 3)]
        for level, (step, order) in enumerate(zip([*steps, keys], orders, strict=True)):
            reached = step[: 1 + (len(table.thresholds) >> table.levels - level)]
            # The processor compares signed bytes, so each byte's top bit is flipped.
            by_byte = reached.astype("<u8").view(np.uint8).reshape(-1, 8).T ^ 0x80
            stream += by_byte[list(order)].tobytes()
    return as_words(bytes(stream)), entries


def as_words(stream: bytes) -> list[int]:
    """A compiler reads 64-bit words faster than bytes."""
    words: list[int] = np.frombuffer(stream + bytes(_PADDING + -len(stream) % 8), "<u8").tolist()
    return words


def _spare_bytes(keys: Keys) -> Keys:
    """How many of each key's lowest bytes could be all ones without passing the next key."""
    ones = np.array([256**count - 1 for count in range(1, 8)], np.uint64)
    spare: Keys = ((keys[:-1, None] | ones) <= keys[1:, None]).sum(axis=1)
    return spare

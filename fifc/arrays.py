"""Array types, from which the model file takes each element type, and a quick search."""

from typing import Any

import numpy as np

Floats = np.ndarray[Any, np.dtype[np.float64]]
Ints = np.ndarray[Any, np.dtype[np.int64]]
Bools = np.ndarray[Any, np.dtype[np.bool_]]
Bytes = np.ndarray[Any, np.dtype[np.uint8]]

_FEW_EDGES, _MANY_VALUES = 100, 500


def count_reached(edges: Floats, values: Floats) -> Bytes:
    """How many of up to 255 `edges` (edges, ...) are at or below each value, by trying them all."""
    with np.errstate():
        # A buffer longer than a row of values makes numpy copy the edges, at thrice the time.
        np.setbufsize(64)
        counts: Bytes = (values >= edges).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return counts


def steps_of(edges: Floats, values: Floats) -> Ints:
    """How many of the rising `edges` are at or below each value. A blank gets any such number."""
    if len(edges) > _FEW_EDGES or values.ndim != 1 or len(values) < _MANY_VALUES:
        return edges.searchsorted(values, "right")
    return count_reached(edges[:, None], values).astype(np.int64)

"""The ranks of values within their columns, for many columns at once."""

import numpy as np
from numpy.typing import NDArray

from fifc.arrays import Floats, Ints


def ranks_of(block: Floats, into_ties: float) -> tuple[NDArray[np.float32], Ints]:
    """For a block (columns, rows) with no NaN: its ranks, and each column's number of values.

    A rank counts the lesser values, and the share `into_ties` of the equal ones.
    """
    rows = block.shape[1]
    order = block.argsort(axis=1)
    order += np.arange(0, block.size, rows)[:, None]
    ordered, is_first = block.take(order), np.ones(block.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_first[:, 1:])
    rising = np.tile(np.arange(rows, dtype=np.float32) + into_ties, (len(block), 1))
    distinct = np.full(len(block), rows)
    if (has_ties := ~is_first.all(axis=1)).any():
        distinct[has_ties] = np.count_nonzero(is_first[has_ties], axis=1)
        firsts = np.flatnonzero(is_first[has_ties])
        ties = np.diff(firsts, append=rows * has_ties.sum())
        rising[has_ties] = np.repeat(firsts % rows + into_ties * ties, ties).reshape(-1, rows)
    ranks = np.empty(block.size, np.float32)
    ranks[order] = rising
    return ranks.reshape(block.shape), distinct

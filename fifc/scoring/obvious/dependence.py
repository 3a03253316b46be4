"""A quick screen for which columns depend on which, so that only those pairs are looked into."""

from collections.abc import Sequence

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious.groups import Groups

# Columns are compared within blocks of this many, which keeps the time linear in the columns.
BLOCK_COLUMNS = 500
_WAVES = 3


def dependence(columns: Sequence[Floats], named_groups: dict[int, Groups]) -> Floats:
    """(columns, columns): about the share of one column's variation that the other explains.

    Numbers are compared by a few waves over their ranks, which finds lines, curves and rings.
    A column in `named_groups`, such as a category, is compared by its groups.
    """
    count, rows = len(columns), len(columns[0])
    waves = np.array([_waves(each) for each in columns])
    flat = waves.reshape(count * _WAVES, rows)
    squares = ((flat @ flat.T) ** 2).reshape(count, _WAVES, count, _WAVES)
    shares = squares.sum(axis=(1, 3), dtype=float) - 2 * _WAVES**2 / rows
    for index, groups in named_groups.items():
        order = np.argsort(groups.index, kind="stable")
        _, starts, counts = np.unique(groups.index[order], return_index=True, return_counts=True)
        sums = np.add.reduceat(flat[:, order], starts, axis=1)
        between = (sums**2 / counts).sum(axis=1).reshape(count, _WAVES).sum(axis=1)
        chance = _WAVES * (len(counts) + 3) / rows
        shares[index] = shares[:, index] = np.maximum(shares[index], between - chance)
    np.fill_diagonal(shares, 0)
    return shares


def _waves(values: Floats) -> Floats:
    """(waves, rows): cosines of the ranks, made orthonormal. Equal values share a rank."""
    known = np.isfinite(values)
    _, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(counts) - counts / 2) / max(known.sum(), 1)).astype(np.float32)
    waves = np.zeros((_WAVES, len(values)), np.float32)
    for k in range(min(_WAVES, len(counts) - 1)):
        wave = np.cos((k + 1) * np.pi * ranks)[which]
        waves[k, known] = wave - wave.mean()
        waves[k] -= waves[:k].T @ (waves[:k] @ waves[k])
        waves[k] /= max(float(np.linalg.norm(waves[k])), 1e-3)
    return waves

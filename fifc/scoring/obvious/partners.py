"""A quick screen for which variables depend on which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from fifc.arrays import Floats, Ints
from fifc.scoring.obvious.ranks import ranks_of
from fifc.scoring.obvious.variables import Variable

# Columns are compared within blocks of this many, which keeps the time linear in the columns.
BLOCK_COLUMNS = 500
SCREEN_ROWS = 1_000
_MOST_PARTNERS = 12
_WAVES = 3
_COLUMNS_IN_CACHE = 32
Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Partners:
    """For each variable, those that it depends on most, the strongest first, and by how much.

    Both arrays are (variables, partners). A share of 0 stands for no partner.
    """

    places: Ints
    shares: Floats

    @classmethod
    def among(cls, variables: Sequence[Variable], rows: Ints) -> "Partners":
        shape = len(variables), _MOST_PARTNERS
        places, shares = np.zeros(shape, np.int64), np.zeros(shape)
        for first in range(0, len(variables), BLOCK_COLUMNS):
            block = slice(first, first + BLOCK_COLUMNS)
            dependence = _dependence(variables[block], rows)
            each_one = np.arange(len(dependence))
            for rank in range(_MOST_PARTNERS):
                strongest = dependence.argmax(axis=1)
                places[block, rank] = first + strongest
                shares[block, rank] = dependence[each_one, strongest]
                dependence[each_one, strongest] = 0
        # Only an aspect or a derived column can have a source in common with another variable.
        has_source = np.array([bool(each.aspect or each.column.formula) for each in variables])
        for one, rank in np.argwhere(has_source[:, None] | has_source[places]).tolist():
            if not variables[one].is_apart_from(variables[places[one, rank]]):
                shares[one, rank] = 0
        return cls(places, shares)

    def of(self, variable: Variable) -> list[int]:
        places: list[int] = self.places[variable.place, self.shares[variable.place] > 0].tolist()
        return places

    def pairs(self, least_share: float) -> Iterator[tuple[int, int]]:
        """The strongest first. A pair may come twice, once each way round."""
        one, rank = np.nonzero(self.shares > least_share)
        order = np.argsort(-self.shares[one, rank], kind="stable")
        return zip(one[order], self.places[one, rank][order], strict=True)


def _dependence(variables: Sequence[Variable], rows: Ints) -> Singles:
    """(variables, variables): about the share of one's variation that the other explains.

    Numbers are compared by a few waves over their ranks, which finds lines, curves and rings.
    A category or a clock with several groups is compared by its groups.
    """
    waves = np.empty((_WAVES, len(variables), len(rows)), np.float32)
    for first in range(0, len(variables), _COLUMNS_IN_CACHE):
        some = slice(first, first + _COLUMNS_IN_CACHE)
        waves[:, some] = _waves(np.array([each.values.take(rows) for each in variables[some]]))
    shares = _squared_products(waves) - 2 * _WAVES**2 / len(rows)
    named = [k for k, each in enumerate(variables) if not each.is_number and len(each.groups) > 5]
    by_row = waves.reshape(-1, len(rows)).T.copy() if named else waves
    for index in named:
        groups = variables[index].groups.of(variables[index].values[rows]).index
        order = np.argsort(groups, kind="stable")
        _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
        sums = np.add.reduceat(by_row[order], starts)
        between = ((1 / counts) @ sums**2).reshape(_WAVES, -1).sum(axis=0)
        chance = _WAVES * (len(counts) + 3) / len(rows)
        shares[index] = shares[:, index] = np.maximum(shares[index], between - chance)
    np.fill_diagonal(shares, 0)
    return shares


def _squared_products(waves: Singles) -> Singles:
    """(columns, columns): summed over each pair of their waves. Missing waves take no time."""
    counts = np.count_nonzero(np.vecdot(waves, waves), axis=0)
    order = np.argsort(-counts, kind="stable")
    present = [each[order[counts[order] > index]] for index, each in enumerate(waves)]
    half = np.zeros((len(order), len(order)), np.float32)
    for one, other in combinations_with_replacement(present, 2):
        half[: len(one), : len(other)] += np.square(one @ other.T) / (2 if one is other else 1)
    back = order.argsort()
    sums: Singles = (half + half.T).take(back, axis=0).take(back, axis=1)
    return sums


def _waves(block: Floats) -> Singles:
    """(waves, columns, rows): cosines of the ranks, made orthonormal, and 0 for a blank."""
    known = np.isfinite(block)
    block[~known] = np.inf
    level = known.astype(np.float32)
    counts = np.maximum(level.sum(axis=1, keepdims=True), 1)
    ranks, distinct = ranks_of(block, into_ties=0.5)
    angles, distinct = ranks * (np.pi / counts), distinct - ~known.all(axis=1)
    basis = [level / np.sqrt(counts)]
    for turns in range(1, _WAVES + 1):
        wave = np.cos(turns * angles) * level
        for each in basis:
            wave -= each * np.vecdot(each, wave)[:, None]
        # Two values allow only one wave, and three only two.
        wave[distinct <= turns] = 0
        basis.append(wave / np.maximum(np.sqrt(np.vecdot(wave, wave)), 1e-3)[:, None])
    return np.array(basis[1:])

"""Least squares that outliers do not disturb, with slopes that are short numbers."""

import math

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.scoring.obvious.groups import Groups, median, spread_of
from fifc.scoring.rounding import round_near


def explained_share(index: Ints, values: Floats) -> float:
    """The share of standardised values' variance that lies between their groups, beyond chance."""
    counts, sums = np.bincount(index + 1), np.bincount(index + 1, values)
    groups, between = np.count_nonzero(counts), (sums**2 / np.maximum(counts, 1)).sum()
    return float((between - groups - 3 * math.sqrt(groups)) / max(len(index) - groups, 1))


def not_outlying(deviations: Floats) -> Bools:
    size = abs(deviations - median(deviations))
    return size <= 3 * spread_of(size, 0.93)


def standardised(values: Floats) -> Floats:
    """Along the last axis, with 0 for a blank. Dividing first keeps the squares in range."""
    known = np.isfinite(values)
    values = np.where(known, values, 0.0)
    values = values / np.maximum(abs(values).max(axis=-1, keepdims=True), 1e-300)
    mean = values.sum(axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1)
    values = np.where(known, values - mean, 0.0)
    deviations: Floats = np.sqrt((values**2).mean(axis=-1, keepdims=True))
    scaled: Floats = values / deviations.clip(min=1e-300)
    return scaled


def fit_slopes(block: Floats, groups: list[Groups], are_powers: bool) -> Floats:
    """Least squares of `block[0]` on the other rows, within the groups and without outliers.

    Each slope is rounded to the shortest number that fits about as well.
    """
    if len(block) == 1:
        return np.zeros(0)
    block = block - block.mean(axis=1, keepdims=True)
    for each in groups:
        block -= np.array([each.means(row)[each.index] for row in block])
    units = np.maximum(abs(block).max(axis=1), 1e-300)
    block = block / units[:, None]
    usual = block
    for _ in range(3):
        usual = usual - usual.mean(axis=1, keepdims=True)
        products = usual @ usual.T
        slopes = np.linalg.lstsq(products[1:, 1:], products[1:, 0], rcond=1e-12)[0]
        deviations = block[0] - slopes @ block[1:]
        usual = block.compress(not_outlying(deviations), axis=1)
    noise = max(spread_of(deviations - median(deviations)), 1e-6)
    slack = noise / np.maximum(usual[1:].std(axis=1), 1e-300) * units[0] / units[1:]
    slopes = slopes * units[0] / units[1:]
    short = np.array(list(map(round_near, slopes, slack / 4)))
    # A whole power is far cheaper to score than any other.
    is_whole = are_powers & (abs(slopes - np.rint(slopes)) < slack / 2)
    return np.where(is_whole, np.rint(slopes), short)

"""Where a value stands among others, as positions from 0 to 100 that a template draws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Floats
from fifc.table.column import Column
from fifc.table.rows import Value
from fifc.wording import spell

_BINS = 40
_COMMONEST_SHOWN = 4
# A range that is wider than this many usual ranges is drawn on a logarithmic axis.
_WIDEST_LINEAR = 8


@dataclass(frozen=True)
class Histogram:
    """Each of the `bars` is a height and whether it stands out. A blank value has no `mark`."""

    bars: list[tuple[float, bool]]
    mark: float | None
    others: list[float]
    least: str
    greatest: str
    is_logarithmic: bool = False


@dataclass(frozen=True)
class Share:
    name: str
    share: float
    is_chosen: bool


def among_numbers(
    column: Column, sample: Floats, value: float, others: Floats, usual: Sequence[float] = ()
) -> Histogram | None:
    """The training `sample`, whose `usual` range stands out, and marks for a row and its group."""
    sample, others = sample[np.isfinite(sample)], others[np.isfinite(others)]
    if not len(sample):
        return None
    shown = np.concatenate([sample, others, [value] if np.isfinite(value) else []])
    low, middle, high = np.quantile(sample, [0.05, 0.5, 0.95], method="nearest") / 2
    ends = np.array([shown.min(), shown.max()])
    # Values are halved, so that no difference between two of them overflows.
    whole = ends[1] / 2 - ends[0] / 2
    unit = max(high - low or whole / 100, whole * 1e-300) or 1.0
    is_logarithmic = bool(whole / _WIDEST_LINEAR > unit)

    def stretched(values: Floats) -> Floats:
        distance = (values / 2 - middle) / unit
        return np.asarray(np.arcsinh(4 * distance) if is_logarithmic else distance)

    start, end = stretched(ends) if whole else (-1.0, 1.0)

    def placed(values: Floats) -> Floats:
        return np.asarray(np.clip(100 * (stretched(values) - start) / (end - start), 0, 100))

    band = placed(np.array(usual) if len(usual) == 2 else 2 * np.array([low, high]))
    first, last = np.minimum(band * _BINS // 100, _BINS - 1)
    heights = _heights(placed(sample))
    return Histogram(
        [(height, first <= index <= last) for index, height in enumerate(heights)],
        None if np.isnan(value) else float(placed(np.array([value]))[0]),
        np.unique(placed(others).round()).tolist(),
        spell(float(ends[0]), column.kind),
        spell(float(ends[1]), column.kind),
        is_logarithmic,
    )


def among_categories(column: Column, code: float, cell: Value) -> list[Share]:
    """The commonest categories and this row's, each with its share of the training rows."""
    total = sum(column.counts) + column.blanks or 1
    counts = dict(zip(column.codes, column.counts, strict=False))
    commonest = list(zip(column.categories, column.codes, strict=False))[:_COMMONEST_SHOWN]
    shares = [Share(name, counts[each] / total, each == code) for name, each in commonest]
    if any(each.is_chosen for each in shares):
        return shares
    count = column.blanks if np.isnan(code) else counts.get(code, 0)
    return [*shares, Share(spell(cell), count / total, True)]


def of_scores(scores: Floats, threshold: float) -> Histogram:
    """The scores with the alerts standing out, and a mark at the cut-off."""
    scores = scores[~np.isnan(scores)]
    # Guards and overrides can give vast scores, which go into the outer bars.
    least, most = np.quantile(scores, [0.001, 0.999], method="nearest").clip(-1e30, 1e30)
    least = min(least, threshold)
    most = min(max(most, threshold + (threshold - least) / 10), 2 * threshold - least)
    width = most - least or 1.0
    mark = 100 * (threshold - least) / width
    heights = _heights(100 * (scores.clip(least, most) - least) / width)
    bars = [(height, (index + 0.5) * 100 / _BINS > mark) for index, height in enumerate(heights)]
    return Histogram(bars, mark, [], f"{least:.3g}", f"{most:.3g}")


def _heights(places: Floats) -> list[float]:
    """Heights follow the square root of the counts, so that a few rows still show."""
    roots = np.sqrt(np.histogram(places.clip(0, 100), _BINS, (0, 100))[0])
    heights: list[float] = np.where(roots, np.maximum(100 * roots / roots.max(), 3), 0).tolist()
    return heights

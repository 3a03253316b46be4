"""What feedback changed, in sentences that an auditor can check against the printed trees.

The sentences quote users' column names and categories, and whoever prints them escapes them.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fifc.forest.baked import UNIT, Forest
from fifc.forest.trees import Trees
from fifc.table.schema import Column, Schema

_MOST_NAMED = 5


@dataclass(frozen=True)
class _Span:
    """The cells that reach a node: from `low` on, under `high` if there is one, perhaps blanks."""

    low: float = -math.inf
    high: float | None = None
    blank: bool = True

    def cut(self, threshold: float, blank_below: bool, below: bool) -> "_Span":
        span = replace(self, blank=self.blank and blank_below == below)
        if below:
            return replace(span, high=threshold if self.high is None else min(self.high, threshold))
        return replace(span, low=max(self.low, threshold))


def largest_changes(forest: Forest, schema: Schema, most: int = 10) -> list[str]:
    """The leaves whose weight moved most, first those that moved as their own labels say.

    Rises and falls get an even share, so that a large change one way cannot hide the other.
    """
    change = np.where(forest.trees.is_leaf, forest.path - forest.untaught_path, 0)
    asked_for = np.where(change > 0, forest.normals, forest.anomalies) > 0
    ranked = np.lexsort((-abs(change), ~asked_for))
    ranked = ranked[change[ranked] != 0]
    rises = change[ranked] > 0
    turn = np.where(rises, np.cumsum(rises), np.cumsum(~rises))
    chosen = np.sort(np.argsort(turn, kind="stable")[:most])
    return [_sentence(forest, schema, leaf) for leaf in ranked[chosen].tolist()]


def conditions(trees: Trees, schema: Schema, node: int) -> str:
    """What a row must hold to reach `node`, one clause a column, from the root down."""
    steps = [node]
    while (parent := int(trees.parent[steps[0]])) != steps[0]:
        steps.insert(0, parent)
    spans: dict[int, _Span] = {}
    for parent, child in pairwise(steps):
        column = int(trees.column[parent])
        spans[column] = spans.get(column, _Span()).cut(
            float(trees.threshold[parent]), trees.blank_below[parent], child == trees.below[parent]
        )
    clauses = [_clause(schema.columns[column], span) for column, span in spans.items()]
    return " and ".join(clauses) or "every row"


def condition(column: Column, threshold: float, blank_below: bool, below: bool) -> str:
    """One side of one split."""
    return _clause(column, _Span().cut(float(threshold), blank_below, below))


def _sentence(forest: Forest, schema: Schema, leaf: int) -> str:
    before, after = forest.untaught_path[leaf] / UNIT, forest.path[leaf] / UNIT
    counts = {"normal": forest.normals[leaf], "anomaly": forest.anomalies[leaf]}
    labelled = ", ".join(f"{count} labelled {kind}" for kind, count in counts.items() if count)
    return (
        f"Leaf {forest.trees.names[leaf]} counts as {'more' if after > before else 'less'} normal, "
        f"path {before:.3f} -> {after:.3f} ({labelled or 'no labelled row'}): "
        f"{conditions(forest.trees, schema, leaf)}."
    )


def _clause(column: Column, span: _Span) -> str:
    name = column.name if column.name.isidentifier() else f'"{column.name}"'
    if span.high is not None and span.high <= span.low:
        return f"{name} is blank"
    if span.high is None and span.low == -math.inf:
        return f"{name} is not blank"
    if column.kind == "category":
        words = f"{name} is {_categories(column, span)}"
    elif span.high is None:
        words = f"{name} >= {span.low!r}"
    elif span.low == -math.inf:
        words = f"{name} < {span.high!r}"
    else:
        words = f"{span.low!r} <= {name} < {span.high!r}"
    return f"({words} or blank)" if span.blank and column.blanks else words


def _categories(column: Column, span: _Span) -> str:
    """Codes rise with rarity, so a span holds a run of categories, and perhaps any new one."""
    first = bisect_left(column.codes, span.low)
    end = len(column.codes) if span.high is None else bisect_left(column.codes, span.high)
    inside, takes_new = column.categories[first:end], end == len(column.codes)

    def listed(categories: tuple[str, ...]) -> str:
        return " or ".join(f'"{category}"' for category in categories)

    if takes_new and 0 < first <= _MOST_NAMED:
        return f"not {listed(column.categories[:first])}"
    if takes_new:
        return f"{listed(inside[:1])} or rarer" if inside else "a new category"
    if len(inside) <= _MOST_NAMED:
        return listed(inside) or "no category"
    return f"one of the {len(inside)} from {listed(inside[:1])} to {listed(inside[-1:])} by rarity"

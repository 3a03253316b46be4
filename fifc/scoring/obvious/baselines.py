"""Judge numbers against what is usual for each entity, such as a customer. This is --per.

A baseline is a computed column, `(x - centre) / spread`, whose two tables are by the entity. The
trees and the guards look at it in place of the number itself.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.scoring.obvious.checks import residual_check
from fifc.scoring.obvious.groups import Groups
from fifc.scoring.obvious.least_squares import explained_share
from fifc.scoring.obvious.tails import is_steady, resolution, sorted_finite
from fifc.table.column import Column
from fifc.table.expressions.tree import Expression, column
from fifc.table.rows import Rows, Texts
from fifc.table.schema import Schema

# A number gets a baseline if the entity explains this share of it, and a suggestion at the second.
_LEAST_SHARE, _STRIKING_SHARE = 0.05, 0.4
# A value counts for no more than this many deviations, so that an outlier does not move its centre.
_CLIP = 2.0
# For a skewed amount, spreads are chosen to be comparable this many deviations above the centre.
_TAIL = 2.5
_MOST_SUGGESTED_FROM = 20


def with_baselines(schema: Schema, sample: Rows, entity: Column) -> Schema:
    """The schema with the entity as an operand, and a baseline for each number that it explains."""
    values = schema.values(sample)
    # A row with no entity is judged like that of a new one.
    codes = np.nan_to_num(values[entity.name], nan=entity.codes[-1])
    groups = Groups.of_categories(entity).of(codes)
    groups = replace(groups, key=groups.key.otherwise(entity.codes[-1]))
    baselines = []
    for name, share in _explained(schema, values, groups.index):
        if share <= _LEAST_SHARE:
            continue
        if check := residual_check(name, _baseline(name, values[name], groups), values):
            title = f"{name} per {entity.name}"
            baselines.append(replace(check.column, name=title, is_baseline=True))
    own = tuple(each for each in schema.columns if each is not entity)
    operands = tuple(each for each in schema.operands if each is not entity)
    return replace(schema, columns=(*own, *baselines), operands=(*operands, entity))


def suggestions(schema: Schema, sample: Rows, ids: dict[str, Texts]) -> Iterator[str]:
    """A note for each of the `ids` that says much of what some number is."""
    repeating = {name: texts for name, texts in ids.items() if 2 * len(texts.values) < len(sample)}
    values = schema.values(sample) if repeating else {}
    few = replace(schema, columns=schema.own_columns[:_MOST_SUGGESTED_FROM])
    for name, texts in repeating.items():
        shares = dict(_explained(few, values, texts.codes))
        if shares and shares[best := max(shares, key=shares.__getitem__)] > _STRIKING_SHARE:
            yield (
                f"{name!r} explains {shares[best]:.0%} of the differences in {best!r}. To judge "
                f"each row against what is usual for its own {name}, train with --per {name}; "
                "the scorer then holds those ids."
            )


def _explained(
    schema: Schema, values: dict[str, Floats], index: Ints
) -> Iterator[tuple[str, float]]:
    """Each number's name, and the share of the variance of its ranks that lies between groups."""
    for name in (each.name for each in schema.own_columns if each.kind == "number"):
        known = np.isfinite(values[name]) & (index >= 0)
        ordered = np.sort(own := values[name][known])
        if len(ordered) and not is_steady(ordered) and np.count_nonzero(np.diff(ordered)) > 1:
            ranks = ordered.searchsorted(own, "left") + ordered.searchsorted(own, "right")
            yield name, explained_share(index[known], (ranks - ranks.mean()) / ranks.std())


def _baseline(name: str, values: Floats, groups: Groups) -> Expression:
    """Amounts differ by factors, so they are fitted on the log scale if that suits them better."""
    rows = np.flatnonzero(np.isfinite(values))
    step = resolution(sorted_finite(values))
    centres, spreads, cost = _fit(groups.take(rows), values[rows].clip(-1e150, 1e150), step / 2)
    positive = rows[values[rows] > 0]
    if len(positive) >= 0.98 * len(rows):
        logs = np.log(values[positive])
        log_centres, log_spreads, log_cost = _fit(groups.take(positive), logs, 0.0)
        if log_cost + logs.mean() < cost:
            centres = np.exp(log_centres)
            spreads = centres * np.expm1(_TAIL * log_spreads.clip(max=20)) / _TAIL
    spreads = np.maximum(spreads, max(step / 2, 1e-300))
    return (column(name) - groups.table(centres, spreads / 20)) / groups.table(
        spreads, spreads / 20
    )


def _fit(groups: Groups, values: Floats, least: float) -> tuple[Floats, Floats, float]:
    """Each group's centre and spread, and the mean log of the room that they leave a value.

    Both lean on those of all groups, as far as the groups prove to be alike. The spread includes
    the doubt about the centre, so for a new group it is that of all the values.
    """
    counts, index = groups.counts(), groups.index
    own = groups.quantiles(values, 0.5)
    several = counts[index] > 1
    deviations = values - own[index]
    within = 1.5 * np.mean(_clipped(abs(deviations[several]))) if several.any() else values.std()
    within = max(within, least, 1e-6 * values.std(), 1e-100)
    for _ in range(3):
        scale = _spreads(groups, deviations, within)[index]
        own = own + groups.means(deviations.clip(-_CLIP * scale, _CLIP * scale))
        deviations = values - own[index]
    spreads, seen = _spreads(groups, deviations, within), counts > 0
    overall = float(np.median(own[seen]))
    noise = spreads**2 / np.maximum(counts, 1)
    between = max(np.mean((own[seen] - overall) ** 2) - noise[seen].mean(), 1e-3 * within**2)
    trust = np.where(seen, between / (between + noise), 0.0)
    spreads = np.sqrt(spreads**2 + (1 - trust) * between)
    # A group's only rows may be outliers, and would then vouch for themselves.
    trust = np.where((counts < 3) & (abs(own - overall) > 4 * np.sqrt(between)), 0.0, trust)
    room = spreads[index] * np.minimum(abs(deviations) / spreads[index], 4).mean()
    return overall + trust * (own - overall), spreads, float(np.log(room + 1e-300).mean())


def _clipped(sizes: Floats) -> Floats:
    return np.minimum(sizes, np.quantile(sizes, 0.95))


def _spreads(groups: Groups, deviations: Floats, within: float) -> Floats:
    """Standard deviations by group, from its mean distance, leaning on those of all groups."""
    counts, sizes = groups.counts(), abs(deviations)
    cap = 4 * np.maximum(groups.quantiles(sizes, 0.6), within / 10)
    freedom = np.maximum(counts - 1, 0)
    own = 1.28 * groups.means(np.minimum(sizes, cap[groups.index]))
    own = own * np.sqrt(counts / np.maximum(freedom, 1))
    if not (told := freedom > 1).any():
        return np.full(len(counts), within)
    logs, noise = np.log(np.maximum(own, within / 100)), 0.75 / np.maximum(freedom, 1e-9)
    overall = np.average(logs[told], weights=freedom[told])
    between = max(np.average((logs - overall)[told] ** 2 - noise[told], weights=freedom[told]), 0)
    trust = np.where(told, between / (between + noise), 0.0)
    spreads: Floats = np.exp(overall + trust * (logs - overall) + (1 - trust) * between / 2)
    return spreads

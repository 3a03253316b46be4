"""Read the table that describes items, for the content detector."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from fifc import limits
from fifc.arrays import Floats
from fifc.detectors.inputs import standard
from fifc.detectors.recommenders.roles import roles
from fifc.errors import require
from fifc.scoring.detector import Catalogue, Training
from fifc.table.column import Column
from fifc.table.rows import stack
from fifc.table.schema import Schema
from fifc.table.source import Table, open_table
from fifc.table.unicode import normalise

# A tag on fewer items than this share says nothing general. This also leaves out titles.
_LEAST_TAG_SHARE = 0.002


def with_catalogue(training: Training, data: Any, earlier: Training | None) -> Training:
    """Add the items that `data` describes or, without it, those of the earlier training."""
    schema = training.schema
    item = schema.columns[roles(training)[1]]
    catalogue = earlier.catalogue if earlier else Catalogue()
    if data is not None:
        catalogue = _read(data, item.name)
    require(
        catalogue.items,
        "the content detector needs a table that describes the items; give it with --item-features",
    )
    require(
        any(normalise(name) in item.code_of for name in catalogue.items),
        f"no item in column {item.name!r} is in the table of item features",
    )
    columns = (_with_unrated(each, catalogue) if each is item else each for each in schema.columns)
    return replace(training, schema=replace(schema, columns=tuple(columns)), catalogue=catalogue)


def _read(data: Any, item: str) -> Catalogue:
    """Number columns are features as they are. In the others, each tag of a cell `a|b|c` is one."""
    table = open_table(data)
    key = table.find(item)
    columns = [Column(key, "category"), *(_typed(table, n) for n in table.names if n != key)]
    parts = list(table.rows(columns))
    require(parts, "the table of item features has no rows")
    rows = stack(parts)
    rows = rows.take(rows.texts[key].codes >= 0)
    items = tuple(name or "" for name in rows.texts[key].tolist())
    for name, count in Counter(map(normalise, items)).most_common(1):
        require(count == 1, f"item {name!r} is in the table of item features {count} times")
    features = [_standardised(numbers) for numbers in rows.numbers.values()]
    for name, texts in rows.texts.items():
        features += _tags(texts.tolist()) if name != key else []
    require(items and features, "the table of item features has no numbers, and no shared tags")
    require(
        len(features) <= limits.FACTORS,
        f"the items have {len(features):,} features, past the limit of {limits.FACTORS}; "
        "drop some columns from their table",
    )
    return Catalogue(items, np.column_stack(features))


def _typed(table: Table, name: str) -> Column:
    """A column of mostly numbers is read as numbers, so that a stray word in it is reported."""
    for batch in table.batches():
        rows, problems = batch.typed([Column(name)])
        if len(problems) > np.isfinite(rows.numbers[name]).sum():
            return Column(name, "category")
    return Column(name)


def _standardised(numbers: Floats) -> Floats:
    column = np.where(np.isinf(numbers), np.nan, numbers)[:, None]
    return standard(column, Schema((Column("feature"),))).scaled(column)[:, 0]


def _tags(cells: list[str | None]) -> list[Floats]:
    tagged = [{*map(normalise, (cell or "").split("|"))} - {""} for cell in cells]
    counts = Counter(tag for tags in tagged for tag in sorted(tags))
    least = max(2, _LEAST_TAG_SHARE * len(cells))
    return [
        np.array([tag in tags for tags in tagged]) - count / len(cells)
        for tag, count in counts.most_common(limits.FACTORS // 2)
        if count >= least
    ]


def _with_unrated(column: Column, catalogue: Catalogue) -> Column:
    """Make known the items that are described but have no row yet, each with a code of its own."""
    new = [name for name in catalogue.items if normalise(name) not in column.code_of]
    *known, unknown = column.codes
    codes = np.linspace(known[-1], unknown, len(new) + 2)[1:].tolist()
    return replace(
        column,
        categories=(*column.categories, *new),
        counts=(*column.counts, *[0] * len(new)),
        codes=(*known, *codes),
    )

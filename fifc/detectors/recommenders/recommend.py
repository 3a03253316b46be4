"""What a collaborative or content model expects: a pair's value, and a user's top items."""

from typing import Any

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.recommenders.ratings import Ratings, find
from fifc.errors import FifcError, require
from fifc.scoring.program import Program
from fifc.table.rows import Rows
from fifc.table.schema import Column
from fifc.table.source import open_table


def _ratings(program: Program) -> Ratings:
    if not isinstance(program.scorer, Ratings):
        raise FifcError(
            "only a collaborative or content model expects values; "
            "train one with --detector collaborative --user COL --item COL --value COL"
        )
    return program.scorer


def pair_columns(program: Program) -> tuple[Column, Column]:
    """The user's column and the item's."""
    scorer, columns = _ratings(program), program.schema.columns
    return columns[scorer.users.column], columns[scorer.items.column]


def expect(program: Program, rows: Rows) -> Floats:
    scorer, (user, item) = _ratings(program), pair_columns(program)
    users = find(scorer.users.codes, user.encode(rows))
    return scorer.expected(users, find(scorer.items.codes, item.encode(rows)))


def recommend(program: Program, user: Any, top: int) -> list[tuple[str, float]]:
    scorer, (user_column, item_column) = _ratings(program), pair_columns(program)
    require(isinstance(top, int) and top >= 1, "top must be a whole number from 1 up")
    (rows,) = open_table({user_column.name: [user]}).rows([user_column])
    (who,) = find(scorer.users.codes, user_column.encode(rows))
    require(who < len(scorer.users.codes), f"the training rows have no user {str(user)!r}")
    names = dict(zip(item_column.codes, item_column.categories, strict=False))
    items = np.arange(len(scorer.items.codes))
    items = items[~np.isin(scorer.pair(who, items), scorer.pairs)]
    # Many may be held to the top of the range, so they are ranked before that.
    best = items[
        np.argsort(-scorer.unbounded(np.full_like(items, who), items), kind="stable")[:top]
    ]
    expected = scorer.expected(np.full_like(best, who), best).tolist()
    return list(zip(map(names.__getitem__, scorer.items.codes[best]), expected, strict=True))

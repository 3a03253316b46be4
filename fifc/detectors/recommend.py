"""What a collaborative or content model expects: a pair's value, and a user's top items."""

from typing import Any

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.ratings import Ratings, find
from fifc.errors import FifcError, require
from fifc.program import Program
from fifc.table.rows import Rows
from fifc.table.schema import Column
from fifc.table.source import open_table


def _ratings(program: Program) -> Ratings:
    if not isinstance(program.form, Ratings):
        raise FifcError(
            "only a collaborative or content model expects values; "
            "train one with --detector collaborative --user COL --item COL --value COL"
        )
    return program.form


def pair_columns(program: Program) -> tuple[Column, Column]:
    """The user's column and the item's."""
    form, columns = _ratings(program), program.schema.columns
    return columns[form.users.column], columns[form.items.column]


def expect(program: Program, rows: Rows) -> Floats:
    form, (user, item) = _ratings(program), pair_columns(program)
    users = find(form.users.places, user.encode(rows))
    return form.expected(users, find(form.items.places, item.encode(rows)))


def recommend(program: Program, user: Any, top: int) -> list[tuple[str, float]]:
    form, (user_column, item_column) = _ratings(program), pair_columns(program)
    require(isinstance(top, int) and top >= 1, "top must be a whole number from 1 up")
    (rows,) = open_table({user_column.name: [user]}).rows([user_column])
    (who,) = find(form.users.places, user_column.encode(rows))
    require(who < len(form.users.places), f"the training rows have no user {str(user)!r}")
    names = dict(zip(item_column.places, item_column.categories, strict=False))
    items = np.arange(len(form.items.places))
    items = items[~np.isin(form.pair(who, items), form.pairs)]
    # Many may be held to the top of the range, so they are ranked before that.
    best = items[np.argsort(-form.unbounded(np.full_like(items, who), items), kind="stable")[:top]]
    expected = form.expected(np.full_like(best, who), best).tolist()
    return list(zip(map(names.__getitem__, form.items.places[best]), expected, strict=True))

"""What a collaborative or content model expects: a pair's value, and a user's top items."""

from typing import Any

from fifc.arrays import Floats
from fifc.errors import require
from fifc.scoring.program import Program
from fifc.table.column import Column
from fifc.table.rows import Rows
from fifc.table.source import open_table


def pair_columns(program: Program) -> tuple[Column, Column]:
    """The user's column and the item's."""
    user, item = program.scorer.recommender().pair_columns
    return program.schema.columns[user], program.schema.columns[item]


def expect(program: Program, rows: Rows) -> Floats:
    user, item = pair_columns(program)
    return program.scorer.recommender().expect(user.encode(rows), item.encode(rows))


def recommend(program: Program, user: Any, top: int) -> list[tuple[str, float]]:
    user_column, item_column = pair_columns(program)
    require(isinstance(top, int) and top >= 1, "top must be a whole number from 1 up")
    (rows,) = open_table({user_column.name: [user]}).rows([user_column])
    best = program.scorer.recommender().best_items(user_column.encode(rows)[0], top)
    require(best is not None, f"the training rows have no user {str(user)!r}")
    names = dict(zip(item_column.codes, item_column.categories, strict=False))
    return [(names[code], expected) for code, expected in best or ()]

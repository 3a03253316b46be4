from math import inf, nan

import numpy as np
import pytest

from fifc import FifcError
from fifc.model.format import digest, pack, unpack
from fifc.table.column import Column
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import (
    Expression,
    all_of,
    any_of,
    apply,
    choose,
    column,
    lookup,
    step_table,
)
from fifc.table.rows import Rows, Texts
from fifc.table.schema import Schema

x = column("x")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (x, [-inf, 1, 2, inf, nan]),
        (x + 1, [nan, 2, 3, nan, nan]),
        (apply("/", 2, x), [nan, 2, 1, nan, nan]),
        (x < 2, [1, 1, 0, 0, 0]),
        (x >= 2, [0, 0, 1, 1, 0]),
        (~(x < 2), [0, 0, 1, 1, 1]),
        (x.equals(1) | x.is_blank(), [0, 1, 0, 0, 1]),
        ((x > 0) + (x > 1), [0, 1, 2, 2, 0]),
        (choose((x > 0) & (x <= 1), 7, x), [-inf, 7, 2, inf, nan]),
        (x.otherwise(5), [-inf, 1, 2, inf, 5]),
        (apply("max", x, 1.5, nan), [1.5, 1.5, 2, inf, 1.5]),
        (step_table(x, [1, 3], [10, 20, nan]), [10, 20, 20, nan, nan]),
        (lookup(x, {2: 20, 1: 10}), [10, 10, 20, 20, nan]),
        (lookup(x, {1: 10}), [10, 10, 10, 10, nan]),
        (any_of([]), [0] * 5),
        (all_of([]), [1] * 5),
    ],
)
def test_blanks_and_infinities(expression, expected):
    found = evaluate(expression, {"x": np.array([-inf, 1, 2, inf, nan])})
    np.testing.assert_array_equal(found, np.array(expected, float), strict=True)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Expression("sin", (x,)),
        lambda: Expression("+", (x,)),
        lambda: ~x,
        lambda: step_table(x, [2, 1], [0, 0, 0]),
        lambda: step_table(x, [1], [0]),
        lambda: Schema((Column("x"), Column("y", expression=column("z")))),
        lambda: Schema((Column("y", expression=x), Column("x"))),
    ],
)
def test_what_makes_no_sense_is_refused(build):
    with pytest.raises(FifcError):
        build()


def test_computed_columns_are_stored_and_are_no_inputs():
    shop = Column("shop", "category", categories=("a", "b"), counts=(2, 1), codes=(0, 1, 2))
    usual = lookup(column("shop"), {0: 10, 1: 100, 2: 50})
    computed = (
        Column("usual", expression=usual),
        Column("excess", expression=column("twice") / column("usual")),
    )
    schema = Schema((Column("x"), Column("twice", formula="2 * x"), *computed), (shop,))
    loaded = unpack(pack(schema, Schema), Schema)
    assert digest(unpack(pack(loaded, Schema), Schema)) == digest(loaded)
    assert [each.name for each in loaded.inputs] == ["x", "shop"]
    assert [each.name for each in loaded.own_columns] == ["x", "twice"]
    rows = Rows(2, {"x": np.array([5.0, 25.0])}, {"shop": Texts.of(["B", "new"])})
    assert loaded.encode(rows).tolist() == [[5, 10, 100, 0.1], [25, 50, 50, 1]]

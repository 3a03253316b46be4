"""Every operation of an expression, in computed columns and rules, is the same in every target."""

import itertools
import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from compiler.runners import RUNNERS

from fifc.compiler import decision
from fifc.compiler.export import export
from fifc.forest.baked import Forest
from fifc.forest.trees import Trees, join
from fifc.scoring.guards import Guards
from fifc.scoring.program import Origin, Program
from fifc.table.column import Column
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import any_of, apply, choose, column, lookup, step_table
from fifc.table.rows import Rows, Texts
from fifc.table.schema import Schema

a, b, shop, score = map(column, ("a", "b", "shop", "score"))
LONG = np.arange(-1_500, 1_500) / 400
COMPUTED = [
    a < b,
    (a >= b) | ~(b <= 1) & ~(a.equals(0) | b.is_blank()),
    any_of(a.equals(each / 10) for each in range(40)),
    choose(a * b > -1, a, -b),
    (a > 0) - (b > 0) * 0.1 * 3,
    (a / b).otherwise(b),
    apply("min", a, b * -1),
    apply("max", a, b, math.nan, -2, a - b),
    apply("min", a, 1e300) - apply("+", 0.1, 0.2),
    step_table(a - b, [-1, 0, 1.3], [math.nan, -math.inf, 2, 0.5]),
    step_table(a, LONG, np.sin(np.arange(len(LONG) + 1))),
    (a - lookup(shop, {0: 1, 0.5: -2, 2: 0})) / lookup(shop, {0: 1, 0.5: -2, 2: 0}),
    column("c11") + column("c0"),
]
OVERRIDES = [
    decision.Rule(shop.equals(0.5) & (b > 1), apply("min", score, 0.25), "never", "shop"),
    decision.Rule(a.equals(-1), score + 0.5, "always", "a"),
]
ODD = [0.0, -0.0, 1.3, -1.0, -2.7, 5e-324, 1e200, -1e308, math.inf, -math.inf, None]
PAIRS = [*itertools.product(ODD, ODD), *np.random.default_rng(1).normal(size=(99, 2)).tolist()]
RECORDS = [
    {"a": a, "b": b, "shop": shop}
    for (a, b), shop in zip(PAIRS, itertools.cycle(["x", "Y", "new", None]))
]
ROWS = Rows(
    len(RECORDS),
    {name: np.array([each[name] for each in RECORDS], float) for name in "ab"},
    {"shop": Texts.of(each["shop"] for each in RECORDS)},
)


def stump(slot, threshold, blank_below):
    nodes = [slot, -1, -1], [threshold, 0.0, 0.0], [blank_below, False, False], [1, -1, -1], [1] * 3
    return Trees(np.array([0]), *map(np.array, nodes))


@cache
def program():
    """Its trees cut each column at its own values, so a wrong value changes the score."""
    operand = Column("shop", "category", categories=("x", "y"), counts=(2, 1), codes=(0, 0.5, 2))
    computed = (Column(f"c{index}", expression=each) for index, each in enumerate(COMPUTED))
    schema = Schema((Column("a"), *computed), (Column("b"), operand))
    stumps = []
    for slot, values in enumerate(schema.encode(ROWS).T):
        distinct = np.unique(values[~np.isnan(values)])
        stumps += [stump(slot, cut, False) for cut in distinct[:: len(distinct) // 8 + 1]]
        stumps.append(stump(slot, -math.inf, True))
    trees = join(stumps)
    path = np.random.default_rng(0).integers(1, 20_000, len(trees.rows))
    guards = Guards.none(len(schema.columns))
    guards.high[-2] = 1.5
    return Program(schema, guards, Forest(trees, path, len(trees), 256, 0 * path, 0 * path), 0.51)


class Exportable:
    _state = SimpleNamespace()

    def export(self, target, folder, **options):
        export(program(), Origin("1", "forest", "", "", 0, 0, ""), target, folder, **options)


MODEL = Exportable()


@pytest.fixture
def overridden(monkeypatch):
    """The library's scores with the overrides applied by hand."""
    plain, MODEL._state.program = Program.score_rows, program()

    def score_rows(self, rows):
        values, found = self.schema.values(rows), plain(self, rows)
        for rule in OVERRIDES:
            changed = evaluate(rule.value, {"score": found})
            found = np.where(evaluate(rule.when, values), changed, found)
        return found

    monkeypatch.setattr(decision, "overrides", lambda _: OVERRIDES)
    monkeypatch.setattr(Program, "score_rows", score_rows)


@pytest.mark.parametrize("runner", RUNNERS)
def test_computed_columns_guards_and_overrides(runner, overridden):
    expected = program().score_rows(ROWS)
    scores, alerts = zip(*RUNNERS[runner](MODEL)(RECORDS), strict=True)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-12)
    assert list(alerts) == (expected > program().threshold).tolist()
    assert len(set(scores)) > 100

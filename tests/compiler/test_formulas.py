"""Every kind of formula gives the library's answer in every target."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from compiler.runners import RUNNERS

import fifc

FORMULAS = [
    "a * b + a",
    "a - -b - (a - b) / (2 * b)",
    "1 / (1 / a)",
    "-a ^ b",
    "(a / b) ^ 0",
    "log(a ^ 0.5)",
    "log(a) * sqrt(abs(b))",
    "exp(-1 / a) + sqrt(b)",
    "hour(t + 9 * 3600) + weekday(t) / 7",
]
ODD = [0.0, -0.0, 1.3, -1.0, -2.7, 5e-324, 1e200, -1e308, math.inf, -math.inf, None]
TIMES = [0.0, -0.5, 3599.999, -1e10, 1.7e9, 253402300799.5, 253402300800.0, 1e300, None]


@cache
def model():
    """Training has blanks in each column, so that the trees tell them from any number."""
    chance = np.random.default_rng(0)
    data = {name: chance.normal(size=300) for name in "ab"} | {"t": chance.random(300) * 1e9}
    data["a"][:20] = data["t"][10:30] = np.nan
    derive = [f"f{index} = {formula}" for index, formula in enumerate(FORMULAS)]
    return fifc.train(data, derive=derive, ignore=["a", "b", "t"], trees=12)


@pytest.mark.parametrize("runner", RUNNERS)
def test_odd_operands(runner):
    pairs = [*itertools.product(ODD, ODD), *np.random.default_rng(1).normal(size=(99, 2)).tolist()]
    records = [{"a": a, "b": b, "t": t} for (a, b), t in zip(pairs, itertools.cycle(TIMES))]
    scores, _ = zip(*RUNNERS[runner](model())(records), strict=True)
    np.testing.assert_allclose(scores, model().score(records), rtol=0, atol=1e-12)
    assert len(set(scores)) > 100


def test_a_formula_that_would_swell_in_sql_is_refused(tmp_path):
    deep = fifc.train({"a": [1.0, 2.0, 4.0]}, derive=["x = " + "log(" * 18 + "a" + ")" * 18])
    with pytest.raises(fifc.FifcError, match="limit"):
        deep.export("sql", tmp_path)

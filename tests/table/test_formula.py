import contextlib
import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fifc
from fifc import FifcError
from fifc.table.expressions.formula import evaluate, operands, parse, respell, split_definition


def value(formula, **cells):
    return evaluate(formula, {name: np.array([cell], float) for name, cell in cells.items()})[0]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a + b * 2", 14),
        ("(a + b) * 2", 22),
        ("a - b - 1", 4),
        ("a / 4 / 2", 1),
        ("-b ^ 2", -9),
        ("2 ** b ^ 2", 512),
        ("a ^ -1", 0.125),
        ("a - -b", 11),
        ("SQRT(a + 1) * abs(-b)", 9),
        ("log(a) + exp(0)", math.log(8) + 1),
        ("1e3 * a + .5", 8000.5),
    ],
)
def test_arithmetic(formula, expected):
    assert value(formula, a=8, b=3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "x"),
    [
        ("1 / x", 0),
        ("1 / (1 / x)", 0),
        ("log(x)", 0),
        ("log(x)", -1),
        ("sqrt(x)", -1),
        ("x ^ 0.5", -1),
        ("x * x", 1e200),
        ("1 / exp(x)", 1e3),
        ("1 / x", math.inf),
        ("x ^ 0", math.nan),
        ("1 ^ x", math.nan),
        ("hour(x)", 1e300),
    ],
)
def test_anything_not_finite_on_the_way_is_a_blank(formula, x):
    assert math.isnan(value(formula, x=x))


@given(st.datetimes(timezones=st.just(UTC)))
def test_hour_and_weekday_follow_the_calendar(time):
    seconds = time.replace(microsecond=0).timestamp() + 0.5
    assert value("hour(t)", t=seconds) == time.hour
    assert value("weekday(t)", t=seconds) == time.weekday()


def test_names():
    formula = '''"bytes out" / `it's` + 2xx * id.port - 送信量 + hour(t + shift * 3600) + "a""b"'''
    names = ["bytes out", "it's", "2xx", "id.port", "送信量", "t", "shift", 'a"b']
    assert operands(formula) == dict.fromkeys(names, "number") | {"t": "time"}
    assert respell("log(LOG) + 2 * b", {"LOG": "Log ", "b": "b"}.get) == 'log("Log ") + 2 * b'
    assert split_definition(" my load=a / b ") == ("my load", "a / b")
    assert split_definition('"a=b" = a') == ("a=b", "a")


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("a / b", "NAME = FORMULA"),
        (" = a", "NAME = FORMULA"),
        ("x = ", "expected a column, a number or a function at the end"),
        ("x = (a + b", "expected '\\)' at the end"),
        ("x = bytes out / 2", "goes in quotes"),
        ('x = "a', "not closed"),
        ("x = 1 + 2", "uses no column"),
        ("x = a * 1e999", "too large"),
        ("x = __import__('os')", "not one of the functions abs, exp, log"),
        ("x = " + "(" * 50 + "a" + ")" * 50, "nested deeper than the limit"),
        ("x = " + "-" * 50 + "a", "nested deeper than the limit"),
        ("x = a" + "+a" * 1_000, "more parts than the limit"),
        ("x = " + "a" * 1_000_000, "longer than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(definition, message):
    with pytest.raises(FifcError, match=message):
        split_definition(definition)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"a1.e+-*/^() \"'`٣", "log", "hour"]), max_size=9).map("".join))
def test_any_text_is_evaluated_or_refused(text):
    with contextlib.suppress(FifcError):
        cells = dict.fromkeys(parse(text).columns(), np.array([0.0, 2.0, np.nan]))
        assert np.isnan(evaluate(text, cells)[2])


def test_a_derived_hour_finds_the_one_login_at_night():
    chance = np.random.default_rng(0)
    times = [
        datetime(2024, 1, chance.integers(1, 29), chance.integers(9, 17)).isoformat()
        for _ in range(300)
    ]
    times[7] = "2024-01-10T03:00:00"
    data = {"When": times, "size": chance.integers(5, 8, 300)}
    model = fifc.train(data, derive=["hour = hour(when)"])
    assert model.score(data).argmax() == 7
    assert model.explain(data)[7]["reasons"][0]["value"] == 3


def test_the_hour_of_a_plain_number_is_refused_unless_it_is_said_to_be_a_number():
    table = {"rpm": np.random.default_rng(0).normal(1_500, 90, 50)}
    with pytest.raises(fifc.FifcError, match="'rpm' holds plain numbers"):
        fifc.train(table, derive="h = hour(rpm)")
    model = fifc.train(table, derive="h = hour(rpm)", number="rpm", trees=2)
    assert [each.name for each in model._state.program.schema.own_columns] == ["rpm", "h"]

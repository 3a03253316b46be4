"""Rows that anyone would call anomalies, or plainly normal, under the default settings."""

import numpy as np
import pytest

import fifc
from fifc.scoring.phrases import describe
from fifc.table.source import open_table

CASES = {}
HOUR = np.timedelta64(1, "h")
MONDAY = np.datetime64("2024-04-01T00", "s")


def case(make):
    """`make(rng)` gives a table, and for each odd row the cells that differ from its first row."""
    CASES[make.__name__] = make
    return make


def noise(rng, rows, columns=3):
    return {f"n{k}": rng.normal(50, 5, rows).round(2) for k in range(columns)}


def first(table, **cells):
    """The table, with these cells in its first row."""
    for name, value in cells.items():
        table[name][0] = value
    return table


@case
def heavy_tail(rng):
    return noise(rng, 4_000) | {"bytes": 100 * rng.pareto(1.5, 4_000)}, [{"bytes": 1e8}]


@case
def tiny_negative_unit(rng):
    return noise(rng, 600) | {"amps": rng.normal(-3e-12, 2e-13, 600)}, [{"amps": 3e-12}]


@case
def huge_unit(rng):
    return noise(rng, 600) | {"mass": rng.normal(2e300, 1e299, 600)}, [{"mass": -1e308}]


@case
def far_from_zero(rng):
    return noise(rng, 600) | {"hz": 9e9 + rng.normal(0, 1, 600)}, [{"hz": 9e9 + 40}]


@case
def mostly_zero(rng):
    refunds = np.where(rng.random(3_000) < 0.04, rng.lognormal(3, 0.5, 3_000), 0)
    return noise(rng, 3_000) | {"refund": refunds}, [{"refund": 20_000}]


@case
def constant_voltage(rng):
    return noise(rng, 2_000) | {"volts": np.full(2_000, 230.0)}, [{"volts": 0}, {"volts": 9_999}]


@case
def negative_duration(rng):
    return noise(rng, 3_000) | {"ms": rng.lognormal(5, 0.8, 3_000)}, [{"ms": -20}, {"ms": 0}]


@case
def thirty_rows_of_300_columns(rng):
    return noise(rng, 30, 300), [{"n123": 900}]


@case
def many_blanks(rng):
    table = noise(rng, 800, 6)
    for cells in table.values():
        cells[1:][rng.random(799) < 0.4] = np.nan
    return table, [{"n2": 150}, {"n2": -40, "n3": np.nan}]


@case
def rare_category(rng):
    kinds = rng.choice(["credit", "debit", "gift card"], 700, p=[0.6, 0.3, 0.1])
    return noise(rng, 700) | {"paid": kinds}, [{"paid": "barter"}]


@case
def status_codes(rng):
    codes = rng.choice([200.0, 301, 304, 404], 2_500, p=[0.8, 0.05, 0.1, 0.05])
    return noise(rng, 2_500) | {"status": codes}, [{"status": 206}, {"status": 418}]


@case
def gap_between_modes(rng):
    rpm = rng.choice([800, 3_000], 1_500) + rng.normal(0, 40, 1_500)
    return noise(rng, 1_500) | {"rpm": rpm}, [{"rpm": 1_900}]


@case
def unit_conversion(rng):
    celsius = rng.uniform(-10, 35, 500).round(1)
    table = noise(rng, 500) | {"c": celsius, "f": (celsius * 1.8 + 32).round(1)}
    return first(table, c=10, f=50), [{"f": 53}]


@case
def line_among_300_columns(rng):
    table = noise(rng, 1_000, 300)
    table["n290"] = 3 * table["n4"] + rng.normal(0, 0.5, 1_000)
    return first(table, n4=48, n290=144), [{"n290": 160}]


@case
def sum_of_parts(rng):
    table = {name: rng.lognormal(4, 0.6, 900).round(2) for name in ("goods", "fees", "tips")}
    table = first(table, goods=50, fees=60, tips=40)
    return table | {"due": sum(table.values())}, [{"due": 180}]


@case
def quantity_times_price(rng):
    table = {"quantity": rng.integers(1, 20, 2_000), "price": rng.lognormal(3, 1, 2_000).round(2)}
    table = first(table, quantity=4, price=20)
    return table | {"total": table["quantity"] * table["price"]}, [{"total": 120}, {"total": 8}]


@case
def ratio(rng):
    km = rng.lognormal(4, 1.2, 1_500)
    table = noise(rng, 1_500) | {"km": km, "litres": km * rng.normal(0.07, 0.004, 1_500)}
    return first(table, km=30, litres=2.1), [{"litres": 8}, {"litres": 0.4}]


@case
def price_by_product(rng):
    product, units = rng.integers(6, size=3_000), rng.integers(1, 60, 3_000)
    cost = units * np.array([2, 5, 11, 30, 70, 200])[product] * rng.normal(1, 0.03, 3_000)
    table = {"product": np.array([*"abcdef"])[product], "units": units, "cost": cost}
    return first(table, product="b", units=20, cost=100), [{"cost": 220}, {"product": "e"}]


@case
def curve(rng):
    outside = rng.uniform(-10, 40, 2_000)
    table = {"outside": outside, "kwh": (outside - 15) ** 2 + 100 + rng.normal(0, 8, 2_000)}
    return first(table, outside=15, kwh=100), [{"kwh": 500}]


@case
def salary_by_grade(rng):
    grade = rng.integers(3, size=240)
    pay = np.array([30e3, 60e3, 150e3])[grade] * rng.normal(1, 0.05, 240)
    table = noise(rng, 240) | {"grade": np.array(["junior", "senior", "lead"])[grade], "pay": pay}
    return first(table, grade="junior", pay=30e3), [{"pay": 150e3}]


@case
def level_of_200_shops(rng):
    shop = np.r_[7, rng.integers(200, size=11_999)]
    sales = np.geomspace(10, 1e4, 200)[shop] * rng.lognormal(0, 0.15, 12_000)
    return {"shop": np.char.add("s", shop.astype(str)), "sales": sales}, [{"sales": 150}]


@case
def busy_on_a_sunday(rng):
    day = np.arange(6, 306)
    visits = np.where(day % 7 < 5, 900, 120) * rng.normal(1, 0.05, 300)
    return {"day": MONDAY + 24 * day * HOUR, "visits": visits.round()}, [{"visits": 900}]


@case
def hour_and_weekday(rng):
    hour = np.arange(24 * 70)
    load = (600 - 400 * np.cos(hour * np.pi / 12)) * np.where(hour // 24 % 7 < 5, 1, 0.4)
    table = {"at": MONDAY + hour * HOUR, "load": load * rng.normal(1, 0.03, len(hour))}
    return table, [{"load": 700}, {"at": MONDAY + (24 * 5 + 12) * HOUR, "load": 1_000}]


@case
def user_abroad(rng):
    user = np.r_[0, rng.integers(40, size=4_999)]
    countries = np.array(["fr", "de", "jp", "br", "ke"])[user % 5]
    table = {"login": np.char.add("u", user.astype(str)), "country": countries}
    return noise(rng, 5_000) | table, [{"country": "jp"}]


@case
def flags_that_exclude_each_other(rng):
    state = np.r_[0, rng.integers(2, size=999)]
    return noise(rng, 1_000) | {"open": state, "locked": 1 - state}, [{"open": 1}]


@case
def fourth_corner(rng):
    points = np.array([[0, 0], [0, 30], [30, 0]])[np.arange(1_500) % 3] + rng.normal(
        size=(1_500, 2)
    )
    return {"x": points[:, 0], "y": points[:, 1]}, [{"x": 30, "y": 30}]


@case
def middle_of_a_ring(rng):
    angle, radius = rng.uniform(0, 2 * np.pi, 2_000), rng.normal(10, 0.3, 2_000)
    table = noise(rng, 2_000) | {"x": radius * np.cos(angle), "y": radius * np.sin(angle)}
    return table, [{"x": 0, "y": 0}]


@case
def no_flow_through_an_open_valve(rng):
    valve = rng.choice(["open", "shut"], 2_000, p=[0.6, 0.4])
    valve[0] = "open"
    flow = np.where(valve == "open", rng.normal(50, 8, 2_000), 0)
    return noise(rng, 2_000, 8) | {"valve": valve, "flow": flow}, [{"flow": 0}]


@case
def blank_where_its_context_always_has_a_value(rng):
    pay = np.array(["card", "cash"])[np.arange(1_000) % 2]
    fee = np.where(pay == "card", rng.normal(2, 0.3, 1_000), np.nan)
    return noise(rng, 1_000) | {"pay": pay, "fee": fee}, [{"fee": np.nan}, {"pay": "cash"}]


@case
def least_above_greatest(rng):
    low, high = np.sort(rng.uniform(0, 100, (2, 10_000)), axis=0)
    return noise(rng, 10_000) | {"low": low, "high": high}, [{"low": 90, "high": 10}]


@case
def many_categories_of_a_few_rows_each(rng):
    shop = np.arange(280) % 40
    amount = 2 * 1.15**shop * rng.lognormal(0, 0.1, 280)
    return {"shop": np.char.add("s", shop.astype(str)), "amount": amount}, [{"amount": 300}]


@case
def a_total_for_no_items(rng):
    count, price = rng.integers(1, 20, 2_000), rng.lognormal(2, 0.6, 2_000).round(2)
    return {"count": count, "price": price, "total": count * price}, [{"count": 0}]


def odd_rows(table, changes):
    return {
        name: np.array([change.get(name, cells[0]) for change in changes])
        for name, cells in table.items()
    }


def trips_a_guard(model, rows):
    return [any(reason["guard"] for reason in each["reasons"]) for each in model.explain(rows)]


@pytest.mark.parametrize("name", CASES)
def test_an_obvious_row_is_an_alert_in_new_data_and_in_training(name, seed=0):
    table, changes = CASES[name](np.random.default_rng(seed))
    odd = odd_rows(table, changes)
    with_odd = {name: np.concatenate([table[name], odd[name]]) for name in table}
    for training in (table, with_odd):
        model = fifc.train(training, trees=20)
        assert model.is_anomaly(odd).all()
        assert all(trips_a_guard(model, odd))
        for change, explanation in zip(changes, model.explain(odd), strict=True):
            assert any(name in describe(explanation["reasons"]) for name in change)
    fresh, _ = CASES[name](np.random.default_rng(seed + 100))
    program = model._state.program
    rows = next(iter(open_table(fresh).rows(program.schema.inputs)))
    excess = program.guards.excess(program.schema, program.schema.encode(rows))
    assert (excess > 0).sum() <= max(1, 0.002 * len(excess))


def test_two_like_broken_rows_in_a_small_file_do_not_hide_their_pair():
    country = np.append(np.arange(300) % 5, [0, 0])
    currency = np.append(country[:300], [3, 3])
    table = noise(np.random.default_rng(0), 302, 8)
    table |= {"country": [f"c{k}" for k in country], "currency": [f"m{k}" for k in currency]}
    assert np.flatnonzero(trips_a_guard(fifc.train(table, trees=20), table)).tolist() == [300, 301]

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fifc
from fifc.scoring.conditions import cover, describe
from fifc.table.condition import matching
from fifc.table.rows import stack
from fifc.table.source import open_table


def encoded(columns, **options):
    model = fifc.train(columns, trees=1, keep=list(columns), **options)
    schema, table = model._state.program.schema, open_table(columns)
    return schema, schema.encode(stack(list(table.rows(schema.inputs)))), table


def traffic(rows=3_000):
    rng = np.random.default_rng(0)
    return {
        "requests": rng.geometric(0.2, rows).astype(float),
        "error_share": rng.choice([0, 0.25, 0.5, 1], rows, p=[0.7, 0.1, 0.1, 0.1]),
        "amount": rng.lognormal(3, 1, rows),
        "shop type": rng.choice(["food", "fuel", "in", 'say "hi"', "toys", "a b"], rows).tolist(),
    }


def test_the_condition_that_made_a_set_is_found_again():
    columns = traffic()
    schema, matrix, _ = encoded(columns)
    chosen = (columns["error_share"] == 1) & (columns["requests"] <= 2)
    found = describe(schema, matrix[chosen], matrix[~chosen])
    assert found.text == "error_share = 1 and requests <= 2"
    assert found.covered.all()
    assert found.precision == 1


def test_a_mixed_set_takes_a_condition_for_each_kind():
    columns = traffic()
    schema, matrix, _ = encoded(columns)
    quoted = (np.array(columns["shop type"]) == 'say "hi"') & (columns["error_share"] == 1)
    chosen = quoted | (columns["amount"] >= 100)
    found = cover(schema, matrix[chosen], matrix[~chosen])
    assert [set(each.text.split(" and ")) for each in found] == [
        {"amount >= 100"},
        {"error_share = 1", '"shop type" = "say ""hi"""'},
    ]
    assert (sum(each.covered for each in found) == 1).all()


@pytest.mark.parametrize("extreme", [5_000_000.0, 4_812_345.67, 1_000.0, -3.0])
def test_a_lone_extreme_is_not_given_away(extreme):
    columns = traffic()
    columns["amount"][0] = extreme
    schema, matrix, _ = encoded(columns)
    found = describe(schema, matrix[:1], matrix[1:])
    (clause,) = found.clauses
    assert found.precision == 1
    assert clause.values[0] != extreme
    assert clause.values[0] == float(f"{clause.values[0]:.2g}")


def test_rows_that_nothing_tells_apart_get_no_condition():
    schema, matrix, _ = encoded({"x": [1.0, 2.0] * 20})
    assert describe(schema, matrix[:20], matrix[20:]).text == ""
    assert describe(schema, matrix[:20], matrix[20:]).holds(matrix).all()
    assert cover(schema, matrix[:20], matrix[20:]) == cover(schema, matrix[:0], matrix) == []


NUMBERS = [0.0, 1.0, -2.5, 0.1, 1234.5678, 1e-7, 1e22, -1e308, 5e-324, np.inf, -np.inf, np.nan]
WORDS = ["a", "not", "b c", "it's", '"', "(x)", "1.5", "é", None]
ROWS = st.tuples(st.sampled_from(NUMBERS), st.sampled_from(WORDS), st.integers(0, 9), st.booleans())


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(st.lists(ROWS, min_size=2, max_size=40))
def test_the_text_selects_the_rows_that_the_condition_counts(rows):
    numbers, words, hours, chosen = zip(
        (7.0, "a", 0, True), (8.0, "z", 1, False), *rows, strict=True
    )
    times = [f"2024-05-01 0{hour}:30:00" for hour in hours]
    columns = {"is": list(numbers), "a `word`": list(words), "when": times}
    schema, matrix, table = encoded(columns, category=["a `word`"])
    chosen = np.array(chosen)
    whole = describe(schema, matrix[chosen], matrix[~chosen])
    assert whole.covered.all()
    for found in filter(
        lambda c: c.clauses, [whole, *cover(schema, matrix[chosen], matrix[~chosen])]
    ):
        met = found.holds(matrix)
        assert matching(table, found.text, schema).tolist() == np.flatnonzero(met).tolist()
        assert met[chosen][found.covered].all()
        assert met[~chosen].sum() == found.others

"""One answer everywhere: every target and vector path against the library, after feedback."""

import math
import random
from unicodedata import normalize

import numpy as np
import pytest
from compiler.models import MODELS
from compiler.runners import RUNNERS
from hypothesis import given, settings
from hypothesis import strategies as st

from fifc.table.rows import Rows, Texts

pytestmark = [pytest.mark.parametrize("runner", RUNNERS), pytest.mark.parametrize("kind", MODELS)]


def edges(program, column):
    """The values at which a column's answer can change, and those next to them."""
    if column.kind == "category":
        respelled = [f" {category.upper()}\t" for category in column.categories]
        respelled += [f"\ufeff\xa0{normalize('NFD', each)} \u3000" for each in column.categories]
        return [*column.categories, *respelled, *column.code_of, "never seen", "", None]
    cuts = [0.0, *column.blank_numbers]
    if column in program.schema.columns:
        index, trees = program.schema.columns.index(column), program.scorer.trees
        cuts += [program.guards.low[index], program.guards.high[index]]
        exempt = (part for each in program.guards.exemptions for part in each.when.walk())
        cuts += [part.number for part in exempt if part.operation == "number"]
        cuts += np.unique(trees.threshold[trees.column == index]).tolist()
    with np.errstate(over="ignore"):
        near = [np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf), np.float32(cuts)]
    return [*np.concatenate(near).tolist(), -0.0, math.inf, -math.inf, math.nan, None]


def usual_records(model, count):
    sample = model._state.training.sample.take(slice(count))
    names = [column.name for column in model._state.program.schema.inputs]
    cells = zip(*map(sample.values, names), strict=True)
    return [dict(zip(names, row, strict=True)) for row in cells]


def assert_same_answers(model, run, records):
    program, rows = model._state.program, Rows(len(records))
    for column in program.schema.inputs:
        cells = [record[column.name] for record in records]
        if column.kind == "category":
            rows.texts[column.name] = Texts.of(cells)
        else:
            rows.numbers[column.name] = np.array(cells, dtype=float)
    expected = program.scores(program.schema.encode(rows))
    scores, alerts = zip(*run(records), strict=True)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-12)
    assert list(alerts) == (expected > program.threshold).tolist()


def test_every_edge_of_every_column(kind, runner):
    model, chance = MODELS[kind](), random.Random(0)
    usual = usual_records(model, 400)
    records = [
        chance.choice(usual) | {column.name: value}
        for column in model._state.program.schema.inputs
        for value in edges(model._state.program, column)
    ]
    assert_same_answers(model, RUNNERS[runner](model), usual + records)


def test_any_rows(kind, runner):
    model = MODELS[kind]()
    run, program = RUNNERS[runner](model), model._state.program
    text = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)
    changes = [
        st.tuples(
            st.just(column.name),
            st.sampled_from(edges(program, column))
            | (text if column.kind == "category" else st.floats()),
        )
        for column in program.schema.inputs
    ]
    record = st.builds(
        lambda usual, changed: usual | dict(changed),
        st.sampled_from(usual_records(model, 100)),
        st.lists(st.one_of(changes), max_size=6),
    )

    @settings(max_examples=4 if runner == "sql-spark" else 15)  # Spark plans each one anew
    @given(st.lists(record, min_size=1, max_size=40))
    def check(records):
        assert_same_answers(model, run, records)

    check()

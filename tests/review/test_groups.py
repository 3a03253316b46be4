import numpy as np
import pandas as pd
import pytest

import fifc
from fifc.model.shared import SharedModel
from fifc.review.loop import Review
from fifc.table.condition import matching
from fifc.table.source import open_table

PROBES = list(range(12))


@pytest.fixture
def review(tmp_path):
    """Twelve probes, and then rows that differ from them in one cell each."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "size": rng.lognormal(9, 2, 600),
            "wait": rng.normal(50, 10, 600),
            "errors": 0.0,
            "method": rng.choice(["GET", "POST"], 600),
        }
    )
    data[:16] = [[300 + row, 20 + row / 20, 1.0, "GET"] for row in range(16)]
    data.loc[12, "size"], data.loc[13, "wait"] = 8_000, -40
    data.loc[14, "method"], data.loc[15, "wait"] = "POST", None
    fifc.train(data, trees=20).save(tmp_path / "model.fifc")
    return Review(SharedModel(tmp_path / "model.fifc"), open_table(data))


def test_a_group_holds_only_rows_that_are_alike_in_every_column(review):
    question = review.question(3)
    assert question.group[0] == 3
    assert sorted(question.group) == PROBES
    assert matching(review.table, question.condition).tolist() == PROBES


def test_a_group_is_labelled_and_taken_back_as_one(review):
    before = review.shared.path.read_bytes()
    assert review.answer(review.question(3), True, whole_group=True).labelled == review.found == 12
    assert set(PROBES) <= set(review.alerts)
    assert review.undo()
    assert review.shared.path.read_bytes() == before


def test_rows_with_other_context_than_most_are_another_group(tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    data[:9] = 9 + data[:9] / 100
    data["agent"] = ["crawler", "browser", *[None] * 7, *["browser"] * 291]
    fifc.train(data, ignore="agent", trees=20).save(tmp_path / "model.fifc")
    review = Review(SharedModel(tmp_path / "model.fifc"), open_table(data))
    question = next(each for each in review.queue(9) if each.position < 9)
    assert sorted(question.group) == matching(review.table, question.condition).tolist()
    assert question.condition.endswith(" and agent is blank")
    assert len(question.group) == 7


def test_no_row_is_passed_over_without_a_question(review):
    review.answer(review.question(3), False)
    asked = np.concatenate([question.group for question in review.queue(600)])
    assert sorted(asked) == [position for position in range(600) if position != 3]

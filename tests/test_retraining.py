import numpy as np
import pandas as pd
import pytest

import fifc


def draw(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    return frame.assign(colour=rng.choice(["red", "blue"], 400))


@pytest.fixture
def taught():
    model = fifc.train(draw(0), trees=20, seed=3, ignore="c", alerts="5%")
    model.teach(draw(0)[:4], [1, 0, 0, 0])
    return model


def test_options_labels_and_evaluator_carry_over_in_any_column_order(taught):
    model = taught.retrain(draw(1)[["colour", "c", "b", "a"]])
    assert model.features == taught.features == ["a", "b", "colour"]
    assert model.training.options == taught.training.options
    assert model.state.rule.level == 0.05
    assert list(model.labels) == list(taught.labels)
    assert model.is_anomaly(draw(0)[:4]).tolist() == [True, False, False, False]
    assert model.training.inherited.keys() == taught.state.memory.keys() != set()


def test_no_tune_reuses_the_evaluator_as_it_is(taught):
    model = taught.retrain(draw(1), tune=False)
    np.testing.assert_equal(model.state.memory, taught.state.memory)


def test_a_context_column_of_the_labels_can_become_a_feature(taught):
    model = taught.retrain(draw(1), keep="c")
    assert [row["c"] for row, _ in model.labels] == draw(0)["c"][:4].tolist()


def test_columns_that_no_longer_fit_the_labels_are_refused_with_a_way_out(taught):
    for changed, column in ((draw(1).drop(columns="b"), "b"), (draw(1).assign(new=2.5), "new")):
        with pytest.raises(fifc.FifcError, match=f"no longer fit.*{column}.*--ignore.*--fresh"):
            taught.retrain(changed)
        assert len(taught.retrain(changed, ignore=column).labels) == 4


def test_new_data_need_not_have_the_old_label_column():
    model = fifc.train(draw(0).assign(verdict=[1, 0] + [None] * 398), "verdict", trees=20)
    assert len(model.retrain(draw(1)).labels) == 2

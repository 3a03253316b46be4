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
    assert model._state.training.options == taught._state.training.options
    assert model._state.rule.level == 0.05
    assert list(model.labels) == list(taught.labels)
    assert model.is_anomaly(draw(0)[:4]).tolist() == [True, False, False, False]
    assert model._state.training.inherited.keys() == taught._state.evaluator_weights.keys() != set()


def test_no_tune_reuses_the_evaluator_as_it_is(taught):
    model = taught.retrain(draw(1), tune=False)
    np.testing.assert_equal(model._state.evaluator_weights, taught._state.evaluator_weights)


def test_a_context_column_of_the_labels_can_become_a_feature(taught):
    data = draw(0).assign(id=range(400))
    model = fifc.train(data, [1, 0] + [None] * 398, trees=10).retrain(data, keep="id")
    assert [row["id"] for row, _ in model.labels] == [0.0, 1.0]
    # Labels hold no cell of an ignored column, so those come from the data.
    model = taught.retrain(draw(0), keep="c")
    assert [row["c"] for row, _ in model.labels] == draw(0)["c"][:4].tolist()


def test_a_feature_that_is_gone_is_refused_with_a_way_out(taught):
    changed = draw(1).drop(columns="b")
    with pytest.raises(fifc.FifcError, match=r"no longer fit.*'b'.*--ignore.*--fresh"):
        taught.retrain(changed)
    assert len(taught.retrain(changed, ignore="b").labels) == 4


def test_new_data_need_not_have_the_old_label_column():
    model = fifc.train(draw(0).assign(verdict=[1, 0] + [None] * 398), "verdict", trees=20)
    assert len(model.retrain(draw(1)).labels) == 2


def verdicts(model):
    return [verdict for _, verdict in model.labels]


def test_a_label_column_overrules_later_labels_only_when_it_is_named_again():
    data = draw(0).assign(state=[1, 0] + [None] * 398)
    model = fifc.train(data, "state", trees=10)
    model.teach(data[:1], [0])
    data.loc[2, "state"] = 1
    kept, overruled = model.retrain(data), model.retrain(data, "state")
    assert verdicts(kept) == ["normal", "normal", "anomaly"]
    assert verdicts(overruled) == ["normal", "anomaly", "anomaly"]
    assert all("disagrees with 1 earlier label" in each.notes[-1] for each in (kept, overruled))


def test_the_anomaly_value_belongs_to_its_label_column():
    marks = [1, 0] + [None] * 398
    model = fifc.train(draw(0).assign(state=marks), "state", anomaly=0, trees=10)
    for other in (
        model.retrain(draw(1).assign(fault=marks), "fault"),
        model.retrain(draw(1).assign(state=1), marks),
    ):
        assert verdicts(other) == ["normal", "anomaly", "anomaly", "normal"]
    later = model.retrain(draw(1)).retrain(draw(2).assign(state=marks), "state")
    assert verdicts(later) == ["normal", "anomaly"] * 2


@pytest.mark.parametrize("change", [{"category": "size"}, {"ignore": "size"}])
def test_a_label_still_means_its_row_when_a_column_changes_its_role(change):
    data = draw(0).assign(size=["1.50", "2.00"] * 200)
    model = fifc.train(data, trees=10)
    model.teach(data[:1], [1])
    model = model.retrain(data, **change)
    model.teach(data[:1], [0])
    assert verdicts(model) == ["normal"]


def test_an_array_binds_by_position(taught):
    assert taught.retrain(draw(1)[taught.features].to_numpy()).features == taught.features


def test_a_fixed_cut_off_does_not_pass_to_another_detector(taught):
    taught.set_rule(fifc.Rule("value", 0.6))
    assert taught.retrain(draw(1)).threshold == 0.6
    with pytest.raises(fifc.FifcError, match=r"forest detector.*--alerts"):
        taught.retrain(draw(1), detector="gaussian")
    assert taught.retrain(draw(1), detector="gaussian", alerts="1%").threshold > 1


def test_another_detector_s_option_is_refused_and_is_not_carried_over():
    rng = np.random.default_rng(0)
    table = {"body": rng.choice(["free prize", "see you"], 200), "size": rng.normal(size=200)}
    with pytest.raises(fifc.FifcError, match="--text is for --detector bayes"):
        fifc.train(table, text="body")
    model = fifc.train(table, table["body"] == "free prize", detector="bayes", text="body")
    forest = model.retrain(table, detector="forest")
    assert sorted(forest.features) == ["body", "size"]
    assert len(np.unique(forest.score(table))) > 10


def test_a_column_that_was_left_out_becomes_an_input_only_when_asked_for():
    size = np.random.default_rng(0).normal(size=300)
    model = fifc.train({"host": [f"h{i}" for i in range(300)], "size": size}, trees=2)
    few_hosts = {"host": [f"h{i % 5}" for i in range(300)], "size": size}
    again = model.retrain(few_hosts)
    assert again.features == again.retrain(few_hosts).features == ["size"]
    assert set(again.retrain(few_hosts, keep="host").features) == {"host", "size"}

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run, write_csv

import fifc
from fifc.labels.identity import fingerprints
from fifc.table.column import Column
from fifc.table.rows import Rows, Texts

SMALL = {"trees": 10, "sample_size": 32}


@pytest.fixture
def data():
    return np.random.default_rng(0).normal(size=(300, 3))


def verdicts(model):
    return [verdict for _, verdict in model.labels]


def test_every_spelling_of_a_verdict_counts_and_unknown_ones_do_not(data):
    model = fifc.train(data, **SMALL)
    model.teach(data[:8], [1, True, "anomaly", 0, False, "normal", None, np.nan])
    assert verdicts(model) == ["anomaly"] * 3 + ["normal"] * 3


def test_a_label_is_a_snapshot_of_the_values(data):
    model = fifc.train(data, **SMALL)
    row = data[:1].copy()
    model.teach(row, [1])
    row[:] = 0
    assert list(model.labels) == [(dict(zip(model.features, data[0], strict=True)), "anomaly")]


def test_relabelling_replaces(data):
    model = fifc.train(data, **SMALL)
    model.teach(data[:2], [1, 1])
    model.teach(data[:1], [0])
    assert verdicts(model) == ["anomaly", "normal"]


def test_rows_with_equal_features_differ_only_by_context_that_both_have(data):
    model = fifc.train({"x": data[:, 0]}, **SMALL)
    model.teach([{"x": 1.0, "host": "a"}], [1])
    model.teach([{"x": 1.0, "host": "b"}], [1])
    assert len(model.labels) == 2
    model.teach([{"x": 1.0, "host": "a", "note": "fine"}], [0])
    assert verdicts(model) == ["anomaly", "normal"]
    model.teach([{"x": 1.0}], [0])
    assert verdicts(model) == ["normal"]


def test_labels_that_contradict_each_other_are_named(data):
    model = fifc.train(data, **SMALL)
    model.teach(data[[0, 0, 1]], [0, 1, 0])
    assert model.unheeded().tolist() in ([0], [1])


def test_labels_must_match_the_rows_in_number(data):
    model = fifc.train(data, **SMALL)
    with pytest.raises(fifc.FifcError, match="2 labels for 3 rows"):
        model.teach(data[:3], [0, 1])
    assert not len(model.labels)


def test_forgetting_a_label_gives_back_the_model_as_it_was(data):
    model = fifc.train(data, **SMALL)
    model.teach(data[:4], [0, 0, 1, 0])
    before = model._state.origin
    model.teach(data[4:5], [1])
    assert model._state.origin.model_id != before.model_id
    model.forget([4])
    assert model._state.origin == before


CELLS = st.tuples(
    st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, np.nan, np.inf, 5e-324]),
    st.sampled_from([0.0, 1.0, -1.0, 2.0]),
    st.sampled_from(["red", " RED", "blue", "", None]),
)


@given(CELLS, CELLS)
def test_fingerprints_are_equal_exactly_when_the_values_are(one, other):
    a, b, c = zip(one, other, strict=True)
    rows = Rows(2, {"a": np.array(a), "b": np.array(b)}, {"c": Texts.of(c)})
    first, second = fingerprints(rows, [Column("a"), Column("b"), Column("c", "text")])
    meanings = {(repr(a + 0.0), b, (c or "").strip().lower()) for a, b, c in (one, other)}
    assert (first == second) == (len(meanings) == 1)


def test_a_row_is_the_same_however_its_context_is_spelled(data):
    model = fifc.train({"x": data[:, 0]}, **SMALL)
    written = {"x": 1.0, "id": "007", "price": "1,50", "at": "31/01/2024 18:00", "note": "?"}
    model.teach([written, written | {"id": "008"}], [1, 1])
    typed = {"x": 1, "ID": 7, "price": 1.5, "at": datetime(2024, 1, 31, 18), "note": None}
    model.teach([typed], [0])
    assert [(row["id"], verdict) for row, verdict in model.labels] == [
        ("008", "anomaly"),
        ("7", "normal"),
    ]


def test_long_ids_that_differ_by_one_are_different_rows(data):
    model = fifc.train({"x": data[:, 0]}, **SMALL)
    for each in (2**62, 2**62 + 1):
        model.teach([{"x": 1.0, "id": each}], [1])
    assert len(model.labels) == 2


def test_the_output_of_fifc_holds_the_same_rows_as_its_input(data, here):
    users = ["@ann", "bob"] * 150
    write_csv(
        "data.csv", {"x": data[:, 0], "user": users, "note": [f"={n}" for n in range(1, 301)]}
    )
    run("train", "data.csv", "--trees", 10)
    for verdict in ("anomaly", "normal"):
        run("score", "data.csv", "-o", "scored.csv")
        run("label", "scored.csv", "--row", 1, "--as", verdict)
    (here / "labels.csv").write_text(run("labels").stdout)
    run("label", "labels.csv", "--row", 1, "--as", "anomaly")
    model = fifc.load("model.fifc")
    assert list(model.labels) == [({"x": data[0, 0], "user": "@ann", "note": "=1"}, "anomaly")]
    np.testing.assert_array_equal(model.score("scored.csv"), model.score("data.csv"))


def test_scores_do_not_become_a_feature_when_a_column_is_added_after_them(data):
    columns = {"x": data[:, 0], "score": data[:, 1], "verdict": ["normal"] * 300}
    columns |= {"reason": [None] * 300, "mine": [1, 0] + [None] * 298}
    assert fifc.train(columns, "mine", **SMALL).features == ["x"]


def test_a_decimal_comma_is_not_lost_on_the_way_through_text(data, here):
    write_csv("data.csv", {"x": data[:, 0], "mass": ["1,234", "2,5"] * 150})
    run("train", "data.csv", "--trees", 10)
    run("label", "data.csv", "--row", 1, "--as", "anomaly")
    (here / "labels.csv").write_text(run("labels").stdout)
    run("label", "labels.csv", "--row", 1, "--as", "normal")
    model = (
        fifc.load("model.fifc")
        .retrain("data.csv", category="mass")
        .retrain("data.csv", number="mass")
    )
    assert list(model.labels) == [({"x": data[0, 0], "mass": 1.234}, "normal")]


def test_save_does_not_undo_a_label_that_another_has_changed_back(data, here):
    mine = fifc.train(data, **SMALL)
    for verdict in (1, 0):
        mine.teach(data[:1], [verdict])
        mine.save("model.fifc")
    theirs = fifc.load("model.fifc")
    theirs.teach(data[:1], [1])
    theirs.save("model.fifc")
    with pytest.raises(fifc.FifcError, match="holds 1 label"):
        mine.save("model.fifc")

import numpy as np
import pytest

import fifc


def table(rows):
    return {
        "size": np.arange(rows) * 7 % 81 * 1.0,
        "flat": np.full(rows, 5.0),
        "colour": [["red", "blue", None][row % 3] for row in range(rows)],
    }


def guards(model, **cells):
    explanation = model.explain([{"size": 40, "flat": 5, "colour": "red"} | cells])[0]
    tripped = [reason["column"] for reason in explanation["reasons"] if reason["guard"]]
    assert bool(tripped) == (explanation["score"] == 1.0)
    assert explanation["anomaly"] or not tripped
    return tripped


@pytest.mark.parametrize(
    ("rows", "column", "inside", "outside"),
    [
        (1000, "size", 880, 880.001),
        (1000, "size", -800, -800.001),
        (1000, "size", 0, None),
        (1000, "size", 0, np.inf),
        (1000, "flat", 5005, 5005.001),
        (1000, "colour", " RED ", "green"),
        (1000, "colour", None, "green"),
        (999, "size", 80_080, 80_080.1),
        (999, "size", None, -np.inf),
    ],
)
def test_where_each_guard_stands(rows, column, inside, outside):
    model = fifc.train(table(rows), trees=10)
    assert guards(model, **{column: inside}) == []
    assert guards(model, **{column: outside}) == [column]


def test_a_new_category_is_just_rare_with_few_rows_or_where_one_was_seen_once():
    assert guards(fifc.train(table(999), trees=10), colour="green") == []
    data = table(1000)
    data["colour"][0] = "teal"
    assert guards(fifc.train(data, trees=10), colour="green") == []


def test_a_normal_label_widens_only_its_own_guard_and_only_as_far_as_its_row():
    model = fifc.train(table(1000), trees=10)
    model.teach([{"size": 5000, "flat": 5, "colour": "green"}], ["normal"])
    assert guards(model, size=5000, colour="Green") == []
    assert guards(model, size=5001, flat=None, colour="teal") == ["size", "flat", "colour"]
    assert guards(model, size=-801) == guards(model, size=None) == ["size"]
    model.forget([0])
    assert guards(model, size=5000, colour="green") == ["size", "colour"]


def test_a_flag_matches_its_other_spellings_whatever_labels_have_added():
    flags = {"on": [*"tf"] * 500, "never": ["f"] * 1000}
    model = fifc.train(table(1000) | flags, trees=10)
    assert guards(model, on=True, never=False) == guards(model, on="no", never=0) == []
    assert guards(model, on="maybe", never=True) == ["on", "never"]
    model.teach([{"size": 1, "flat": 5, "colour": "red", "on": "maybe", "never": "t"}], [0])
    assert guards(model, on=True, never=True) == guards(model, on="maybe", never=False) == []
    assert guards(model, on="perhaps", never="maybe") == ["on", "never"]


def test_a_category_column_that_was_always_blank_can_be_kept():
    model = fifc.train(table(1000) | {"note": [None] * 1000}, category="note", trees=10)
    assert guards(model, note=None) == guards(model, note="first") == []


def test_clearing_false_alarms_does_not_hide_extremes():
    values = np.append(np.random.default_rng(0).uniform(0, 80, 500), [198, 200, 203])[:, None]
    model = fifc.train(values)
    model.teach(values[-3:], [0, 0, 0])
    assert model.is_anomaly([[200], [1e10]]).tolist() == [False, True]


@pytest.mark.parametrize("rows", [100, 1000])
def test_guards_flag_hardly_any_fresh_normal_rows(shared_data, rows):
    shares = []
    for path in sorted(shared_data.glob("benchmark/*.npz")):
        with np.load(path) as data:
            normal = np.random.default_rng(0).permutation(data["X"][data["y"] == 0])
        scores = fifc.train(normal[:rows], trees=1).score(normal[rows : rows + 5000])
        shares.append((scores == 1).mean())
    assert np.mean(shares) < 0.002


def test_guards_spare_a_heavy_tail():
    known, fresh = np.random.default_rng(0).lognormal(0, 1.5, (2, 2000, 10))
    assert (fifc.train(known, trees=1).score(fresh) == 1).mean() < 0.002

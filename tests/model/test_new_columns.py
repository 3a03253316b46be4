import numpy as np
import pandas as pd
import pytest
from support import run

import fifc

NEW = ["size", "colour"]


def draw(seed, rows=1_200):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(6), columns=["a", "b", "size"])
    return frame.assign(colour=rng.choice(["red", "blue", "green"], rows))


@pytest.fixture(scope="module")
def labelled():
    """Rows far out in `a` are anomalies, and rows far out in `b` are normal."""
    data = draw(0)
    return pd.concat([data.nlargest(6, "a"), data.nlargest(6, "b")])


@pytest.fixture(scope="module")
def taught(labelled):
    model = fifc.train(draw(0).drop(columns=NEW), trees=30)
    model.teach(labelled.drop(columns=NEW), [1] * 6 + [0] * 6)
    return model


def cells(model, name):
    return [row[name] for row, _ in model.labels]


def test_new_cells_come_from_the_data(taught, labelled):
    model = taught.retrain(draw(0).sample(frac=1, random_state=0))
    assert [cells(model, name) for name in NEW] == [labelled[name].tolist() for name in NEW]
    assert model.is_anomaly(labelled).tolist() == [True] * 6 + [False] * 6
    assert "new cells for 12." in model.notes[-1]


def test_labels_of_rows_that_are_gone_still_teach_and_say_nothing_of_blanks(taught, tmp_path):
    taught.retrain(draw(1)).save(tmp_path / "model.fifc")
    model = fifc.load(tmp_path / "model.fifc")
    model.teach(draw(1)[:1], [0])
    assert cells(model, "size")[:12] == cells(model, "colour")[:12] == [None] * 12
    assert not len(model.unheeded())
    fresh = draw(2, 100)
    assert model.is_anomaly(fresh.assign(a=3.0, b=0.0)).mean() > 0.9
    assert model.is_anomaly(fresh.assign(a=0.0, b=2.8)).mean() < 0.1
    # Training saw no blank, and no label has vouched for one.
    assert model.is_anomaly(fresh.assign(a=0.0, b=2.8, size=None)).all()


def test_later_data_fills_what_is_still_unknown(taught, labelled):
    model = taught.retrain(pd.concat([draw(1), labelled[:2]]))
    assert cells(model, "size") == [*labelled["size"][:2], *[None] * 10]
    model = model.retrain(pd.concat([draw(2), labelled[2:]]).assign(more=lambda rows: rows.a * 2))
    assert cells(model, "size") == labelled["size"].tolist()
    assert cells(model, "more") == [None, None, *labelled["a"][2:] * 2]


def test_context_tells_rows_with_the_same_features_apart(here):
    data = draw(0, 200).assign(host=[f"h{row}" for row in range(200)])
    data.loc[:3, ["a", "b"]] = 2.0
    data.drop(columns=NEW).to_csv("old.csv", index=False)
    data.to_csv("new.csv", index=False)
    run("train", "old.csv", "--trees", 10)
    run("label", "old.csv", "--row", 3, "--as", "anomaly")
    assert "Kept 1 label from before the model had 'size'" in run("train", "new.csv").stderr
    assert cells(fifc.load("model.fifc"), "size") == [data["size"][2]]

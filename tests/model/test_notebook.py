"""What the library offers in a notebook."""

import csv
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import run, write_csv

import fifc

SMALL = {"trees": 20, "alerts": "5%"}


@pytest.fixture(scope="module")
def data():
    values = np.random.default_rng(0).normal(size=(2, 200)).round(3)
    values[:, 3] = 1e6
    colours = ["<b>red</b>", "blue"] * 100
    return {"a": values[0].tolist(), "score": values[1].tolist(), "colour": colours}


@pytest.fixture(scope="module")
def model(data):
    return fifc.train(data, **SMALL)


def records(columns):
    return pl.DataFrame(columns).to_dicts()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, dict, records])
def test_annotate_gives_back_the_same_kind_of_frame_with_what_the_command_says(
    model, data, kind, here
):
    given = kind(data)
    result = model.annotate(given)
    assert type(result) is type(given)
    assert pl.DataFrame(given).columns == list(data)
    frame = pl.DataFrame(result, infer_schema_length=None)
    assert frame.columns == ["a", "input_score", "colour", "score", "verdict", "reason"]
    assert frame["score"].to_list() == model.score(data).tolist()
    model.save("model.fifc")
    written = list(
        csv.DictReader(run("score", write_csv("d.csv", data), "--explain").stdout.splitlines())
    )
    assert frame["verdict"].to_list() == [row["verdict"] for row in written]
    assert frame["reason"][3] == written[3]["reason"] != ""
    assert frame["reason"].is_null().to_list() == (frame["verdict"] == "normal").to_list()


def test_annotate_keeps_the_index_and_marks_bad_rows(model, data):
    frame = pd.DataFrame(data).astype({"a": object}).iloc[[9, 3, 3, 5]]
    frame.iloc[3, 0] = "many"
    result = model.annotate(frame)
    assert result.index.tolist() == [9, 3, 3, 5]
    assert result["verdict"].tolist()[1:] == ["anomaly", "anomaly", "invalid"]
    assert "'many'" in result["reason"].iloc[3]
    assert model.annotate(frame[:0]).shape == (0, 6)


def test_annotate_takes_a_record_a_file_and_an_array(model, data, here):
    assert model.annotate(records(data)[3])["verdict"] == "anomaly"
    assert model.annotate(write_csv("data.csv", data))["verdict"][3] == "anomaly"
    array = np.array([data["a"], data["score"]]).T
    result = fifc.train(array, **SMALL).annotate(array)
    assert result.row(3)[:2] == tuple(array[3]) and result["verdict"][3] == "anomaly"


def test_a_model_shows_a_summary_in_which_data_stays_text(data):
    model = fifc.train(data | {"id": range(200)}, [0, 0, 0, 1] + [None] * 196, **SMALL)
    for shown in (repr(model), model._repr_html_()):
        for part in ("200 rows", "3 normal, 1 anomaly", f"{model.threshold:.4g}", "left out"):
            assert part in shown
    assert "&lt;b&gt;red" in model._repr_html_()


def test_columns_that_are_left_out_unasked_are_named_in_a_warning_and_the_notes(data):
    columns = data | {"order_id": range(200), "empty": [None] * 200}
    with pytest.warns(fifc.FifcWarning, match="2 columns: 'order_id' .*'empty'") as caught:
        model = fifc.train(columns, **SMALL)
    assert model.notes == [str(caught[0].message)]
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model.retrain(columns)
        assert not fifc.train(columns, ignore=["order_id", "empty"], **SMALL).notes


def test_one_verdict_labels_all_rows_but_spares_single_verdicts(data):
    model, rows = fifc.train(data, **SMALL), records(data)
    model.teach(rows[1], "anomaly", by="ann")
    with pytest.warns(fifc.FifcWarning, match="position 1;"):
        model.teach(rows[:3], "normal")
    assert model.labels.anomalous.tolist() == [True, False, False]
    model.teach(rows[:3], 0, overrule=True)
    assert model.labels.anomalous.tolist() == [False] * 3
    model.undo()
    assert model.labels.given.signatures()[0][0] == "ann"


def test_a_column_called_anomaly_still_holds_the_labels(data):
    model = fifc.train(data, **SMALL)
    model.teach(data | {"anomaly": [0, 1] + [None] * 198}, "anomaly")
    assert model.labels.anomalous.tolist() == [False, True]
    with pytest.raises(fifc.FifcError, match="no column 'nromal'"):
        model.teach(data, "nromal")

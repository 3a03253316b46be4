"""Who gave each label, the history, undo, bulk commands and imports."""

import csv
import getpass
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run, write_csv

import fifc
from fifc.labels.store import Labels
from fifc.model.api import editor_of
from fifc.model.shared import SharedModel
from fifc.table.source import open_table


@pytest.fixture
def data(here):
    values = np.random.default_rng(0).normal(size=(200, 2)).round(4)
    values[:5] += 8
    columns = {"id": [f"h-{n}" for n in range(1, 201)], "a": values[:, 0], "b": values[:, 1]}
    write_csv("data.csv", columns)
    run("train", "data.csv", "--trees", 10, "--sample-size", 32, "--alerts", "2.5%")
    return columns


def listed(*arguments):
    return list(csv.DictReader(run("labels", *arguments).stdout.splitlines()))


def verdicts(*arguments):
    return {row["id"]: row["verdict"] for row in listed(*arguments)}


def label(rows, verdict, *arguments):
    which = ("--where", rows) if isinstance(rows, str) else ("--row", rows)
    return run("label", "data.csv", *which, "--as", verdict, *arguments)


def origin(path="model.fifc"):
    return fifc.load(path)._state.origin


def test_a_label_says_who_gave_it_when_and_why_even_after_training(data):
    label(1, "anomaly", "--by", "Zoë", "--note", "=ticket 7")
    label(2, "normal")
    run("train", "data.csv", "--seed", 1)
    first, second = listed()
    assert (first["labelled_by"], first["label_note"]) == ("Zoë", "'=ticket 7")
    assert (second["labelled_by"], second["label_note"]) == (getpass.getuser(), "")
    assert abs(datetime.now(UTC) - datetime.fromisoformat(first["labelled_at"])).seconds < 300
    assert [(row["by"], row["what"]) for row in listed("--history")] == [
        ("Zoë", "labelled row 1 of data.csv anomaly"),
        (getpass.getuser(), "labelled row 2 of data.csv normal"),
        (getpass.getuser(), "trained the model again"),
    ]


def test_who_and_why_change_neither_the_model_id_nor_the_export(data):
    shutil.copy("model.fifc", "other.fifc")
    label(1, "anomaly", "--by", "ann", "--note", "a secret")
    label(2, "normal", "--model", "other.fifc")
    run("labels", "--undo", "--model", "other.fifc")
    label(1, "anomaly", "--by", "bob", "--model", "other.fifc")
    assert origin() == origin("other.fifc")
    sources = [
        fifc.load(path).export("python").files[0].read_text()
        for path in ("model.fifc", "other.fifc")
    ]
    assert sources[0] == sources[1]


def test_a_bulk_command_leaves_single_verdicts_alone_and_names_the_opposite_ones(data):
    label(2, "anomaly")
    label(3, "normal", "--note", "checked")
    assert "Left alone row 2," in label("a > 5", "normal").stdout
    assert verdicts() == {f"h-{n}": "anomaly" if n == 2 else "normal" for n in range(1, 6)}
    assert "Left alone row 3," in label("a > 5", "anomaly").stdout
    assert verdicts() == {f"h-{n}": "normal" if n == 3 else "anomaly" for n in range(1, 6)}
    assert listed()[1]["label_note"] == "checked"
    label("a > 5", "anomaly", "--overrule")
    assert set(verdicts().values()) == {"anomaly"}


def test_undo_walks_back_through_every_kind_of_command(data):
    commands = [
        ("label", "data.csv", "--where", "a > 5", "--as", "anomaly"),
        ("label", "data.csv", "--row", 3, "--as", "normal"),
        ("threshold", "--alerts", "10%"),
        ("labels", "--remove-where", "id in (h-1, h-4)"),
    ]
    earlier = []
    for command in commands:
        earlier.append((listed(), origin()))
        run(*command)
    for expected in reversed(earlier):
        run("labels", "--undo")
        assert (listed(), origin()) == expected
    assert "nothing to undo" in run("labels", "--undo", status=1).stderr
    assert [row["what"] for row in listed("--history")[4:]] == [
        f"undid change {number}" for number in (4, 3, 2, 1)
    ]


def test_removed_labels_come_back_after_training_on_other_columns(data):
    label("a > 5", "anomaly")
    run("labels", "--remove", 2)
    run("train", "data.csv", "--ignore", "b")
    run("labels", "--undo", status=1)
    run("labels", "--undo")
    assert list(verdicts()) == [f"h-{n}" for n in range(1, 6)]
    run("labels", "--remove-where", "verdict = anomaly")
    run("train", "data.csv", "--keep", "b")
    run("labels", "--undo", status=1)
    assert "trained on other columns" in run("labels", "--undo", status=1).stderr


def test_undo_after_a_training_says_so_before_it_goes_further_back(data):
    label(1, "anomaly")
    for seed in (1, 2):
        run("train", "data.csv", "--seed", seed)
    trained = origin()
    assert "trained the model again cannot be" in run("labels", "--undo", status=1).stderr
    assert origin() == trained
    run("labels", "--undo")
    assert not listed()


def test_undo_takes_back_the_cut_off_that_a_training_chose(data):
    run("threshold", "--alerts", "10%")
    before = origin()
    run("train", "data.csv", "--alerts", "20%")
    assert "20%" in listed("--history")[-1]["what"]
    run("labels", "--undo")
    assert origin() == before


def test_undoing_an_older_cut_off_keeps_a_later_one(data):
    for share in ("10%", "20%"):
        run("threshold", "--alerts", share)
    with SharedModel("model.fifc").edit() as editor:
        editor.undo(1)
    assert editor.state.rule == fifc.Rule("share", 0.2)


def test_undoing_an_older_change_keeps_what_came_since(data):
    label("a > 5", "anomaly")
    label("id in (h-1, h-2)", "normal")
    label(1, "normal", "--by", "bob")
    with SharedModel("model.fifc").edit() as editor:
        editor.undo(2)
    assert verdicts() == {f"h-{n}": "normal" if n == 1 else "anomaly" for n in range(1, 6)}
    assert listed()[-1]["labelled_by"] == "bob"


STEPS = st.tuples(
    st.sets(st.integers(0, 5), min_size=1), st.sampled_from([0, 1, None]), st.booleans()
)


@settings(max_examples=20)
@given(st.lists(STEPS, max_size=4))
def test_any_run_of_changes_can_be_taken_back(steps):
    values = np.random.default_rng(0).normal(size=(30, 1))
    editor = editor_of(fifc.train(values, detector="mad"))
    inputs = editor.state.program.schema.inputs
    (rows,) = open_table(values).rows(inputs)

    def snapshot():
        labels = editor.state.labels
        return list(labels), labels.given.single.tolist(), editor.state.origin

    earlier = {}
    for which, verdict, bulk in steps:
        before, number = snapshot(), len(editor.state.history) + 1
        if verdict is None:
            editor.forget([each for each in which if each < len(editor.state.labels)])
        else:
            new = Labels.of(
                rows.take(np.array([*which])), np.full(len(which), verdict == 1), inputs
            )
            editor.add_labels(new, bulk=bulk)
        earlier[number] = before
    while editor.state.feedback.last_in_force():
        number, _ = editor.undo()
        assert snapshot() == earlier[number]
    assert not len(editor.state.labels)


@pytest.mark.parametrize("source", ["bob.fifc", "bob.csv"])
def test_an_import_merges_and_lists_the_disagreements(data, source):
    shutil.copy("model.fifc", "bob.fifc")
    for row, verdict in ((1, "anomaly"), (2, "normal"), (3, "normal")):
        label(row, verdict, "--model", "bob.fifc", "--by", "bob", "--note", f"-> note {row}")
    theirs = listed("--model", "bob.fifc")
    Path("bob.csv").write_text(run("labels", "--model", "bob.fifc").stdout)
    label(1, "anomaly", "--by", "ann")
    label(2, "anomaly", "--by", "ann")
    shown = run("labels", "--import", source).stdout
    assert "1 new label; 1 agreed with labels here, and 1 disagreed" in shown
    assert all(part in shown for part in ("anomaly by ann", "normal by bob (-> note 2)", "id=h-2"))
    assert verdicts() == {"h-1": "anomaly", "h-2": "anomaly", "h-3": "normal"}
    assert listed()[2] == theirs[2]
    assert "0 new labels" in run("labels", "--import", source).stdout
    run("labels", "--import", source, "--overrule")
    assert verdicts()["h-2"] == "normal"
    run("labels", "--undo")
    assert verdicts()["h-2"] == "anomaly"


def test_a_listing_reads_back_whatever_its_columns_are_called(here):
    values = np.random.default_rng(0).normal(size=(2, 50)).round(3)
    write_csv("data.csv", {"number": values[0], "label_note": values[1]})
    for path in ("model.fifc", "other.fifc"):
        run("train", "data.csv", "--detector", "mad", "--model", path)
    label(7, "anomaly")
    Path("labels.csv").write_text(run("labels").stdout)
    run("labels", "--import", "labels.csv", "--model", "other.fifc")
    assert listed("--model", "other.fifc") == listed()


def test_what_is_not_a_list_of_labels_is_refused(data):
    run("score", "data.csv", "-o", "scored.csv")
    fifc.train({"z": data["a"]}, [1] + [None] * 199, trees=5).save("other.fifc")
    causes = {"scored.csv": "not labels", "data.csv": "'verdict'", "other.fifc": "no column 'a'"}
    for source, cause in causes.items():
        assert cause in run("labels", "--import", source, status=1).stderr
    assert listed() == listed("--history") == []


def test_conditions_test_the_models_score_and_verdict(data):
    model = fifc.load("model.fifc")
    scores = model.score("data.csv")
    label("verdict = anomaly", "anomaly")
    assert list(verdicts()) == [f"h-{n + 1}" for n in np.flatnonzero(scores > model.threshold)]
    run("labels", "--undo")
    label(f"score <= {float(np.sort(scores)[2])!r} and verdict != anomaly", "normal")
    assert len(listed()) == (scores <= np.sort(scores)[2]).sum()
    label(1, "anomaly")
    run("labels", "--remove-where", f"score < {fifc.load('model.fifc').threshold}")
    assert verdicts() == {"h-1": "anomaly"}


def test_a_verdict_that_no_row_can_have_is_refused(data):
    command = ("label", "data.csv", "--as", "normal", "--where")
    assert "never 'alert'" in run(*command, "verdict != alert", status=1).stderr
    assert "Labelled 5 rows" in run(*command, "verdict in (Anomaly, invalid)").stdout


def test_a_change_that_could_not_be_saved_is_not_kept(data, monkeypatch):
    label(1, "anomaly")
    shared = SharedModel("model.fifc")
    monkeypatch.setattr(fifc.limits, "MODEL_FILE_BYTES", 10)
    with pytest.raises(fifc.FifcError, match="limit"), shared.edit() as editor:
        editor.forget([0])
    assert len(shared.state.labels) == len(shared.state.history) == 1

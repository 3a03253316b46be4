"""No cell of an ignored column reaches a model file or a report."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import run, write_csv

import fifc
from fifc.model.shared import SharedModel

SMALL = ("--trees", 10, "--sample-size", 32)


@pytest.fixture
def data(here):
    values = np.random.default_rng(0).normal(size=(2, 100)).round(4)
    columns = {
        "id": [f"h-{n}" for n in range(100)],
        "Password": [f"hunter{n % 3}" for n in range(100)],
        "a": values[0],
        "b": values[1],
        "state": [1, 0] + [None] * 98,
    }
    write_csv("data.csv", columns)
    return columns


def label_in_every_way():
    run("label", "data.csv", "--row", 3, "--as", "anomaly")
    run("label", "data.csv", "--where", "password = hunter1 and a > 1", "--as", "normal")
    run("review", "data.csv", stdin="n\n")
    run("labels", "--remove", 1)
    run("threshold", "data.csv", "--alerts", "5%")
    run("threshold", "--default")


def assert_private():
    run("report", "data.csv", "-o", "report.html")
    assert "h-" in Path("report.html").read_text()
    assert b"h-2" in Path("model.fifc").read_bytes()
    for path in ("model.fifc", "report.html"):
        assert b"hunter" not in Path(path).read_bytes()


def test_an_ignored_column_is_shown_in_review_and_written_nowhere(data):
    run("train", "data.csv", "--ignore", "password", "--label", "state", *SMALL)
    assert "hunter" in run("review", "data.csv", stdin="q\n").stdout
    label_in_every_way()
    colleague = fifc.train(data, "state", trees=5)
    colleague.teach({name: cells[50:52] for name, cells in data.items()}, [0, 1])
    colleague.save("colleague.fifc")
    run("labels", "--import", "colleague.fifc")
    assert_private()


def test_ignoring_a_column_later_clears_the_labels_and_their_history(data):
    run("train", "data.csv", "--label", "state", *SMALL)
    label_in_every_way()
    assert b"hunter" in Path("model.fifc").read_bytes()
    run("train", "data.csv", "--ignore", "password")
    assert_private()


def test_a_column_stays_private_through_training_on_data_that_lacks_it(data):
    model = fifc.train(data, "state", ignore="password", trees=5)
    model = model.retrain({name: data[name] for name in ("id", "a", "b")})
    model.teach({name: cells[5:6] for name, cells in data.items()}, [1])
    model.save("model.fifc")
    assert b"hunter" not in Path("model.fifc").read_bytes()


def test_the_ids_of_labels_do_not_hash_an_ignored_cell(data):
    model, ids = fifc.train(data, ignore=["password", "state"], trees=5), []
    for password in ("one", "other"):
        model.teach([{"a": 1, "b": 2, "password": password}], [1])
        ids += model.labels.ids.tolist()
    assert len(ids) == 2 and ids[0] == ids[1]


def test_a_command_says_when_it_first_saves_rows(data):
    train = ("train", "data.csv", "--ignore", "password", "--ignore", "state", *SMALL)
    label = ("label", "data.csv", "--as", "normal", "--row")
    assert "model.fifc now holds 100 training rows;" in run(*train).stderr
    assert "now holds 1 labelled row, with their id;" in run(*label, 1).stderr
    assert "now holds 100 reference rows;" in run("threshold", "data.csv", "--alerts", "5%").stderr
    assert "now holds" not in run(*train).stderr + run(*label, 2).stderr


def test_a_report_does_not_quote_the_ignored_cell_that_an_override_tests(data):
    run("train", "data.csv", "--ignore", "password", "--label", "state", *SMALL)
    run("override", "--always", "password endswith r1")
    assert "hunter1" in run("review", "data.csv", stdin="s\n" * 5).stdout
    label_in_every_way()
    assert_private()


def test_a_removed_override_takes_its_ignored_cell_with_it(data):
    run("train", "data.csv", "--ignore", "password", "--label", "state", *SMALL)
    run("override", "--always", "password = hunter1")
    run("override", "--never", "a > 1")
    assert "password = hunter1" in run("override", "--remove", 1).stdout
    assert b"hunter" not in Path("model.fifc").read_bytes()
    assert "is not kept" in run("labels", "--undo", status=1).stderr
    run("labels", "--undo")
    assert fifc.load("model.fifc").overrides == []


def test_ignoring_a_column_of_events_later_clears_what_sums_it_up(here):
    rng = np.random.default_rng(0)
    events = {
        "user": [f"u{n % 40}" for n in range(400)],
        "password": [f"hunter{n}" for n in rng.integers(5, size=400)],
        "size": rng.normal(size=400).round(3),
    }
    write_csv("events.csv", events)
    run("train", "events.csv", "--by", "user", *SMALL)
    run("label", "events.csv", "--row", 1, "--as", "normal")
    assert b"hunter" in Path("model.fifc").read_bytes()
    run("train", "events.csv", "--ignore", "password")
    assert b"hunter" not in Path("model.fifc").read_bytes()
    assert len(fifc.load("model.fifc").labels) == 1


def test_a_label_keeps_its_stand_in_when_a_column_comes_and_another_is_ignored(data):
    model = fifc.train(data, "state", trees=5)
    later = {name: cells[2:] for name, cells in (data | {"c": data["a"] ** 2}).items()}
    state = model.retrain(later, keep="c", ignore="password")._state
    assert not np.isnan(state.completed_labels.rows.numbers["c"]).any()


def test_rows_that_differ_only_in_an_ignored_column_share_a_label_and_say_so(data):
    write_csv("twins.csv", {"id": ["x", "y"], "Password": ["p", "p"], "a": [1, 1], "b": [2, 2]})
    run("train", "data.csv", "--ignore", "id", "--ignore", "state", *SMALL)
    run("label", "twins.csv", "--row", 1, "--as", "anomaly")
    assert "count as one row" in run("label", "twins.csv", "--row", 2, "--as", "normal").stdout
    run("labels", "--undo")
    assert [verdict for _, verdict in fifc.load("model.fifc").labels] == ["anomaly"]


def stored_cells(cells, *paths):
    """Those of the numbers that the files hold, in binary or as text."""
    content = b"".join(Path(path).read_bytes() for path in paths)
    spellings = ((struct.pack("<d", c), struct.pack(">d", c), str(c).encode()) for c in cells)
    return [each[-1] for each in spellings if any(map(content.__contains__, each))]


@pytest.fixture
def salaries(data):
    data["salary"] = np.random.default_rng(1).uniform(30_000, 90_000, 100).round(2)
    write_csv("data.csv", data)
    return data["salary"].tolist()


PAY = ("--derive", "pay = a * log(salary)", "--ignore", "password", "--label", "state", *SMALL)


def test_an_ignored_column_that_a_formula_reads_is_written_nowhere(data, salaries):
    run("train", "data.csv", *PAY, "--ignore", "salary")
    run("override", "--always", "salary > 89000")
    label_in_every_way()
    run("threshold", "data.csv", "--alerts", "5%")
    run("export", "--target", "python")
    assert_private()
    assert not stored_cells(salaries, "model.fifc", "report.html", "generated/scorer.py")
    assert "unknown" in run("override").stdout
    assert fifc.load("model.fifc").features == ["a", "b", "salary"]
    run("drift", "data.csv")
    run("diff", "model.fifc", "model.fifc")


def test_labels_hold_the_result_of_such_a_formula_and_read_back(data, salaries):
    run("train", "data.csv", *PAY, "--ignore", "salary")
    Path("empty.fifc").write_bytes(Path("model.fifc").read_bytes())
    run("label", "data.csv", "--row", 7, "--as", "anomaly")
    model = fifc.load("model.fifc")
    assert model.score(data)[6] > model.threshold and 6 not in model.suggest(data, 100)
    row, _ = list(model.labels)[-1]
    assert row["result of a * log(salary)"] == data["a"][6] * np.log(salaries[6])
    Path("labels.csv").write_text(run("labels").stdout)
    for source in ("labels.csv", "model.fifc"):
        Path("other.fifc").write_bytes(Path("empty.fifc").read_bytes())
        run("labels", "--import", source, "--model", "other.fifc")
        assert (fifc.load("other.fifc").score(data) == model.score(data)).all()


@pytest.mark.parametrize("rows", [slice(None), slice(10, None)], ids=["same data", "new data"])
def test_ignoring_what_a_formula_reads_later_keeps_the_labels_values(data, salaries, rows):
    run("train", "data.csv", *PAY)
    label_in_every_way()
    before = fifc.load("model.fifc")._state
    assert stored_cells(salaries, "model.fifc")
    write_csv("later.csv", {name: cells[rows] for name, cells in data.items()})
    run("train", "later.csv", "--ignore", "salary")
    assert not stored_cells(salaries, "model.fifc")
    after = fifc.load("model.fifc")._state
    old, new = (each.program.schema.values(each.labels.rows)["pay"] for each in (before, after))
    assert np.array_equal(old, new[: len(old)])


def test_a_changed_formula_on_an_ignored_column_is_worked_out_anew(data, salaries):
    model = fifc.train(data, "state", derive="pay = log(salary)", ignore="salary", trees=5)
    model = model.retrain(data, derive="pay = sqrt(salary)")
    results = [row["result of sqrt(salary)"] for row, _ in model.labels]
    assert results == np.sqrt(salaries[:2]).tolist()
    assert [row["salary"] for row, _ in model.retrain(data, keep="salary").labels] == salaries[:2]


def test_a_result_of_a_cell_that_a_label_lacks_is_unknown_and_not_blank(data, salaries):
    model = fifc.train(data, "state", ignore="salary", trees=5)
    later = {name: cells[10:] for name, cells in data.items()}
    model = model.retrain(later, derive="pay = sqrt(salary)", keep="salary")
    results = [
        row["result of sqrt(salary)"] for row, _ in model.retrain(data, ignore="salary").labels
    ]
    assert results == np.sqrt(salaries[:2]).tolist()


def test_the_history_of_an_ignored_column_is_not_kept_for_a_formula(data, salaries):
    derive = "pay = a / max(salary, 3)"
    run("train", "data.csv", "--derive", derive, "--ignore", "salary", "--ignore", "state", *SMALL)
    run("label", "data.csv", "--row", 7, "--as", "anomaly")
    run("train", "data.csv")
    assert len(fifc.load("model.fifc").labels) == 1 and not stored_cells(salaries, "model.fifc")


def test_a_report_on_a_series_names_no_ignored_key_or_time(data):
    times = np.datetime64("2019-05-05T00:00:00") + np.arange(100)
    data |= {"time": times, "a": np.where(np.arange(100) == 90, 1e4, data["a"])}
    write_csv("data.csv", data)
    ignored = (part for name in ("password", "time", "state") for part in ("--ignore", name))
    run("train", "data.csv", "--series", "--by", "password", *ignored, *SMALL)
    assert "hunter0: 2019-05-05" in run("score", "data.csv").stderr
    run("report", "data.csv")
    report = Path("report.html").read_text()
    assert "1 episode" in report and "hunter" not in report and "2019-05" not in report


def test_baselines_are_not_kept_for_an_ignored_column(data):
    both = ("train", "data.csv", "--per", "password", "--ignore", "password", *SMALL)
    assert "give only one of the two" in run(*both, status=1).stderr
    run("train", "data.csv", "--ignore", "password", *SMALL)
    run("train", "data.csv", "--per", "Password")
    assert b"hunter" in Path("model.fifc").read_bytes()
    run("train", "data.csv", "--ignore", "password")
    assert b"hunter" not in Path("model.fifc").read_bytes()


def test_a_format_1_file_keeps_its_ignored_cells_until_its_next_label(data):
    write_csv("data.csv", data | {"Password": [f"hunter{n}" for n in range(100)]})
    run("train", "data.csv", "--label", "state", *SMALL)
    with SharedModel("model.fifc").edit() as editor:
        state = editor.state
        options = replace(state.training.options, ignore=("password",))
        labels, training = (
            replace(state.labels, provenance=None),
            replace(state.training, options=options),
        )
        editor.restore(replace(state, training=training, labels=labels, history=()))
    run("threshold", "--alerts", "5%")
    assert "hunter" in run("labels").stdout
    result = run("label", "data.csv", "--where", "id in (h-0, h-2)", "--as", "normal")
    assert "Left alone row 1," in result.stdout
    assert_private()
    assert "where id in (h-0, h-2)" in run("labels", "--history").stdout

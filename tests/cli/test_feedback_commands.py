import csv
import os
import pty
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import FIFC, run, write_csv

import fifc


@pytest.fixture(autouse=True)
def data(here):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 3)).round(4)
    values[:3] = 9 + rng.normal(0, 0.01, (3, 3))  # near-copies, and the oddest rows
    hosts = ["=host\x1b[2J-0", *(f"host-{number}" for number in range(1, 400))]
    write_csv("data.csv", {"host": hosts, **dict(zip("abc", values.T, strict=True))})
    run("train", "data.csv", "--trees", 20)


def labels():
    return [(row["host"], verdict) for row, verdict in fifc.load("model.fifc").labels]


def asked(result):
    return [int(number) for number in re.findall(r"^Row (\d+):", result.stdout, re.MULTILINE)]


def start(*arguments, **how):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*FIFC, *arguments], text=True, **(pipes | how))


def wait_for_question(review):
    return next(line for line in review.stdout if line.startswith("Row "))


def answer(review, key):
    print(key, file=review.stdin, flush=True)
    wait_for_question(review)


def test_review_shows_why_and_context_and_labels_a_group_together():
    result = run("review", "data.csv", "--by", "ana", stdin="ga\nn\ns\nq\n")
    assert asked(result)[0] <= 3 < min(asked(result)[1:])
    assert "usually" in result.stdout
    assert "host=" in result.stdout
    assert re.search(r"2 more like this: [abc] >= \d\n", result.stdout)
    assert [verdict for _, verdict in labels()] == ["anomaly"] * 3 + ["normal"]
    assert not {1, 2, 3, asked(result)[1]} & set(asked(run("review", "data.csv", stdin="s\ns\n")))
    assert run("labels").stdout.count(",ana,") == 4


@pytest.mark.parametrize(("keys", "count"), [("a", 1), ("g g a", 1), ("g a", 3), ("gn u", 0)])
def test_a_group_is_labelled_only_on_request(keys, count):
    run("review", "data.csv", stdin=keys.replace(" ", "\n"))
    assert len(labels()) == count


def test_undo_gives_back_the_file_as_it_was():
    run("review", "data.csv", stdin="n\n")
    before = Path("model.fifc").read_bytes()
    rows = asked(run("review", "data.csv", stdin="a\ns\nn\nu\nu\nu\nu\nq\n"))
    assert rows[-1] == rows[0]
    assert Path("model.fifc").read_bytes() == before


def test_an_unknown_piped_answer_stops_before_later_ones_go_astray():
    assert "'x'" in run("review", "data.csv", stdin="n\nx\na\n", status=1).stderr
    assert len(labels()) == 1


def verdicts_after_typing(*bursts):
    """Review on a terminal, typing each burst of keys when a question shows."""
    keyboard, terminal = pty.openpty()
    with start("review", "data.csv", stdin=terminal) as review:
        for keys in bursts:
            wait_for_question(review)
            os.write(keyboard, keys)
        review.communicate(timeout=60)
    assert review.returncode == 0
    return [verdict for _, verdict in labels()]


def test_one_key_is_enough_on_a_terminal():
    # An arrow key means nothing, and typing ahead counts.
    assert verdicts_after_typing(b"\x1b[An", b"nq") == ["normal"] * 2


def test_answers_typed_in_full_on_a_terminal_count_once():
    assert verdicts_after_typing(b"anomaly\nnormal\nnormal\nundo\nquit\n") == ["anomaly", "normal"]


def test_answers_survive_a_kill():
    with start("review", "data.csv") as review:
        wait_for_question(review)
        for key in "nan":
            answer(review, key)
        print("n", file=review.stdin, flush=True)
        review.kill()
    assert [verdict for _, verdict in labels()][:3] == ["normal", "anomaly", "normal"]
    run("label", "data.csv", "--row", 200, "--as", "normal")


def test_a_full_disk_is_reported_and_loses_nothing(here):
    run("label", "data.csv", "--row", 200, "--as", "normal")
    before = {path: path.read_bytes() for path in here.iterdir()}

    def leave_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    review = start("review", "data.csv", preexec_fn=leave_no_room)
    shown, errors = review.communicate("n\nn\n")
    assert (review.returncode, shown.count("Row ")) == (1, 1)
    assert "cannot write model.fifc" in errors
    assert {path: path.read_bytes() for path in here.iterdir()} == before


def test_commands_at_once_keep_each_others_labels():
    with start("review", "data.csv") as review:
        wait_for_question(review)
        others = [start("label", "data.csv", "--row", row, "--as", "normal") for row in "567"]
        others.append(start("train", "data.csv", "--seed", "1"))
        answer(review, "a")
        answer(review, "a")
        assert [other.communicate() and other.returncode for other in others] == [0] * 4
        run("label", "data.csv", "--row", 8, "--as", "normal")
        answer(review, "u")
    assert sorted(verdict for _, verdict in labels()) == ["anomaly"] + ["normal"] * 4


def test_label_by_row_and_by_condition_then_list_and_remove():
    run("label", "data.csv", "--where", "a > 8", "--as", "anomaly")
    assert "in place of 1" in run("label", "data.csv", "--row", 1, "--as", "normal").stdout
    listed = list(csv.DictReader(run("labels").stdout.splitlines()))
    assert [row["verdict"] for row in listed] == ["anomaly", "anomaly", "normal"]
    assert listed[2]["host"].startswith("'=host")
    run("labels", "--remove", 3)
    run("labels", "--remove-where", "host = 'host-1'")
    assert labels() == [("host-2", "anomaly")]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["label", "data.csv", "--row", 401, "--as", "normal"], 1, "no row 401"),
        (["label", "data.csv", "--where", "a > 99", "--as", "normal"], 1, "no row"),
        (["label", "data.csv", "--as", "normal"], 2, "--row"),
        (["labels", "--remove", 1], 1, "0 labels"),
        (["info", "--model", "data.csv"], 1, "not a fifc model"),
        (["train", "data.csv", "--model", "data.csv"], 1, "not a fifc model"),
        (["threshold", "--per-day", 5], 2, "--volume"),
        (["threshold", "--best-f1", "--alerts", "1%"], 2, "one rule"),
        (["threshold", "--best-f1"], 1, "labelled"),
        (["threshold", "--chi-square", "99%"], 1, "forest"),
    ],
)
def test_mistakes_are_named_and_change_nothing(arguments, status, cause):
    before = Path("model.fifc").read_bytes()
    assert cause in run(*arguments, status=status).stderr
    assert Path("model.fifc").read_bytes() == before


def test_cells_cannot_act_on_the_terminal():
    write_csv("odd.csv", {"host": ["\x1b[2J"], "a": [9], "b": [9], "c": [9]})
    assert "host=\\x1b[2J" in run("review", "odd.csv").stdout


def test_training_again_keeps_the_labels_and_fresh_keeps_a_backup():
    run("label", "data.csv", "--row", 1, "--as", "normal")
    result = run("train", "data.csv", "--seed", 5, "--alerts", "5%")
    assert "options, 1 label and evaluator" in result.stderr
    assert "Came:" in result.stdout
    assert fifc.load("model.fifc")._state.training.options.trees == 20
    assert "model.fifc.1" in run("train", "data.csv", "--fresh").stderr
    assert (len(labels()), len(fifc.load("model.fifc.1").labels)) == (0, 1)


def test_threshold_rules_report_the_share_reached_and_outlast_feedback():
    assert "20 of 400" in run("threshold", "--per-day", 50, "--volume", 1000).stdout
    assert "Cut-off: 0.6 " in run("threshold", "--value", 0.6).stdout
    fresh = np.random.default_rng(1).normal(size=(500, 3))
    write_csv("quiet.csv", dict(zip("abc", fresh.T, strict=True)))
    assert "10 of 500" in run("threshold", "quiet.csv", "--false-alarms", "2%").stdout
    run("label", "data.csv", "--row", 1, "--as", "normal")
    run("train", "data.csv", "--seed", 5)
    assert fifc.load("model.fifc").is_anomaly(fresh).sum() == 10


def test_best_f1_is_measured_on_a_labelled_file():
    values = np.vstack([np.random.default_rng(1).normal(0, 0.5, (50, 3)), np.full((5, 3), 9)])
    write_csv("known.csv", dict(zip("abc", values.T, strict=True)) | {"bad": [0] * 50 + [1] * 5})
    shown = run("threshold", "known.csv", "--label", "bad", "--best-f1").stdout
    assert "5 of 5 anomalous" in shown
    assert "0 of 50 other" in shown


def test_keys_typed_just_before_the_end_of_input_count():
    assert verdicts_after_typing(b"an\x04") == ["anomaly", "normal"]


def test_piped_answers_may_come_from_a_windows_editor():
    run("review", "data.csv", stdin="\ufeffa\r\n".encode())
    assert len(labels()) == 1
    assert "is not one of" in run("review", "data.csv", stdin=b"\xff\n", status=1).stderr


def test_a_mistyped_anomaly_value_does_not_make_every_row_normal():
    rule = ("--label", "host", "--anomaly", "hots-1", "--false-alarms", "1%")
    assert "no row is labelled" in run("threshold", "data.csv", *rule, status=1).stderr


def test_a_number_too_large_for_any_label_is_refused():
    assert "only 0 labels" in run("labels", "--remove", 10**30, status=1).stderr


@pytest.mark.parametrize(
    "command", ["label --row 1 --as normal", "review", "threshold --alerts 1%"]
)
def test_guesses_about_the_file_are_told(command):
    Path("titled.csv").write_text("Monthly export\n" + Path("data.csv").read_text())
    assert "starts at line 2" in run(*command.split(), "titled.csv", stdin="q").stderr


def test_threshold_says_why_rows_cannot_be_measured():
    write_csv("other.csv", dict.fromkeys("abc", ("1,5", "2,5")))
    assert "--decimal" in run("threshold", "other.csv", "--alerts", "1%", status=1).stderr

import csv
import gzip
import io
import os
import subprocess
import sys

import numpy as np
import pytest
from support import FIFC, run, write_csv

import fifc
from fifc.cli import progress
from fifc.table.files import delimited
from fifc.table.source import open_table


@pytest.fixture
def model(here):
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=1_200), "colour": rng.choice(["red", "blue", ""], 1_200)}
    model = fifc.train(write_csv("train.csv", data), trees=20)
    model.save("model.fifc")
    return model


def scored(text, *options):
    result = run("score", "-", *options, stdin=text)
    return list(csv.reader(io.StringIO(result.stdout_bytes.decode(), newline=""))), result.stderr


def test_every_row_comes_back_with_the_library_s_score(model, here):
    run("score", "train.csv", "-o", "out.csv")
    with (here / "out.csv").open() as out, (here / "train.csv").open() as original:
        header, *rows = csv.reader(out)
        assert [header[:2], *(row[:2] for row in rows)] == list(csv.reader(original))
    assert header[2:] == ["score", "verdict", "reason"]
    assert [float(row[2]) for row in rows] == model.score("train.csv").tolist()
    assert [row[3] == "anomaly" for row in rows] == model.is_anomaly("train.csv").tolist()


def test_invalid_and_guarded_rows_always_say_why(model):
    text = "colour,x\n RED ,0.10\nred,0.1\n,0\ngreen,0\nred,\nred,oops\nred,1,2\nred,5\n"
    (_, shouted, red, blank, green, no_x, word, long, odd), remarks = scored(text)
    assert shouted == [" RED ", "0.10", *red[2:]]
    assert blank[3] == red[3] == "normal"
    assert green[3] == no_x[3] == "anomaly"
    assert "a new category" in green[4]
    assert "x = blank" in no_x[4]
    assert word[2:] == ["", "invalid", "'oops' in column 'x' is not a number"]
    assert long[3] == "invalid"
    assert "2 invalid rows; the first is standard input, line 7" in remarks
    assert odd[3:] == ["anomaly", ""]
    assert scored(text, "--explain")[0][-1][4].startswith("x = 5 (usually")


def test_a_feed_of_nothing_but_blanks_gives_alerts(model):
    assert [row[3] for row in scored("x,colour\n,\n,\n")[0][1:]] == ["anomaly"] * 2


def test_top_gives_the_highest_first_across_batches(model, here, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    (_, *rows), _ = scored((here / "train.csv").read_text(), "--top", 7)
    assert [float(row[2]) for row in rows] == sorted(model.score("train.csv"))[:-8:-1]


def test_formulas_stay_text_and_numbers_stay_numbers(model, here):
    risky = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "\t=A1"]
    harmless = ["-5", "+13%", "-.17", "-1,5", "-1e-9", "-", "a=b", 'two\r\n"lines"']
    notes = risky + harmless
    path = write_csv("notes.csv", {"=n": notes, "x": ["=2", *["-1"] * 13], "colour": notes})
    header, *rows = scored((here / path).read_bytes())[0]
    assert header[0] == "'=n"
    assert [row[0] for row in rows] == ["'" + note for note in risky] + harmless
    assert [row[1] for row in rows[:2]] == ["'=2", "-1"]


def test_an_input_column_called_score_is_kept_apart(model):
    (header, row), _ = scored("x,colour,score,input_score\n0,red,7,8\n")
    assert header[2:] == ["input_input_score", "input_score", "score", "verdict", "reason"]
    assert row[2:4] == ["7", "8"]


def test_a_missing_column_is_named_before_any_output(model):
    result = run("score", "-", stdin="x\n", status=1)
    assert "no column 'colour'" in result.stderr
    assert not result.stdout


def test_the_output_s_name_chooses_its_form(model, here):
    run("score", "train.csv", "-o", "out.tsv.gz")
    assert gzip.decompress((here / "out.tsv.gz").read_bytes()).startswith(b"x\tcolour\tscore")
    assert ".csv" in run("score", "train.csv", "-o", "out.parquet", status=1).stderr


@pytest.mark.parametrize("target", ["train.csv", "link.csv", "model.fifc"])
def test_neither_the_input_nor_the_model_is_overwritten(model, here, target):
    (here / "link.csv").symlink_to("train.csv")
    before = (here / target).read_bytes()
    assert "overwrite" in run("score", "train.csv", "-o", target, status=1).stderr
    assert (here / target).read_bytes() == before


def test_a_failure_leaves_the_earlier_output(model, here):
    (here / "out.csv").write_text("earlier")
    before = set(here.iterdir())
    text = "x,colour\n" + "0,red\n" * 500 + '0,"red\n'
    assert "line 502" in run("score", "-", "-o", "out.csv", stdin=text, status=1).stderr
    assert (here / "out.csv").read_text() == "earlier"
    assert set(here.iterdir()) == before


def test_an_output_that_is_a_stream_is_written_to(model):
    assert "1,200 rows" in run("score", "train.csv", "-o", os.devnull).stderr
    assert run("score", "train.csv", "-o", "/dev/stdout").stdout.startswith("x,colour,score")


def test_a_closed_pipe_ends_it_quietly(model):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    done = subprocess.run([*FIFC, "score", "train.csv"], stdout=writing_end, stderr=subprocess.PIPE)
    os.close(writing_end)
    assert done.stderr == b""


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(here, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress.showing_progress():
        list(open_table(write_csv("long.csv", {"x": range(20_000)})).batches())
    assert ("Reading the data: " in capsys.readouterr().err) == is_terminal

"""Every target that reads text agrees with the library on times of day and on durations."""

import functools
import runpy

import numpy as np
import pytest
from compiler.engines import ENGINES
from compiler.runners import RUNNERS

import fifc

TIMES = {"9:05": 32_700, "1970-01-02 9:05": 119_100, "0:12:33": 753, "23:00": 82_800}
DURATIONS = {"0:12:33": 753, " 00:00:07.5": 7.5, "27:00:00": 97_200, "123:00:01": 442_801}
CELLS = {"seen": [*TIMES], "duration": [*DURATIONS]}


@functools.cache
def clocks():
    repeated = {name: np.repeat(cells, [1, 2, 4, 8]) for name, cells in CELLS.items()}
    return fifc.train(repeated, keep="seen", trees=10)


def assert_as_the_seconds(scores):
    expected = clocks().score({"seen": [*TIMES.values()], "duration": [*DURATIONS.values()]})
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-12)


def test_the_library_reads_clocks():
    assert_as_the_seconds(clocks().score(CELLS))


@pytest.mark.parametrize("target", ["python", "go", "javascript"])
def test_a_scorer_reads_clocks(target):
    rows = [{"seen": seen, "duration": took} for seen, took in zip(TIMES, DURATIONS, strict=True)]
    assert_as_the_seconds([score for score, _ in RUNNERS[target](clocks())(rows)])


@pytest.mark.parametrize("dialect", ENGINES)
def test_a_query_reads_clocks(dialect, tmp_path):
    query = clocks().export("sql", tmp_path, dialect=dialect).files[0].read_text("utf-8")
    wrong = ["1:61:00", "12:33", "1:00:00 pm"]
    cells = {"seen": [*TIMES, *["9:05"] * len(wrong)], "duration": [*DURATIONS, *wrong]}
    rows = ENGINES[dialect](query, pytest.importorskip("pyarrow").table(cells))
    assert_as_the_seconds([row["score"] for row in rows[: len(TIMES)]])
    assert {row["verdict"] for row in rows[len(TIMES) :]} == {"invalid"}


def test_a_stream_reads_an_hour_of_one_digit(tmp_path):
    times = [f"2024-01-31 {hour}:05" for hour in range(1, 13)]
    events = {"time": times, "host": ["a"] * len(times), "size": range(0, 3 * len(times), 3)}
    model = fifc.train(events, by="host", window="1h", trees=3)
    stream = runpy.run_path(str(model.export("python", tmp_path).files[0]))["Stream"]()
    stream.add({"time": "2024-01-31 9:05", "host": "a", "size": 1})
    [result] = stream.flush()
    assert result["row"]["window"] == "2024-01-31T09:00:00Z"

"""The interface of the generated Python and Cython modules."""

import collections
import ctypes
import datetime
import decimal
import enum
import json
import math
import os
import tracemalloc
from array import array
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from compiler.models import mixed, mixed_columns, numbers, numbers_matrix, spelled, spelled_columns
from compiler.runners import run_bare, scorer_of

pytestmark = pytest.mark.parametrize("target", ["python", "cython"])


@cache
def frame(rows=300):
    return pd.DataFrame(mixed_columns()).head(rows)


def record(**changes):
    return {name: cells[0] for name, cells in mixed_columns().items()} | changes


def assert_close(found, expected):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=0, atol=1e-12)


def test_constants_are_the_models(target):
    scorer, model = scorer_of(mixed(), target), mixed()
    assert list(scorer.FEATURES) == model.features
    assert (model.threshold, model._state.origin.model_id) == (scorer.THRESHOLD, scorer.MODEL_ID)


def test_every_kind_of_row_gives_the_same_score(target):
    scorer, row = scorer_of(mixed(), target), record()
    cells = [row[name] for name in scorer.FEATURES]
    rows = [
        cells,
        tuple(cells),
        np.array(cells, dtype=object),
        [repr(cell) if isinstance(cell, float) else cell for cell in cells],
        dict(reversed(row.items())) | {"extra": object(), 7: 7},
        {f" {name.upper()}\t": cell for name, cell in row.items()},
        collections.defaultdict(float, row),
        frame().iloc[0, ::-1],
        frame().iloc[:, ::-1].to_records()[0],
    ]
    assert_close([scorer.score(each) for each in rows], mixed().score([row])[0])


def test_a_named_tuple_binds_by_name(target):
    table = pd.DataFrame(numbers_matrix()[:5], columns=numbers().features).iloc[:, ::-1]
    scores = map(scorer_of(numbers(), target).score, table.itertuples())
    assert_close(list(scores), numbers().score(table))


def test_all_spellings_of_a_cell_agree(target):
    scorer = scorer_of(mixed(), target)
    colour = enum.Enum("Colour", {"GO": "green"}, type=str)
    blanks = [None, math.nan, "", "  ", pd.NA, pd.NaT, np.float32("nan"), np.ma.masked]
    for column, spellings in [
        ("a b", blanks),
        ("colour", blanks),
        ("colour", ["green", " GREEN ", np.str_("green"), colour.GO, b"green"]),
        ("port", ["443", 443, 443.0, np.int16(443), np.float32(443), 443]),
        ("port", ["true", True, np.True_, "TRUE"]),
        ("port", ["1.5", 1.5]),
        ("port", ["never seen", 1, False]),
        ("sent", [1.0, 1, True, " 1e0 ", np.uint8(1), decimal.Decimal(1)]),
    ]:
        expected = mixed().score([record(**{column: spellings[0]})])[0]
        rows = [record(**{column: cell}) for cell in spellings]
        assert_close([*map(scorer.score, rows), *scorer.score_batch(rows)], expected)


def test_times_and_the_blank_spellings_of_training(target):
    model, columns = spelled(), spelled_columns()
    scorer, row = scorer_of(model, target), {"when": "2024-03-09T23:30:00", "level": 3.0}
    moment = datetime.datetime(2024, 3, 9, 23, 30)
    times = [
        "2024-03-09 23:30",
        "2024-03-10T08:30:00+09:00",
        "2024-03-09T23:30:00Z",
        moment,
        moment.replace(tzinfo=datetime.UTC).timestamp(),
        pd.Timestamp(moment, tz="UTC").tz_convert("Asia/Tokyo"),
        np.datetime64(moment, "ns"),
    ]
    assert_close([scorer.score(row | {"when": each}) for each in times], model.score([row])[0])
    blanks = [row | {"level": each} for each in (None, "?", -200, "-200")]
    assert_close([scorer.score(each) for each in blanks], model.score(blanks[:1])[0])
    assert_close(scorer.score_batch(columns), model.score(columns))
    table = pd.DataFrame(columns).astype({"when": "datetime64[ns]"})
    assert_close(scorer.score_batch(table), model.score(columns))
    with pytest.raises(ValueError, match="'when' needs a time"):
        scorer.score(row | {"when": "soon"})
    with pytest.raises(ValueError, match="'level' needs a number"):
        scorer.score(row | {"level": np.datetime64(moment, "ns")})


def test_a_duration_is_its_seconds_and_a_time_of_day_is_a_time(target):
    model = spelled()
    scorer, expected = scorer_of(model, target), model.score([{"when": 84_600, "level": 2.5}])[0]
    rows = [
        {"when": "23:30", "level": pd.Timedelta(seconds=2.5)},
        {"when": datetime.time(23, 30), "level": datetime.timedelta(seconds=2.5)},
    ]
    for batch in (rows, pd.DataFrame(rows)):
        assert_close([*scorer.score_batch(batch), *model.score(batch)], expected)


def test_a_table_given_as_a_row_is_sent_to_score_batch(target):
    with pytest.raises(ValueError, match="use score_batch"):
        scorer_of(mixed(), target).score(frame())


@pytest.mark.parametrize("cell", ["oops", "2,6", [1.0], 1j, 10**400, np.ones(1)])
def test_a_bad_cell_is_an_error_that_names_its_column(target, cell):
    scorer, bad = scorer_of(mixed(), target), record(sent=cell)
    for call in (scorer.score, scorer.is_anomaly, scorer.explain):
        with pytest.raises(ValueError, match="column 'sent' needs a number"):
            call(bad)
    rows = [record()] * 1_100 + [bad]
    for batch in (rows, {name: [row[name] for row in rows] for name in bad}):
        with pytest.raises(ValueError, match="row 1100: column 'sent'"):
            scorer.score_batch(batch, threads=2)


def test_a_missing_or_doubtful_column_is_an_error_that_names_it(target):
    scorer, row = scorer_of(mixed(), target), record()
    del row["sent"]
    for bad in (row, collections.defaultdict(float, row), row | {"SENT": 1, "Sent": 2}):
        with pytest.raises(ValueError, match="column 'sent' is"):
            scorer.score(bad)
    for bad in (frame().drop(columns="sent"), pd.concat([frame(), frame()[["sent"]]], axis=1)):
        with pytest.raises(ValueError, match="column 'sent' is"):
            scorer.score_batch(bad)
    assert scorer.score(record(SENT="ignored, since the exact name is there")) == scorer.score(
        record()
    )


def test_what_is_no_row_or_no_batch_is_refused(target):
    scorer, matrix = scorer_of(numbers(), target), numbers_matrix()
    for bad in (None, 3.0, "1234567", b"1234567", matrix[0, 1:], [*matrix[0], 1.0], matrix[:7]):
        with pytest.raises(ValueError, match=r"row|column"):
            scorer.score(bad)
    one_record = dict(zip(scorer.FEATURES, matrix[0], strict=True))
    ragged = {name: [1.0] * (1 + (name == "n3")) for name in scorer.FEATURES}
    for bad in (None, "a.csv", matrix[0], matrix[:, 1:], matrix[None], one_record, ragged):
        with pytest.raises(ValueError, match=r"row|batch|length"):
            scorer.score_batch(bad)
    for how in ({"threads": 0}, {"threads": 1.5}, {"path": "mmx"}):
        with pytest.raises(ValueError, match=next(iter(how))):
            scorer.score_batch(matrix, **how)


def test_the_container_never_changes_a_score(target):
    scorer, model, matrix = scorer_of(numbers(), target), numbers(), numbers_matrix()
    small = np.random.default_rng(0).integers(0, 100, (600, 7))
    small[:, 4] = 1_700_000_002
    read_only = matrix.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + matrix.tobytes(), offset=1).reshape(matrix.shape)
    arrays = [matrix, matrix[::3], matrix[::-1], np.asfortranarray(matrix), matrix[:0], matrix[:1]]
    arrays += [read_only, unaligned, np.broadcast_to(matrix[0], (20, 7))]
    arrays += [matrix[:, ::-1].copy()[:, ::-1], matrix.astype(">f8"), matrix.astype(object)]
    arrays += [small.astype(kind) for kind in ("f4", ">f4", "i8", ">i4", "u4", "u8", "g", "U12")]
    for each in arrays:
        expected = model.score(each.astype(float)) if len(each) else []
        assert_close(scorer.score_batch(each), expected)
        assert_close([scorer.score(row) for row in each[:5]], expected[:5])
    columns = dict(zip(scorer.FEATURES, matrix.T, strict=True))
    for each in (
        matrix.tolist(),
        list(matrix),
        iter(matrix.tolist()),
        memoryview(matrix.astype(">f8")),
        (ctypes.c_double * 7 * len(matrix)).from_buffer_copy(matrix),
        pd.DataFrame(matrix),
        columns,
        {name: array("d", cells) for name, cells in columns.items()},
    ):
        assert_close(scorer.score_batch(each), model.score(matrix))
    assert scorer.score_batch([]) == array("d")


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", ">i2", "u2", "f2", "?"])
def test_narrow_numbers(target, kind):
    columns = dict(zip(numbers().features, numbers_matrix().T, strict=True))
    columns["n6"] = columns["n6"].astype("i8").astype(kind)
    expected = numbers().score(columns | {"n6": columns["n6"].astype(float)})
    assert_close(scorer_of(numbers(), target).score_batch(columns), expected)


def test_a_masked_cell_is_a_blank(target):
    masked = np.ma.masked_greater(numbers_matrix(), 1e301)
    expected = numbers().score(masked.filled(np.nan))
    assert_close(scorer_of(numbers(), target).score_batch(masked), expected)


def test_frames_with_categories(target):
    scorer, table = scorer_of(mixed(), target), frame()
    for each in (
        table,
        table.iloc[:, ::-1].assign(extra="x").set_index(table.index[::-1]),
        table.astype(object),
        table.astype({"colour": "category", "port": "category", "sent": "Int64"}),
        table.convert_dtypes(),
        table.convert_dtypes(dtype_backend="pyarrow"),
        table.to_dict("list"),
        table.to_dict("records"),
        table.to_records(),
        table[list(scorer.FEATURES)].to_numpy(),
        pl.from_pandas(table),
        pl.from_pandas(table).to_arrow(),
    ):
        assert_close(scorer.score_batch(each), mixed().score(table))


def test_out_and_threads(target):
    scorer, matrix = scorer_of(numbers(), target), np.tile(numbers_matrix(), (9, 1))
    expected = scorer.score_batch(matrix)
    assert isinstance(expected, array)
    for rows in (matrix, matrix.tolist(), pd.DataFrame(matrix)):
        out = np.zeros(len(matrix))
        assert scorer.score_batch(rows, out, threads=3) is out
        assert out.tolist() == expected.tolist()
    for bad in (out[1:], out.astype("f4"), np.tile(out, 2)[::2], out.tolist(), out.tobytes()):
        with pytest.raises(ValueError, match="out must be"):
            scorer.score_batch(matrix, bad)


def test_an_out_that_overlaps_the_rows_is_refused(target):
    scorer, room = scorer_of(numbers(), target), np.zeros((400, 8), order="F")
    room[:, :7] = numbers_matrix()
    columns = dict(zip(scorer.FEATURES, room.T, strict=False))
    for rows in (room[:, :7], columns, pd.DataFrame(room[:, :7], copy=False)):
        with pytest.raises(ValueError, match="out must be apart from the rows"):
            scorer.score_batch(rows, room[:, 3])
        assert_close(scorer.score_batch(rows, room[:, 7]), numbers().score(numbers_matrix()))


def test_explanations_are_the_librarys(target):
    odd = [record(sent=1e9), record(sent=None, colour="teal"), record(sent=90), record(port=" 80")]
    times = pd.DataFrame(spelled_columns()).head(50)
    for model, rows in (
        (mixed(), frame().to_dict("records") + odd),
        (numbers(), numbers_matrix()[:100].tolist()),
        (spelled(), times.to_dict("records")),
    ):
        scorer = scorer_of(model, target)
        for row, expected in zip(rows, model.explain(rows), strict=True):
            close = pytest.approx(expected["score"], abs=1e-12)
            assert scorer.explain(row) == expected | {"score": close}


def test_memory_does_not_grow_with_the_rows(target, monkeypatch):
    scorer = scorer_of(numbers(), target)
    monkeypatch.setattr(scorer, "PIECE", 512)
    fewest = 600 if target == "python" else 5_000

    def peak(convert, count):
        rows, out = convert(np.resize(numbers_matrix(), (count, 7))), np.empty(count)
        tracemalloc.start()
        scorer.score_batch(rows, out)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    for convert in (np.asarray, lambda each: each.astype(">f8"), pd.DataFrame, np.ndarray.tolist):
        assert peak(convert, 4 * fewest) < 2 * peak(convert, fewest) + 1_000


def test_it_needs_nothing_but_python(target):
    code = f"print(scorer.score({record()!r}), *scorer.score_batch([{record()!r}]))"
    scores = run_bare(mixed(), target, code).split()
    assert_close(list(map(float, scores)), mixed().score([record()] * 2))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_threads_work_after_a_fork(target):
    code = f"""
import multiprocessing
rows = {numbers_matrix().tolist()} * 4
def scores(): return scorer.score_batch(rows, threads=2)
before = scores()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(scores).get(60) == before)
"""
    assert run_bare(numbers(), target, code).strip() == "True"


def test_its_functions_reach_a_spawned_process(target):
    code = f"""
import multiprocessing
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.map_async(scorer.score, [{record()!r}]).get(60))
"""
    assert_close(json.loads(run_bare(mixed(), target, code)), mixed().score([record()]))

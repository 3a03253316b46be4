"""The library, the scorers' Streams and a calculation by hand give the same rows."""

import importlib
import pickle
import random
import statistics
import sys
import warnings
from contextlib import suppress
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import needs

import fifc
from fifc.events import windows
from fifc.table.source import open_table
from fifc.table.table import Part

START = 1_741_003_200
HISTORY = [
    "n = count(10m by card)",
    "total = sum(amount, 1h by card)",
    "spread = std(amount, 1h by card)",
    "low = min(amount, 4 by card, shop)",
    "high = max(amount, 20m)",
    "shops = distinct(shop, 30m by card)",
    "cards = distinct(card, 5)",
    "pause = since_last(by shop)",
    "step = change(amount by shop)",
    "ratio = amount / mean(amount, 2h by card)",
]
RECIPES = {
    "history": {"derive": HISTORY},
    "windows": {"by": "card", "window": "10m"},
    "whole": {"by": ["card", "shop"]},
    "series": {"series": True, "by": "card"},
    "both": {"by": "card", "window": "10m", "derive": ["r = events / mean(events, 1h by card)"]},
}


def payments(count=400, seed=0):
    draw, time = random.Random(seed), START
    return [
        {
            "time": (time := time + draw.choice([0, 1, 20, 45, 200])),
            "card": draw.choice("abcd"),
            "state": "paid" if time % 11 else "refused",
            "shop": draw.choice(["x", "y", "Y", "z", None]),
            "amount": draw.choice([9.99, 0.1, round(draw.expovariate(0.02), 2), None]),
        }
        for _ in range(count)
    ]


@st.composite
def unruly_events(draw):
    """Some events are late, repeated, far in the future, huge or unreadable."""
    events = payments(draw(st.integers(30, 120)), draw(st.integers(0, 999)))
    changes = st.sampled_from(
        [-30, -400, -5_000, -30_000, 10**9, "repeat", {"amount": 1e250}, {"amount": "lots"}]
        + [{name: None} for name in ("time", "card")]
    )
    for index, change in draw(st.lists(st.tuples(st.integers(0, 29), changes), max_size=7)):
        event = events[index := index * len(events) // 30]
        if change == "repeat":
            events.insert(index, event)
        elif isinstance(change, dict):
            events[index] = event | change
        elif event["time"]:
            events[index] = event | {"time": event["time"] + change}
    return events


def in_batches(events, size):
    (batch,) = (table := open_table(events)).batches()
    cuts = [slice(start, start + size) for start in range(0, len(events), size)]
    parts = [Part([c[cut] for c in batch.cells.values()], batch.lines[cut], {}) for cut in cuts]
    return replace(table, read=lambda: parts)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("streams"), {}
    sys.path.insert(0, str(folder))

    def export(kind, target="python"):
        if (name := f"stream_{kind}_{target}") not in made:
            model = fifc.train(payments(), trees=8, **RECIPES[kind])
            model.export(target, folder, name)
            importlib.invalidate_caches()
            made[name] = model, importlib.import_module(name)
        return made[name]

    yield export
    sys.path.remove(str(folder))


def streamed(scorer, events, pause=None):
    stream, results = scorer.Stream(), []
    for index, event in enumerate(events):
        if index == pause:
            stream = pickle.loads(pickle.dumps(stream))
        with suppress(ValueError):
            results += stream.add(event)
    return results + stream.flush()


@pytest.fixture(scope="module", params=[*(f"{kind} python" for kind in RECIPES), "both cython"])
def each_scorer(request, exported):
    if "cython" in request.param:
        needs("cc")
    return exported(*request.param.split())


@settings(max_examples=20, phases=[Phase.generate])
@given(unruly_events(), st.integers(20, 130), st.integers(0, 30))
def test_a_stream_gives_the_librarys_results(each_scorer, events, size, pause):
    model, scorer = each_scorer
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(windows, "PART_EVENTS", size)
        table = model._open(in_batches(events, size), {})
        inputs = model._program.schema.inputs
        batches = [(batch, batch.typed(inputs)[1]) for batch in table.batches()]
    rows = [
        {name: cells[index] for name, cells in batch.cells.items()}
        for batch, problems in batches
        for index in range(len(batch))
        if index not in problems
    ]
    results = streamed(scorer, events, pause)
    assert len(results) == len(rows)
    for result, row in zip(results, rows, strict=True):
        if not any(isinstance(cell, float) and not abs(cell) < 1e200 for cell in row.values()):
            assert result["row"] == pytest.approx(row)
    scores = model.score(rows)
    assert [each["score"] for each in results] == pytest.approx(scores, abs=1e-12)
    assert [each["anomaly"] for each in results] == list(scores > model.threshold)


def by_hand(events):
    for index, event in enumerate(events):

        def past(name, by=(), seconds=10**9, rows=10**9, event=event, index=index):
            same = [e for e in events[: index + 1] if all(e[key] == event[key] for key in by)]
            return [e[name] for e in same[-rows:] if e["time"] > event["time"] - seconds]

        def known(*span):
            return [each for each in past(*span) if each is not None]

        def change(name, event=event):
            *before, now = past(name, ["shop"], rows=2)
            return (
                now - before[0] if event["shop"] and before and None not in (now, *before) else None
            )

        hour = known("amount", ["card"], 3_600)
        yield {
            "n": len(past("time", ["card"], 600)),
            "total": sum(hour) if hour else None,
            "spread": statistics.stdev(hour) if len(hour) > 1 else None,
            "low": event["shop"] and min(known("amount", ["card", "shop"], 10**9, 4), default=None),
            "high": max(known("amount", [], 1_200), default=None),
            "shops": len(set(known("shop", ["card"], 1_800))),
            "cards": len(set(past("card", rows=5))),
            "pause": change("time"),
            "step": change("amount"),
        }


def test_history_is_as_worked_out_by_hand_and_never_sees_the_future(exported):
    (model, _), events = exported("history"), payments(250, 1)
    for row, expected in zip(model.annotate(events), by_hand(events), strict=True):
        assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert list(model.score(events[:100])) == list(model.score(events)[:100])


@pytest.mark.parametrize("kind", ["history", "windows"])
@pytest.mark.parametrize("order", ["newest first", "by card", "shuffled"])
def test_a_table_in_another_order_gives_the_same_rows(exported, kind, order):
    model, events = exported(kind)[0], list({e["time"]: e for e in payments(900)}.values())
    keys = {"newest first": lambda e: -e["time"], "by card": lambda e: e["card"]}
    moved = sorted(events, key=keys.get(order, lambda e: e["time"] * 7_919 % 1_009))
    rows, expected = (pl.DataFrame(model.annotate(each)) for each in (moved, events))
    assert (rows.sort("time") if kind == "history" else rows).equals(expected)


def test_a_late_event_makes_a_further_row_and_a_wrong_time_stops_nothing(exported):
    stream, event = exported("windows")[1].Stream(), payments(1)[0]

    def add(seconds):
        results = stream.add(event | {"time": START + seconds})
        return [(each["row"]["window"][11:16], each["row"]["events"]) for each in results]

    assert [add(0), add(10**9), add(0), add(899), add(599)] == [[]] * 5
    assert (add(900), stream.late) == ([("12:00", 3)], 0)
    assert (add(1), stream.late) == ([], 1)
    assert add(1_500) == [("12:00", 1), ("12:10", 2)]


@pytest.mark.parametrize("options", [{"derive": HISTORY[:3]}, RECIPES["windows"]])
def test_a_stream_keeps_only_the_live_keys(options, tmp_path, monkeypatch):
    fifc.train(payments(), trees=2, **options).export(
        "python", tmp_path, name := f"s{len(options)}"
    )
    monkeypatch.syspath_prepend(tmp_path)
    stream, sizes = importlib.import_module(name).Stream(), []
    for index, event in enumerate(payments(4_000)):
        stream.add(event | {"card": index // 2})
        sizes += [len(pickle.dumps(stream))] if index % 100 == 0 else []
    assert max(sizes[20:]) < 1.5 * max(sizes[:20])


def test_a_stream_resumes_only_under_the_same_recipe(exported):
    saved = pickle.dumps(exported("windows")[1].Stream(), 2)
    exported("whole")
    with pytest.raises(ValueError, match="other windows or history"):
        pickle.loads(saved.replace(b"stream_windows", b"stream_whole"))


@pytest.mark.parametrize(
    "event, message",
    [
        ({"time": START, "card": "a", "state": "paid", "shop": "x"}, "'amount' is missing"),
        (payments(1)[0] | {"time": "soon"}, "time"),
        (payments(1)[0] | {"card": " "}, "no card"),
        ("a line of something", "another format"),
    ],
)
def test_an_unreadable_event_raises_and_leaves_no_trace(exported, event, message):
    stream = exported("windows")[1].Stream()
    with pytest.raises(ValueError, match=message):
        stream.add(event)
    assert stream.flush() == []

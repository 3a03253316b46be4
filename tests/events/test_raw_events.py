"""A model keeps its recipe, so every command and the scorer take raw events."""

import csv
import io
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from events import test_features as logs
from events.test_stream import START, payments
from support import run, write_csv

import fifc
from fifc import FifcError, FifcWarning
from fifc.events.summaries import events_behind
from fifc.options import Reading

pytestmark = pytest.mark.filterwarnings("ignore::fifc.FifcWarning")


def table_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def write_events(path, events):
    return write_csv(path, {name: [each[name] for each in events] for name in events[0]})


def write_log(form=logs.as_vhost):
    events = sorted(logs.requests(), key=lambda each: each["time"])
    Path("a.log").write_text("\n".join(lines := form(events)))
    return lines


@pytest.mark.parametrize(
    "form", [logs.as_vhost, logs.as_squid, logs.as_joined_zeek, logs.as_zeek_json]
)
@pytest.mark.parametrize(
    "options", [{"by": "domain", "window": "10m"}, {"derive": "n = count(5m by client)"}]
)
def test_the_scorer_takes_the_lines_of_each_format(here, form, options):
    lines = write_log(form)
    (model := fifc.train("a.log", trees=5, **options)).export("python")
    stream = runpy.run_path("generated/scorer.py")["Stream"]()
    results = [each for line in lines for each in stream.add(line)] + stream.flush()
    assert [each["score"] for each in results] == pytest.approx(model.score("a.log"), abs=1e-12)
    if "by" in options:
        rows = model.annotate("a.log").drop("score", "verdict", "reason").to_dicts()
        assert [each["row"] for each in results] == rows


def test_every_command_takes_the_raw_log(here):
    lines = write_log()
    run("train", "-", "--by", "client", "--window", "10m", "--trees", 5, stdin="\n".join(lines))
    scored = table_of(run("score", "a.log"))
    assert sum(int(row["requests"]) for row in scored) == 300
    run("label", "a.log", "--row", 3, "--as", "anomaly")
    run("review", "a.log", stdin="n\n")
    (row, _), _ = fifc.load("model.fifc").labels
    assert (row["client"], row["window"]) == (scored[2]["client"], scored[2]["window"])
    assert "No drift" in run("drift", "a.log").stdout
    assert "by client and 10m window" in run("info").stdout

    run("train", "a.log")
    assert len(fifc.load("model.fifc").labels) == 2
    run("features", "a.log", "-o", "rows.csv")
    assert [r["score"] for r in table_of(run("score", "rows.csv"))] == [
        r["score"] for r in table_of(run("score", "a.log"))
    ]
    assert "is count(10m by client)" in run("train", "a.log", "--window", "1h", status=1).stderr
    assert "summed up already" in run("train", "rows.csv", status=1).stderr
    assert "needs the summed-up columns" in run("export", "--target", "sql").stderr


def test_the_library_warns_of_an_unreadable_line(here):
    Path("b.log").write_text("\n".join([*write_log(), "cut off"]))
    with pytest.warns(FifcWarning, match="1 unreadable line.*line 301"):
        fifc.train("a.log", by="client", window="1h", trees=2).score("b.log")


def test_a_beacon_stands_out_in_a_connection_log(here):
    draw = random.Random(0)
    events = [
        (START + draw.uniform(0, 3_600), f"10.0.0.{host}", f"192.0.2.{draw.randrange(60)}")
        for host in range(200)
        for _ in range(draw.randrange(20, 70))
    ] + [(START + 90 * n + draw.random(), "10.0.1.1", f"192.0.2.{n}") for n in range(40)]
    header = ["#separator \\x09", "#fields\tts\tuid\tid.orig_h\tid.resp_h\torig_bytes"]
    lines = [f"{t}\tC{t}\t{a}\t{b}\t{draw.randrange(900)}" for t, a, b in sorted(events)]
    Path("conn.log").write_text("\n".join(header + lines))
    model = fifc.train("conn.log", by="client", window="1h")
    top = model.annotate("conn.log").top_k(1, by="score").row(0, named=True)
    assert top["id.orig_h"] == "10.0.1.1" and top["reason"].startswith("regularity = 0.9")
    assert "distinct_id.resp_h" in model.features and "distinct_uid" not in model.features


def test_routine_large_sizes_count_once_and_a_vast_one_is_still_an_alert(here):
    draw = random.Random(0)
    events = [{"host": n % 900, "bytes": round(draw.lognormvariate(8, 2))} for n in range(3_000)]
    (model := fifc.train(events, by="host")).export("python")
    assert model.features == ["events", "bytes_log10"]
    stream = runpy.run_path("generated/scorer.py")["Stream"]()
    new = [{"host": host, "bytes": size} for host, size in enumerate([9e3, 1e11]) for _ in range(3)]
    results = [each for event in new for each in stream.add(event)] + stream.flush()
    assert [each["anomaly"] for each in results] == list(model.is_anomaly(new)) == [False, True]


def test_a_row_is_an_anomaly_if_any_of_its_events_is(here):
    events = [e | {"outcome": "stolen" if n == 7 else "fine"} for n, e in enumerate(payments())]
    how = ("--by", "card", "--window", "1h", "--label", "outcome", "--anomaly", "stolen")
    run("train", write_events("a.csv", events), *how, "--trees", 5)
    model = fifc.load("model.fifc")
    assert [row["card"] for row, verdict in model.labels if verdict == "anomaly"] == [
        events[7]["card"]
    ]
    assert not [name for name in model.features if "outcome" in name]
    events = [e | {"outcome": "stolen" if n % 40 == 7 else "fine"} for n, e in enumerate(events)]
    compared = run("evaluate", write_events("b.csv", events), *how[4:], "--compare")
    assert "Using the options" in compared.stderr and "Summed up 400 events" in compared.stderr


def test_values_and_ignored_columns_stay_out_of_the_scorer(here):
    events = [
        e | {"shop": f"secret{n % 3}", "note": f"private{n % 3}"} for n, e in enumerate(payments())
    ]
    model = fifc.train(events, by="card", window="1h", ignore="note", trees=5)
    model.export("python")
    source = Path("generated/scorer.py").read_text()
    assert "rare_shop_share" in source and "secret" not in source and '"note"' not in source


def test_another_letter_case_is_no_rare_value():
    events = payments()
    model = fifc.train(events, by="card", window="1h", trees=5)
    shouted = [each | {"shop": each["shop"] and each["shop"].upper()} for each in events]
    assert list(model.score(shouted)) == list(model.score(events))


def test_a_further_column_of_a_log_is_named_and_can_be_kept():
    events = [each | {"delay": n % 7 / 10} for n, each in enumerate(logs.requests())]
    assert "Did not sum up 'delay'" in " ".join(fifc.train(events, by="client").notes)
    assert "delay_mean" in fifc.train(events, by="client", keep="delay").features


def test_the_events_behind_a_row():
    events = payments()
    state = fifc.train(events, by="card", window="1h", trees=2)._state
    (row,) = state.open_rows(events, Reading()).pick([5])
    some, count = events_behind(events, Reading(), state.program.recipe, row, 3)
    assert (len(some), count) == (3, row.cells["events"][0])
    assert set(some.cells["card"]) == set(row.cells["card"])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"derive": "n = count()"}, r"count\(6h by card\)"),
        ({"derive": "n = mean(log(amount), 5)"}, "plain columns"),
        ({"derive": "n = mean(amount, 5 parsecs)"}, "length of time"),
        ({"derive": "n = count(0)"}, "from 1"),
        ({"derive": "n = count(1h by owner)"}, "no column 'owner'"),
        ({"derive": "amount = count(5)"}, "already"),
        ({"derive": "n = mean(shop, 5)"}, "not a number"),
        ({"derive": "n = sum(amount, 5)", "label": "amount"}, "cannot read the label"),
        ({"by": "card", "window": "soon"}, "length of time"),
        ({"time": "time"}, "--time goes with"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(FifcError, match=message):
        fifc.train(payments(50), **options)


def test_a_span_of_time_needs_a_time_column():
    with pytest.raises(FifcError, match="--time COL"):
        fifc.train({"x": [3, 1, 4, 1, 5]}, derive="n = count(1h)")


def test_a_window_full_of_failures_is_an_alert_though_every_host_fails_now_and_then():
    chance = np.random.default_rng(0)
    events = {
        "time": 1_741_003_200 + 30 * np.arange(12_000),
        "host": np.tile(list("abcdefghij"), 1_200),
        "status": chance.choice(["ok", "failed"], 12_000, p=[0.97, 0.03]),
    }
    events["status"][1_200:1_320:10] = "failed"
    found = fifc.train(events, by="host", window="1h").explain(events)
    reason = max(found, key=lambda each: each["score"])["reasons"][0]
    assert (reason["column"], reason["value"]) == ("unusual_status_count", 12) and reason["guard"]

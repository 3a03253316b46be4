"""`fifc diff`, and the same comparison in retraining."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, run, write_csv

import fifc
from fifc.measure import alert_changes
from fifc.scoring import scan
from fifc.table.source import open_table

HOSTILE = "`@all` <b>\x1b[2J"


@pytest.fixture(autouse=True)
def data(here):
    """Its first 5 rows are large uploads, and the next 8 are slow. old.fifc has no labels."""
    chance = np.random.default_rng(0)
    size, delay = chance.normal([[100], [50]], 10, (2, 1_200)).round(1)
    size[:5] += 90
    delay[12:20] += 42
    kind = chance.choice(["get", "put"], 1_200).tolist()
    write_csv("data.csv", {"size": size, "delay": delay, "kind": kind})
    fifc.train("data.csv", trees=20).save("old.fifc")
    return {"size": size.tolist(), "delay": delay.tolist(), "kind": kind}


def changed(*commands):
    Path("new.fifc").write_bytes(Path("old.fifc").read_bytes())
    return [run(*command, "--model", "new.fifc") for command in commands]


def as_json(*arguments):
    return json.loads(run("diff", "old.fifc", "new.fifc", *arguments, "--json").stdout)


def test_a_model_does_not_differ_from_itself():
    changed()
    assert run("diff", "old.fifc", "new.fifc").stdout.startswith("Both files hold the same model")
    found = as_json("data.csv")
    assert found["same"] and (found["alerts"]["came"], found["alerts"]["went"]) == (0, 0)


@pytest.mark.parametrize("sample_cells", [1_000_000, 600])
def test_the_groups_count_every_alert_that_came_or_went(monkeypatch, sample_cells):
    monkeypatch.setattr(alert_changes, "_SAMPLE_CELLS", sample_cells)
    changed(["label", "data.csv", "--where", "size > 150", "--as", "normal"])
    old, new = (fifc.load(name) for name in ("old.fifc", "new.fifc"))
    was, now = old.is_anomaly("data.csv"), new.is_anomaly("data.csv")
    alerts = as_json("data.csv")["alerts"]
    assert (alerts["rows"], alerts["stayed"]) == (1_200, (was & now).sum())
    assert alerts["went_groups"][0]["condition"].startswith("size >= ")
    for side, rows in (("came", now & ~was), ("went", was & ~now)):
        left = rows.copy()
        for group in alerts[f"{side}_groups"]:
            fits = np.ones(1_200, bool)
            if condition := group["condition"]:
                found = scan.matching(open_table("data.csv"), new._state.program, condition)
                fits = np.isin(np.arange(1_200), found)
                assert group["others"] == (fits & ~rows).sum()
            assert group["count"] == (left & fits).sum()
            assert group["examples"] and (left & fits)[np.array(group["examples"]) - 1].all()
            left &= ~fits
        assert alerts[side] == rows.sum() > 0 and not left.any()


def test_labels_overrides_and_the_cut_off_are_listed():
    changed(
        ["label", "data.csv", "--row", 1, "--row", 2, "--row", 3, "--as", "normal", "--by", "ana"],
        ["override", "--never", "delay > 80"],
        ["threshold", "--alerts", "2%"],
    )
    found, text = as_json(), run("diff", "old.fifc", "new.fifc").stdout
    [labels] = found["labels"]
    assert [labels[key] for key in ("change", "verdict", "count")] == ["added", "normal", 3]
    assert labels["by"] == {"ana": 3} and sum(labels["where"].values()) >= 2
    assert found["overrides"] == {"added": ["never an alert where delay > 80"], "removed": []}
    assert found["cutoff"][0]["new"] == "at most 2% of the training rows"
    assert not (found["same"] or found["columns"] or found["options"] or found["data"])
    assert re.findall("### (.*)", text)[:4] == ["Alerts", "Labels", "Overrides", "Cut-off"]
    assert "On 1,200 training rows" in text and "- Added 3 normal labels, given by `ana`." in text
    assert "- Removed 3 normal labels" in run("diff", "new.fifc", "old.fifc").stdout


def test_a_label_that_was_turned_round_is_removed_and_added():
    run("label", "data.csv", "--row", 1, "--row", 2, "--as", "normal", "--model", "old.fifc")
    changed(["label", "data.csv", "--row", 2, "--as", "anomaly"])
    groups = [(each["change"], each["verdict"], each["count"]) for each in as_json()["labels"]]
    assert groups == [("added", "anomaly", 1), ("removed", "normal", 1)]


def test_retraining_says_what_diff_says_and_carried_labels_are_no_change():
    run("label", "data.csv", "--row", 20, "--as", "anomaly", "--model", "old.fifc")
    [trained] = changed(["train", "data.csv", "--ignore", "size", "--derive", "d2 = delay * 2"])
    found, text = as_json(), run("diff", "old.fifc", "new.fifc", "data.csv").stdout
    groups = re.findall(r"(?m)^- \d+ (?:more )?(?:came|went).*", text)
    assert any("went where `size >= " in line for line in groups)
    assert set(groups) <= set(trained.stdout.splitlines())
    assert not found["labels"]
    columns = {each["name"]: (each["old"], each["new"][:8]) for each in found["columns"]}
    assert columns == {"size": ("number", "left out"), "d2": (None, "derived ")}
    assert {"name": "ignore", "old": None, "new": ["size"]} in found["options"]
    assert "Callers no longer need to give `size`" in text


def test_models_with_no_column_in_common_are_still_compared(data):
    fifc.train({"other": data["size"]}, trees=5).save("new.fifc")
    assert "needs DATA" in as_json()["alerts_not_compared"]
    assert "**Callers must now give** `other`" in run("diff", "old.fifc", "new.fifc").stdout
    assert "no column 'other'" in run("diff", "old.fifc", "new.fifc", "data.csv", status=1).stderr
    assert "no column 'other'" in run("diff", "new.fifc", "old.fifc", "data.csv").stdout


def test_invalid_rows_are_counted_apart_and_all_of_them_are_an_error(data):
    changed(["threshold", "--alerts", "3%"])
    write_csv("bad.csv", data | {"size": ["oops", *data["size"][1:]]})
    alerts = as_json("bad.csv")["alerts"]
    assert (alerts["rows"], alerts["invalid"]) == (1_199, 1)
    write_csv("bad.csv", data | {"size": ["oops"] * 1_200})
    assert "'oops'" in run("diff", "old.fifc", "new.fifc", "bad.csv", status=1).stderr


def test_users_text_stays_inside_a_code_span(data):
    fifc.train(data | {"kind": [HOSTILE] * 300 + data["kind"][300:]}, trees=5).save("new.fifc")
    text = run("diff", "old.fifc", "new.fifc").stdout
    assert "gained `` `@all` <b>\\x1b[2J ``" in text
    assert not re.search("[@<]\\w|\x1b", re.sub(r"(`+).*?(?<!`)\1(?!`)", "", text))


def test_raw_events_go_through_each_models_own_recipe():
    log = ROOT / "examples" / "synthetic_access.log"
    run("train", log, "--by", "client", "--trees", 10, "--model", "old.fifc", "--fresh")
    changed(["threshold", "--alerts", "10%"])
    alerts = as_json(log)["alerts"]
    assert alerts["rows"] == len(fifc.load("new.fifc").score(log)) and alerts["came"] > 0
    Path("half.log").write_text("".join(log.read_text().splitlines(keepends=True)[:700]))
    changed(["train", "half.log"])
    piped = run("diff", "old.fifc", "new.fifc", "-", stdin=log.read_text()).stdout
    assert f"On {alerts['rows']} rows" in piped and as_json(log)["alerts"]["rows"] == alerts["rows"]
    changed(["train", log, "--window", "1h"])
    found = as_json(log)
    assert "different keys or windows" in found["alerts_not_compared"]
    assert {"name": "window", "old": None, "new": "1h"} in found["options"]

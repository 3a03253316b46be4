"""The plain rules: their figures are true, and every place that shows them shows the same."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT, run, write_csv

import fifc
from fifc.compiler.targets import TARGETS
from fifc.model.overview import overview
from fifc.scoring import scan
from fifc.table.source import open_table

RULE = re.compile(
    r"(Now )?(an alert|normal) where (.*?) covers ([\d,]+) rows?, right for ([\d,]+) \((\d+)%\)"
    r"(?:; alerts went from (\d+) to (\d+))?"
    r"(?:; (\d+) labelled normal)?(?:; (\d+) labelled anomaly)?",
    re.IGNORECASE,
)
BACKUPS, BEACONS = range(15), range(15, 45)


@pytest.fixture(scope="module")
def traffic():
    """Backups are odd but harmless. Beacons are ordinary in each column, and yet anomalies."""
    chance = np.random.default_rng(0)
    columns = {
        "bytes": chance.normal(500, 100, 2_000).round(),
        "gap": chance.normal(60, 15, 2_000).round(1),
        "protocol": chance.choice(["https", "http", "dns"], 2_000, p=[0.6, 0.3, 0.1]),
    }
    columns["bytes"][BACKUPS] += 480
    columns["protocol"][BACKUPS] = "rsync"
    columns["gap"][BEACONS], columns["protocol"][BEACONS] = chance.normal(38, 0.5, 30), "dns"
    return {name: cells.tolist() for name, cells in columns.items()}


@pytest.fixture(scope="module")
def verdicts():
    return [0] * 4 + [None] * 11 + [1] * 8 + [None] * 1_977


@pytest.fixture(scope="module")
def taught(traffic, verdicts):
    return fifc.train(traffic, verdicts, trees=30)


def rules_in(text):
    plain = " ".join(re.sub(r"(?m)^\s*(#|//|--|-) ", "", text).split())
    return [found.groups() for found in RULE.finditer(plain)]


def header_of(model, folder, target="python"):
    return model.export(target, folder).files[0].read_text().partition("Regenerate")[0]


def check_figures(model, untaught, data, verdicts, rules):
    """Count each rule's rows again, by the reader of `--where` and the public verdicts."""
    now, before, verdicts = model.is_anomaly(data), untaught.is_anomaly(data), np.array(verdicts)
    for is_change, verdict, condition, *figures in rules:
        rows = scan.matching(open_table(data), model._state.program, condition)
        right = (now[rows] == (verdict.lower() == "an alert")).sum()
        changed = [before[rows].sum(), now[rows].sum()] if is_change else [0, 0]
        labelled = [(verdicts[rows] == side).sum() for side in (0, 1)]
        expected = [len(rows), right, 100 * right // len(rows), *changed, *labelled]
        assert [int((each or "0").replace(",", "")) for each in figures] == expected, condition
        assert 2 * right >= len(rows)


def test_the_figures_in_the_header_are_true(tmp_path, traffic, verdicts, taught):
    header, untaught = header_of(taught, tmp_path), fifc.train(traffic, trees=30)
    rules = rules_in(header)
    assert 3 <= len(rules) == header.count("covers") <= 10
    check_figures(taught, untaught, traffic, verdicts, rules)
    now, before = taught.is_anomaly(traffic), untaught.is_anomaly(traffic)
    words = " ".join(header.replace("#", "").split())
    assert f"flags {now.sum()} of 2,000 training rows" in words
    assert f"cleared {(before & ~now).sum()} alerts and raised {(now & ~before).sum()}." in words


def test_the_rules_say_what_was_taught(taught):
    flagged, changed = overview(taught._state)
    assert "gap <= " in flagged.rules[0].condition and flagged.rules[0].labelled_anomaly >= 6
    cleared = next(rule for rule in changed.rules if not rule.is_alert)
    raised = next(rule for rule in changed.rules if rule.is_alert)
    assert cleared.labelled_normal >= 3 and cleared.alerts == 0 < cleared.untaught_alerts - 5
    assert "gap <= " in raised.condition and raised.alerts >= 20 > raised.untaught_alerts


def test_info_the_report_and_every_target_show_the_same_rules(here, traffic, taught):
    taught.save("model.fifc")
    expected = rules_in(run("info").stdout)
    assert len(expected) == sum(len(each.rules) for each in overview(taught._state))
    for target in TARGETS.keys() - {"cython"}:
        assert rules_in(header_of(taught, here / target, target)) == expected, target
    run("report", write_csv("traffic.csv", traffic), "--output", "report.html")
    page = html.unescape(re.sub("<[^>]*>", " ", (here / "report.html").read_text()))
    assert rules_in(page) == expected


def test_labels_from_other_data_are_described_too(traffic):
    model = fifc.train(traffic, trees=20)
    gaps = [59.0, 60.5, 61.0, 62.5]
    model.teach(
        {"bytes": [5_000, 5_100, 5_200, 5_300], "gap": gaps, "protocol": ["http"] * 4}, [0] * 4
    )
    rule = next(rule for rule in overview(model._state)[1].rules if rule.labelled_normal)
    assert rule.claim.startswith("Now normal where bytes >= ") and rule.labelled_normal == 4
    assert replace(rule, rows=0).figures == "covers no training row; 4 labelled normal"


def test_a_classic_detector_has_rules_for_its_alerts_and_claims_no_learning(traffic, verdicts):
    model = fifc.train(traffic, [None] * 15 + verdicts[15:], detector="zscore")
    flagged, changed = overview(model._state)
    assert flagged.rules and not changed.rules and "cannot learn" in changed.opening


def test_a_format_1_model_is_compared_with_its_own_untaught_forest():
    state = fifc.load(ROOT / "tests" / "frozen" / "format1_forest.fifc")._state
    flagged, changed = overview(state)
    assert f"It flags {(state.sample_scores > state.threshold).sum()} of" in flagged.opening
    assert "cleared" in changed.opening


def test_a_model_with_no_alert_says_so(traffic):
    model = fifc.train(traffic, trees=5, plain=True)
    model.set_rule(fifc.Rule("value", 0.99))
    [flagged] = overview(model._state)
    assert (flagged.opening, flagged.rules) == ("It flags 0 of 2,000 training rows (0%).", ())


def test_the_figures_are_true_of_a_real_table(tmp_path, shared_data):
    data, options = shared_data / "tables" / "thyroid_sick.csv", {"ignore": "Class", "trees": 20}
    model, untaught = fifc.train(data, **options), fifc.train(data, **options)
    is_sick = [line.endswith("sick") for line in data.read_text().splitlines()[1:]]
    verdicts = [int(sick) if row < 120 else None for row, sick in enumerate(is_sick)]
    model.teach(data, verdicts)
    rules = rules_in(header_of(model, tmp_path))
    assert 3 <= len(rules) <= 10
    check_figures(model, untaught, data, verdicts, rules)


def test_in_a_wide_table_the_rule_finds_the_one_column_that_matters():
    rows = np.random.default_rng(1).normal(size=(1_000, 300))
    rows[:10, 217] += 30
    [flagged] = overview(fifc.train(rows, trees=10)._state)
    assert flagged.rules[0].condition.startswith("x217 >= ")
    assert (flagged.rules[0].rows, flagged.rules[0].right) == (10, 10)


def test_an_alert_that_fits_no_rule_has_its_column_named():
    rows = np.random.default_rng(1).normal(size=(100, 3))
    rows[0, 2] = 1e6
    [flagged] = overview(fifc.train(rows, trees=10)._state)
    assert not flagged.rules
    assert flagged.closing.startswith(
        "No short rule sums that up; the columns most often to blame: x2."
    )
    assert flagged.closing.endswith("1 training row tripped one.")


def test_the_header_says_how_raw_events_become_rows(tmp_path, traffic):
    model = fifc.train(traffic, trees=5, derive="recent = mean(bytes, 5 by protocol)")
    header = " ".join(model.export("c", tmp_path).files[0].read_text().replace("//", "").split())
    assert header.index("raw events were given their history") < header.index("WHAT IT FLAGS")
    assert '"recent": from raw events, mean(bytes, 5 by protocol)' in header


@pytest.mark.parametrize("target", ["python", "c", "java", "sql"])
def test_names_and_categories_in_a_rule_stay_text(tmp_path, traffic, target):
    hostile = "*/ \\u000a\nraise SystemExit\n# Regenerate  x"
    protocols = [hostile if each == "rsync" else "https" for each in traffic["protocol"]]
    model = fifc.train({"gap": traffic["gap"], f"p{hostile}": protocols}, [1] * 5 + [None] * 1_995)
    assert any("raise" in rule.condition for rule in overview(model._state)[0].rules)
    text = model.export(target, tmp_path).files[0].read_text()
    header = text[: text.index("COLUMNS AND GUARDS")]
    assert all(line.startswith(text.split()[0]) for line in header.splitlines())
    assert "*/" not in header and "\\" not in header
    assert re.search(r"Regenerate  fifc export .* --checksum \w+\n", header)

import base64
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from support import run, write_csv

import fifc
from fifc.measure import plots
from fifc.table.column import Column

pytestmark = pytest.mark.filterwarnings("error", "ignore::fifc.FifcWarning")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.pictures, self.words = set(), [], []
        self.feed(source)
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            assert not name.startswith("on")
            if name in ("src", "href"):
                self.pictures.append(picture_text(value))

    def handle_data(self, data):
        self.words += data.split()


def picture_text(address):
    svg = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"), validate=True)
    return " ".join(ElementTree.fromstring(svg).itertext())


def reported(rows, *options):
    run("report", write_csv("a.csv", rows), *options)
    return Page(Path("report.html").read_text(encoding="utf-8"))


def counts(count=200, seed=0):
    random = np.random.default_rng(seed)
    odd = np.arange(count) % 20 == 0
    return {"x": random.poisson(20 + 40 * odd), "y": random.poisson(30, count), "label": odd * 1}


def test_the_page_has_every_part_and_is_the_same_each_time(here):
    rows = counts() | {"host": [f"host-{row}" for row in range(200)]}
    untaught, model = fifc.train(rows), fifc.train(rows)
    first = int(model.score(rows).argmax())
    model.teach({name: cells[first] for name, cells in rows.items()}, ["normal"])
    model.save("model.fifc")
    page, source = reported(rows, "--label", "label"), Path("report.html").read_bytes()
    top = int(model.score(rows).argmax())
    cleared = (untaught.is_anomaly(rows) & ~model.is_anomaly(rows)).sum()
    assert f"{top + 1} {model.score(rows)[top]:.4f} " in page.text and f"host-{top}" in page.text
    assert f"cleared {cleared} alert" in page.text and "What the labels changed" in page.text
    assert "Left out: 1 row that the model was taught" in page.text and "Drift None" in page.text
    histogram, _, _, precision_recall, roc = page.pictures
    assert f"cut-off {model.threshold:.4g}" in histogram
    assert "precision" in precision_recall and "false-alarm rate" in roc
    assert run("report", "a.csv", "--label", "label", "-o", "-").stdout_bytes.strip() == source


def test_a_users_text_stays_text(here):
    name, category = '<script>"onload="x', "$\\a{$<b>送\x01"
    rows = {name: [category, "plain"] * 20, "note": ["<iframe>"] * 40}
    model = fifc.train({name: rows[name]})
    model.teach({name: category}, ["anomaly"])
    model.save("model.fifc")
    page = reported(rows | {name: [category, "<svg>"] * 20})
    assert not page.tags & {"script", "iframe", "svg", "link"}
    assert all(text in page.text for text in (name, "<iframe>", "<svg>", r"送\x01"))
    assert "$\\a{$<b>送" in page.pictures[1]


@pytest.mark.parametrize("detector", ["forest", "mad", "lof", "autoencoder", "bayes"])
def test_guarded_and_invalid_rows_with_each_kind_of_detector(here, detector):
    fifc.train(counts(), "label", detector=detector).save("model.fifc")
    rows = counts(seed=1)
    page = reported(rows | {"x": [1e300, "inf", "broken", "", *rows["x"][4:]]})
    assert "2 alerts that tripped a guard" in page.text and "1 invalid row" in page.text
    assert "far outside the usual range" in page.text and "PR-AUC" in page.text


def test_text_and_rating_detectors(here):
    rows = {"say": [f"{word} n{n}" for n in range(20) for word in ("win", "hi")], "y": [1, 0] * 20}
    fifc.train(rows, "y", detector="bayes", text="say").save("model.fifc")
    assert "Not measured" in reported(rows).text
    rows = {"who": [*"abcde"] * 8, "what": sorted([*"stuvwxyz"] * 5), "stars": [1, 2, 5, 4] * 10}
    model = fifc.train(rows, detector="collaborative", user="who", item="what", value="stars")
    model.save("other.fifc")
    assert len(reported(rows, "--model", "other.fifc").pictures) == 4


@pytest.mark.parametrize(
    "values",
    [[], [np.nan], [7, 7], [0, 5e-324], [-1e308, 0, np.inf], [1.7e9, 1.7e9 + 1], [1, 1 + 2e-16]],
)
def test_any_numbers_can_be_drawn(values):
    values = np.array(values, dtype=float)
    for kind in ("number", "time"):
        assert picture_text(plots.among_numbers(Column("x", kind), values, values))
    scores = values[~np.isnan(values)]
    assert "cut-off" in picture_text(plots.score_histogram(scores, scores, 0.5))


def test_a_forest_imported_without_data_has_a_report_but_no_drift(here):
    forest = IsolationForest(n_estimators=10, random_state=0)
    forest.fit(np.column_stack([counts()["x"], counts()["y"]]))
    fifc.from_sklearn(forest, features=["x", "y"]).save("model.fifc")
    page = reported(counts(), "--label", "label")
    assert "Top alerts" in page.text and "PR-AUC" in page.text and "Drift" not in page.text
    assert "imported without data" in run("drift", "a.csv", status=1).stderr


def test_refusals(here, monkeypatch):
    fifc.train(counts()).save("model.fifc")
    write_csv("a.csv", counts())
    for output in ("a.csv", "model.fifc"):
        assert "would overwrite" in run("report", "a.csv", "-o", output, status=1).stderr
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in run("report", "a.csv", status=1).stderr
    assert not Path("report.html").exists()

"""The review page in a real browser, driven by keyboard."""

import re
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from browser import Tab, review_command, start_browser
from selenium.webdriver import Keys
from support import ROOT, needs, run, write_csv

import fifc
from fifc.model.shared import SharedModel
from fifc.options import Reading
from fifc.review.loop import Review
from fifc.review.web.events import Events
from fifc.review.web.page import Page
from fifc.review.web.server import Server

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def browser():
    needs("chromium", "chromedriver")
    with start_browser() as started:
        yield started


@pytest.fixture(autouse=True)
def data(here):
    values = np.random.default_rng(0).normal(size=(300, 2)).round(3)
    values[:6] = 9 + values[:6] / 100  # These six are the oddest rows, and form a group.
    kinds = [MARKUP] * 6 + ["web", "mail"] * 147
    hosts = [f"<i>h-{number}" for number in range(1, 301)]
    write_csv("data.csv", {"host": hosts, "a": values[:, 0], "<b>b": values[:, 1], "kind": kinds})
    run("train", "data.csv", "--trees", 20, "--alerts", "3%")


@contextmanager
def serving(path="data.csv"):
    shared = SharedModel("model.fifc")
    review = Review(shared, shared.state.open_rows(path, Reading()))
    server = Server(Page(review, "ann", Events(path, Reading())))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()


@pytest.fixture
def tab(browser):
    with serving() as address:
        yield Tab(browser, address)


def labels():
    pairs = fifc.load("model.fifc").labels
    return {int(row["host"].partition("-")[2]): verdict for row, verdict in pairs}


def alerts():
    return int(fifc.load("model.fifc").is_anomaly("data.csv").sum())


def test_a_review_from_the_command_to_the_export(browser):
    with review_command("data.csv", "--by", "bob") as (process, address):
        browser.get_log("browser")
        tab = Tab(browser, address)
        first = tab.row
        assert first <= 6 and tab.texts("#queue b")[0] == "6 rows"
        assert f"h-{first}" in tab.text("#context") and tab.texts(".reasons svg")
        run("label", "data.csv", "--where", tab.text("#group code"), "--as", "normal")
        assert sorted(labels()) == [1, 2, 3, 4, 5, 6]
        run("labels", "--undo")

        tab.press("m", "a real scan", Keys.ENTER, "a")
        assert labels() == {first: "anomaly"}
        assert re.match(rf"Saved: labelled row {first} anomaly\. .* came", tab.text("#outcome"))
        assert f"1 anomaly found 1 label {alerts()} alerts" in tab.text("#status")
        assert "anomaly bob a real scan" in tab.text("#nearest")
        second = tab.row
        tab.press("n")
        assert labels() == {first: "anomaly", second: "normal"}
        by, _, notes = fifc.load("model.fifc").labels.given.signatures()
        assert (by, notes) == (["bob", "bob"], ["a real scan", None])

        tab.press("q")
        assert tab.text("#export-command") == "fifc export"
        tab.press(Keys.ENTER)
        assert process.wait(30) == 0
        assert "Labels: 2" in process.stdout.read()
    assert browser.get_log("browser") == []
    loaded = tab.script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert loaded and all(name.startswith(address.partition("?")[0]) for name in loaded)


def test_one_key_labels_a_group_and_undo_gives_back_the_file(tab):
    before, first = Path("model.fifc").read_bytes(), tab.row
    tab.press("l")
    assert first != tab.row <= 6
    tab.press("N")
    assert labels() == dict.fromkeys(range(1, 7), "normal")
    skipped = tab.row
    tab.press("s")
    assert tab.row != skipped
    tab.press("u")
    assert tab.row == skipped
    tab.press("u")
    assert tab.row <= 6 and "Undone" in tab.text("#outcome")
    assert Path("model.fifc").read_bytes() == before


def test_caps_lock_and_a_held_key_label_no_more_than_was_meant(tab):
    key = "document.body.dispatchEvent(new KeyboardEvent('keydown', {bubbles: true, %s}));"
    tab.script(key % "key: 'a', repeat: true" + key % "key: 'N'" + key % "key: 'N'")
    tab.wait(lambda: "Saved" in tab.text("#outcome"))
    assert list(labels().values()) == ["normal"]


def test_a_search_lists_its_rows_and_labels_all_but_single_verdicts(tab):
    tab.press("/", "host in ('<i>h-20', '<i>h-21', '<i>h-22')", Keys.ENTER)
    assert "3 ROWS FOUND" in tab.text("#queue")
    single = tab.row
    tab.press("a")
    assert tab.row != single and "✓ anomaly" in tab.text("#queue")
    tab.press("N")
    assert labels() == {row: "anomaly" if row == single else "normal" for row in (20, 21, 22)}
    assert f"Left alone row {single}," in tab.text("#outcome")
    tab.press("v")
    assert f"{alerts()} ROWS FOUND" in tab.text("#queue")
    tab.press(Keys.ESCAPE)
    assert "UP NEXT" in tab.text("#queue")


def test_a_bad_or_empty_search_says_so(tab):
    tab.press("/", "hots = 1", Keys.ENTER)
    assert "no column 'hots'" in tab.text("#problem")
    tab.press(Keys.ESCAPE, "/", "a > 99", Keys.ENTER, "a")
    assert tab.text("#problem") == "" and "No row meets" in tab.text("#detail")
    assert labels() == {}


def test_the_cut_off_shows_its_alert_count_before_it_is_saved(tab):
    before = alerts()
    tab.press("c", *[Keys.ARROW_LEFT] * 12)
    tab.wait(lambda: "more than now" in tab.text("#preview:not(.stale)"))
    promised = int(tab.text("#preview b").split()[0])
    assert alerts() == before < promised
    tab.press(Keys.ENTER)
    assert alerts() == promised == int(tab.text("#alert-count"))
    tab.press("u")
    assert alerts() == before


def test_a_reload_two_tabs_and_a_command_lose_nothing(browser, tab):
    tab.press("j", "j")
    mine, window = tab.row, browser.current_window_handle
    browser.refresh()
    assert tab.row == mine
    tab.press("a")
    address = browser.current_url
    browser.switch_to.new_window("window")
    other = Tab(browser, re.sub(r"row=\d+", "row=100", address))
    run("label", "data.csv", "--row", 200, "--as", "normal")
    other.press("n")
    browser.close()
    browser.switch_to.window(window)
    assert labels() == {mine: "anomaly", 200: "normal", 100: "normal"}
    tab.press("u")
    assert "another tab" in tab.text("#outcome") and len(labels()) == 3
    run("train", "data.csv", "--ignore", "kind")
    tab.press("u", "u")
    assert labels() == {200: "normal"}
    tab.press("a")
    assert labels() == {200: "normal", mine: "anomaly"}


def test_cells_and_names_stay_text(tab):
    tab.press("m", MARKUP, Keys.ENTER, "a", "/", f"kind = '{MARKUP}'", Keys.ENTER)
    tab.browser.refresh()
    assert MARKUP in tab.text("#detail") and "<b>b" in tab.text("#detail")
    assert not tab.texts("img, i") and tab.browser.title == "data.csv: fifc review"


def test_a_narrow_window_keeps_everything_in_reach(tab):
    tab.resize(360, 640)
    assert tab.script("return document.documentElement.scrollWidth <= innerWidth")
    boxes = "[...document.querySelectorAll('footer button')].map(b => b.getBoundingClientRect())"
    assert tab.script(
        f"return {boxes}.every(b => b.right <= innerWidth && b.bottom <= innerHeight)"
    )
    tab.resize(1280, 900)


def test_a_failed_save_is_shown_and_keeps_the_row_and_the_note(tab, monkeypatch):
    row = tab.row
    with monkeypatch.context() as patch:
        patch.setattr(fifc.limits, "MODEL_FILE_BYTES", 10)
        tab.press("m", "why", Keys.ENTER, "a")
    assert "limit" in tab.text("#problem") and tab.row == row and labels() == {}
    tab.press("n")
    assert fifc.load("model.fifc").labels.given.signatures()[2] == ["why"]


def test_the_end_of_the_queue_and_of_the_server_are_explained(browser):
    write_csv(
        "few.csv", {"host": ["h-1", "h-2"], "a": [9, "x"], "<b>b": [1, 1], "kind": ["web"] * 2}
    )
    with review_command("few.csv") as (process, address):
        tab = Tab(browser, address)
        assert "1 invalid row" in tab.text("#outcome")
        tab.press("n")
        assert "Nothing is left" in tab.text("#detail")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    tab.press("u")
    assert "does not answer" in tab.text("#problem") and labels() == {1: "normal"}


def test_a_table_larger_than_the_review_is_searched_and_counted_whole(browser, monkeypatch):
    monkeypatch.setattr("fifc.model.candidates.MOST_ROWS", 200)
    with serving() as address:
        tab = Tab(browser, address)
        tab.press("/", "kind = web", Keys.ENTER, "N")
        assert len(labels()) == 147
        tab.wait(lambda: tab.texts("#alert-count:not(.stale)"))
        assert int(tab.text("#alert-count")) == alerts()


def test_a_row_that_sums_up_a_log_shows_its_events(browser):
    log = ROOT / "examples" / "synthetic_access.log"
    run("train", log, "--by", "client", "--trees", 10, "--fresh")
    with serving(log) as address:
        tab = Tab(browser, address)
        tab.wait(lambda: tab.texts("#events table"))
        client = tab.texts("#context dd")[0]
        own = [line for line in log.read_text().splitlines() if line.startswith(f"{client} ")]
        assert tab.text("#events h3").endswith(f" {len(own)}")
        first = tab.texts("#events tr:nth-child(2) td")
        assert own[0].split()[6] in first and re.search(r":(\S+)", own[0])[1] in " ".join(first)

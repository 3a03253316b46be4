"""Who may reach the review page."""

import threading
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run, write_csv

import fifc
from fifc.model.shared import SharedModel
from fifc.review.loop import Review
from fifc.review.web import charts
from fifc.review.web.page import Page
from fifc.review.web.server import Server
from fifc.table.column import Column
from fifc.table.source import open_table

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def address(here):
    write_csv("data.csv", {"a": np.random.default_rng(0).normal(size=50)})
    run("train", "data.csv", "--trees", 5)
    server = Server(Page(Review(SharedModel("model.fifc"), open_table("data.csv"))))
    thread = threading.Thread(target=server.run)
    thread.start()
    yield urlsplit(server.address)
    server.stop()
    thread.join()


def send(address, target, body=None, **headers):
    connection = HTTPConnection(address.hostname, address.port)
    connection.request("POST" if body else "GET", target, body, FORM | headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_it_needs_the_token_and_its_own_host_and_origin(address):
    assert address.hostname == "127.0.0.1"
    answer, body = f"/answer?{address.query}", "row=1&verdict=normal"
    refused = [
        *(
            send(address, path)
            for path in ("/", "/view", "/review.js", "/?token=", "/?token=%C3%A9")
        ),
        send(address, "/answer?token=wrong", body),
        send(address, answer, body, Host=f"other.example:{address.port}"),
        send(address, answer, body, Origin="http://other.example"),
        send(address, answer, body, Origin="http://127.0.0.1:1"),
        send(address, answer, body, Origin="null"),
    ]
    assert {status for status, _ in refused} == {403}
    assert send(address, f"{answer}&{body}")[0] == 405
    assert not len(fifc.load("model.fifc").labels)
    assert send(address, answer, body, Origin=f"http://{address.netloc}")[0] == 200
    assert len(fifc.load("model.fifc").labels) == 1


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("answer", "row=51&verdict=normal", "no row 51"),
        ("answer", "row=x&verdict=normal", "needs a row"),
        ("answer", "row=1&verdict=odd", "normal or anomaly"),
        ("answer", "row=1&verdict=normal&whole=1&group=old", "out of date"),
        ("answer", f"row=1&verdict=normal&note={'x' * 3000}", "limit"),
        ("cutoff", "share=200%25", "below 100%"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_request_is_named_and_changes_nothing(address, path, body, cause):
    status, message = send(address, f"/{path}?{address.query}", body)
    assert status == 400 and cause in message
    assert not fifc.load("model.fifc")._state.history


def test_an_address_that_has_outlived_its_row_opens_the_queue(address):
    status, page = send(address, f"/?{address.query}&row=999")
    assert status == 200 and "no row 999" in page and "<h2>Row " in page


def test_rows_that_are_added_to_the_file_during_a_review_are_passed_over(address):
    with Path("data.csv").open("a") as file:
        file.write("99\n")
    status, page = send(address, f"/view?{address.query}&find=a>-99")
    assert status == 200 and "50 rows found" in page


def test_a_search_labels_the_rows_that_meet_it_although_the_file_was_replaced(address):
    write_csv("data.csv", {"a": [7.5, *range(-49, 0)]})
    _, page = send(address, f"/view?{address.query}&find=a>7")
    assert "1 row found" in page
    send(address, f"/answer?{address.query}", "row=1&verdict=anomaly&find=a>7")
    assert list(fifc.load("model.fifc").labels) == [({"a": 7.5}, "anomaly")]


def test_an_answer_says_when_the_row_keeps_the_other_verdict(address):
    run("override", "--always", "a > -99")
    _, page = send(address, f"/answer?{address.query}", "row=1&verdict=normal")
    assert "differs from the label for 1 labelled row" in page


def test_a_port_that_is_taken_is_named(address):
    result = run("review", "data.csv", "--web", "--no-open", "--port", address.port, status=1)
    assert f"cannot listen on port {address.port}" in result.stderr


@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(), min_size=1, max_size=20), st.floats())
def test_any_value_has_a_place_in_its_chart(sample, value):
    chart = charts.among_numbers(Column("x"), np.array(sample), value, np.array(sample))
    if chart is None:
        assert not np.isfinite(sample).any()
        return
    assert max(height for height, _ in chart.bars) == pytest.approx(100)
    assert chart.mark is None if np.isnan(value) else 0 <= chart.mark <= 100
    if np.isfinite(value) and value >= max(filter(np.isfinite, sample)):
        assert chart.mark >= max(chart.others) - 1

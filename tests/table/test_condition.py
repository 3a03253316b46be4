import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fifc
from fifc import FifcError
from fifc.table.condition import matching
from fifc.table.source import open_table

CSV = """\
client;requests;bytes out;agent;service;share;seen
10.0.0.1;150;"1.200,5";Googlebot/2.1;http;0,5;2024-01-01 10:00
10.0.0.2;3;7;curl [x];HTTP ;0,25;2024-01-02 10:00
10.0.0.3;200;?;Mozilla it's;ftp;1,5;2024-01-03 10:00
10.0.0.4;;3;;?;2,5;2024-01-04 10:00
"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("condition") / "clients.csv"
    path.write_text(CSV)
    return open_table(path)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("requests > 100 and agent contains bot", [0]),
        ("service = 'http' or client == 10.0.0.3", [0, 1, 2]),
        ("service != http", [2, 3]),
        ("Requests==3.0", [1]),
        ("requests <> 3", [0, 2, 3]),
        ("requests>=150 && requests<200", [0]),
        ("requests between 3 and 150 and service is http", [0, 1]),
        ("bytes out > 1000", [0]),
        ('"bytes out" < requests', []),
        ("`bytes out` > requests", [0, 1]),
        ("share = '0,25' or share = 1.5", [1, 2]),
        ("agent like '%BOT/_._'", [0]),
        ("agent like bot", []),
        ("agent contains '[x]' or agent endswith 'it''s'", [1, 2]),
        ("agent not contains bot AND client startswith 10.0", [1, 2, 3]),
        ("service in (ftp, 'ssh')", [2]),
        ("requests not in (3, 200)", [0, 3]),
        ("bytes out is blank or service is null", [2, 3]),
        ("requests is not blank", [0, 1, 2]),
        ("not (requests > 100 or share > 2)", [1]),
        ("requests = 3 or requests = 150 and share > 1", [1]),
        ("seen >= 2024-01-02 and seen < '2024-01-03 12:00'", [1, 2]),
    ],
)
def test_conditions(table, condition, rows):
    assert matching(table, condition).tolist() == rows


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("", "expected a column at the end"),
        ("requests", "expected =, !=, <"),
        ("requests >", "expected a value at the end"),
        ("request > 1", "no column 'request'; it has 'client'"),
        ("requests > many", "'many' is not a number"),
        ("agent > 3", "line 2: 'Googlebot/2.1' in column 'agent' is not a number"),
        ("agent contains two words", "goes in quotes"),
        ("(requests > 1", "expected '\\)'"),
        ("agent = it's", "not closed"),
        ("not " * 5_000 + "share > 1", "nested deeper than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(table, condition, message):
    with pytest.raises(FifcError, match=message):
        matching(table, condition)


def test_a_model_gives_its_derived_columns(table):
    model = fifc.train(table, derive=["each = 'bytes out' / requests"])
    assert matching(table, "each > 5", model._state.program.schema).tolist() == [0]


def test_letters_beyond_ascii_match_in_any_case():
    cities = open_table({"city": ["KÖLN", "Ko\u0308ln", "Koln", "МоСкВа", "Straße"]})
    assert matching(cities, "city startswith köl").tolist() == [0, 1]
    assert matching(cities, "city contains МОСК or city endswith SSE").tolist() == [3, 4]  # noqa: RUF001


def test_positions_count_through_every_batch():
    many = open_table({"n": range(600_000)})
    assert matching(many, "n in (5, 599999)").tolist() == [5, 599_999]


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(
            [
                "n",
                "w",
                "=",
                "!=",
                "<",
                "not",
                "in",
                "like",
                "is",
                "(",
                ")",
                ",",
                "1",
                "and",
                "or",
                "'%'",
            ]
        ),
        max_size=7,
    )
)
def test_any_condition_splits_the_rows_or_is_refused(words):
    small, text = open_table({"n": [1, 2, None], "w": ["n", None, "1"]}), " ".join(words)
    with contextlib.suppress(FifcError):
        assert sorted([*matching(small, text), *matching(small, f"not ({text})")]) == [0, 1, 2]

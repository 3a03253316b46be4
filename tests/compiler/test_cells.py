"""Cells that a scorer must read as the library does, or else refuse."""

from functools import cache

import pyarrow as pa
import pytest
from compiler.engines import ENGINES
from compiler.runners import RUNNERS, exported, scorer_of

import fifc


@cache
def german():
    """A point marks thousands in `sent`, and `key` holds bytes that are no text."""
    sent = [f"{row % 9 + 1}.{row * 37 % 900 + 100},5" for row in range(60)]
    keys = [b"\xff\x00"] * 50 + [b"\xfe\x00"] * 10
    return fifc.train({"sent": sent, "key": keys}, category="key", trees=8)


@pytest.mark.parametrize("target", ["python", "cython"])
def test_python_refuses_a_doubtful_point_and_reads_bytes(target):
    scorer = scorer_of(german(), target)
    rows = [{"sent": "1512", "key": key} for key in (b"\xff\x00", b"\xfe\x00", b"\xfd\x00")]
    assert list(map(scorer.score, rows)) == pytest.approx(german().score(rows), abs=1e-12)
    with pytest.raises(ValueError, match="column 'sent' needs a number"):
        scorer.score({"sent": "1.512", "key": "0xff00"})


@pytest.mark.parametrize("target", ["go", "javascript", "java"])
def test_other_languages_refuse_a_doubtful_point(target):
    rows = [{"sent": sent, "key": "0xff00"} for sent in ("1.512", 1512.5)]
    refused, (score, _) = RUNNERS[target](german())(rows)
    assert "needs a number" in refused
    assert score == pytest.approx(german().score(rows[1:])[0], abs=1e-12)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_a_doubtful_point_is_invalid_in_sql(dialect):
    query = (exported(german(), "sql", dialect=dialect) / "scorer.sql").read_text("utf-8")
    for sent, is_invalid in (("1.512", True), ("1512", False), (1512.5, False)):
        (row,) = ENGINES[dialect](query, pa.table({"sent": [sent], "key": ["0xff00"]}))
        assert (row["verdict"] == "invalid") == is_invalid

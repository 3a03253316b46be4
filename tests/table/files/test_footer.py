"""Totals and remarks below a table are not data, and odd last rows are."""

import numpy as np
import pytest
from support import run

import fifc
from fifc.errors import FifcWarning
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.files import delimited
from fifc.table.source import open_table

RNG = np.random.default_rng(0)
LOADS, COUNTS = RNG.uniform(10, 90, 300).round(2), RNG.integers(1, 50, 300)
BODY = "site,load,count\n" + "".join(
    f"{site},{load},{count}\n"
    for site, load, count in zip(["Oslo", "Rome"] * 150, LOADS, COUNTS, strict=True)
)
SUMS = f"{LOADS.sum():.2f},{COUNTS.sum()}"


def rows_in(path, text, *arguments):
    path.write_text(text)
    table = open_table(path, *arguments)
    return sum(map(len, table.batches())), table.notes


@pytest.mark.parametrize("block", [1_000, 1_000_000])
@pytest.mark.parametrize(
    "footer",
    [
        *(f"{name},{SUMS}" for name in ("Total", "", "All sites", "Summe", "合計")),
        f",{LOADS.sum():.2f},",
        "Average,50.1,25",
        "Grand total:,1,2\nMittelwert,3,4",
        "\nFigures are rounded, and provisional.\nAsk the office for more.",
        "Source: the statistics office",
        "(300 rows affected)",
        "\x1a",
    ],
)
def test_a_footer_is_passed_over_with_a_note(footer, block, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    monkeypatch.setattr(delimited, "_BLOCK_PER_COLUMN", 0)
    count, notes = rows_in(tmp_path / "a.csv", BODY + footer)
    assert count == 300
    assert "totals or remarks" in notes[-1]
    assert rows_in(tmp_path / "a.csv", BODY + footer, Reading(footer=False))[0] > 300


@pytest.mark.parametrize(
    "last",
    ["Bern,15000,7000", ",15000,7000", ",50,25", "Oslo,,", "\nOslo,,", "Bern,,", "Total Wine,5,1"],
)
def test_an_odd_last_row_is_data(last, tmp_path):
    assert rows_in(tmp_path / "a.csv", BODY + last)[0] == 301


def test_a_category_is_never_taken_for_a_total(tmp_path):
    text = "grade,x\nGood,1\nAverage,2\n"
    grade = Column("grade", "category", categories=("Average",), counts=(5,), codes=(0, 1))
    assert rows_in(tmp_path / "a.csv", text, Reading(), [grade])[0] == 2
    assert rows_in(tmp_path / "a.csv", text + "Average,3\n")[0] == 3


def test_a_total_is_not_scored(here):
    (here / "a.csv").write_text(f"{BODY}Total,{SUMS}\n")
    assert "trained on 300 rows" in run("train", "a.csv", "--trees", 3).stderr
    scored = run("score", "a.csv")
    assert "Total" not in scored.stdout
    assert "line 302 ('Total" in scored.stderr
    with pytest.warns(FifcWarning, match="totals or remarks"):
        assert len(fifc.load("model.fifc").score("a.csv")) == 300


def ledger(subtotal):
    groups = (
        "".join(f"{name},2024-03-01,{load}\n" for load in LOADS) + subtotal.format(name)
        for name in ("Parks", "Roads", "Water")
    )
    return "office,day,amount\n" + "".join(groups) + "Parks,2024-03-02,5\n"


@pytest.mark.parametrize("block", [1_000, 1_000_000])
@pytest.mark.parametrize("subtotal", ["{} Total,,9000\n", "Total for {},,9000\n", ",Summe,9000\n"])
def test_subtotals_are_passed_over_with_a_note(subtotal, block, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    monkeypatch.setattr(delimited, "_BLOCK_PER_COLUMN", 0)
    count, (note,) = rows_in(tmp_path / "a.csv", ledger(subtotal))
    assert count == 901
    assert "3 subtotals, from line 302" in note
    (batch,) = open_table(tmp_path / "a.csv").pick([300])
    assert batch.lines.tolist() == [303]
    assert rows_in(tmp_path / "a.csv", ledger(subtotal), Reading(footer=False))[0] == 904


def test_a_total_that_is_a_value_is_data(tmp_path):
    assert rows_in(tmp_path / "a.csv", ledger("Total Wine,2024-03-01,9000\n")) == (904, [])
    text = "test,value\nsodium,3\nbilirubin total,1\nSubtotal,4\nsodium,2\n"
    assert rows_in(tmp_path / "a.csv", text)[0] == 3

import json

import numpy as np
import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

import fifc
from fifc.table.column import Column
from fifc.table.files import json_lines
from fifc.table.source import open_table

TEXT = st.text(st.characters(codec="utf-8"), max_size=4) | st.sampled_from(["1,5", "2", "?"])
SCALARS = [st.integers(), st.floats(), st.integers(-9, 9) | st.floats(), TEXT, st.booleans()]
ANYTHING = st.one_of(*SCALARS, st.just([1]), st.just({"in": 1}))
TABLES = st.dictionaries(
    TEXT | st.sampled_from(["a", "^a$", "*"]), st.sampled_from([*SCALARS, ANYTHING]), min_size=1
).flatmap(
    lambda keys: st.lists(
        st.fixed_dictionaries({}, optional={key: keys[key] | st.none() for key in keys}), max_size=5
    )
)


def cells(path):
    table, found = open_table(path), []
    for batch in table.batches():
        for name in table.names:
            rows, problems = batch.typed([Column(name, decimal=",")])
            found.append((name, batch.text([name])[name].tolist(), rows.values(name), problems))
    return found


@given(TABLES, st.sampled_from(["\n", "\r\n", "\r"]))
@example([{"id": 0.5}, {"id": 2**62 + 1}], "\n")
@example([{"a": None}, {"a": True}, {}], "\n")
def test_a_regular_block_gives_the_cells_that_any_other_would(tmp_path_factory, records, end):
    path = tmp_path_factory.mktemp("lines") / "data.jsonl"
    text = "".join(json.dumps(record) + end for record in [{"first": 1}, *records])
    path.write_text(text, newline="")
    regular = cells(path)
    path.write_text(text + " " + end, newline="")  # an empty line makes the block irregular
    assert regular == cells(path)


def test_blocks_may_differ_in_keys_and_types(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "_BLOCK", 500)
    rng = np.random.default_rng(0)
    records = [{"a": int(each), "k": "x"} for each in rng.integers(0, 99, 100)]
    records += [{"a": each, "late": each} for each in rng.normal(size=100)]
    records[150]["a"] = "7"
    path = tmp_path / "data.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    kinds = {type(batch.cells["a"]) for batch in open_table(path).batches()}
    assert kinds == {pl.Series, np.ndarray}
    assert fifc.train(path, trees=5)._state.origin == fifc.train(records, trees=5)._state.origin


def test_a_key_given_twice_counts_with_its_last_value(tmp_path):
    (path := tmp_path / "data.jsonl").write_text('{"a": 1, "a": 2}\n{"a": 3}\n')
    assert cells(path)[0][2] == [2, 3]


def test_short_lines_with_many_keys_come_in_small_batches(tmp_path):
    lines = (f'{{"k{index % 600}": 1}}\n' for index in range(2_500))
    (path := tmp_path / "data.jsonl").write_text("".join(lines))
    assert [batch.lines[0] for batch in open_table(path).batches()] == [1, 1_001, 2_001]

import hashlib
import json
import struct
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fifc
from fifc import limits
from fifc.model.format import LAYOUT

HEADER = 44
FROZEN = Path(__file__).parents[1] / "frozen"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return {"size": rng.normal(size=60), "colour": rng.choice(["red", "blue"], 60).tolist()}


def pick(rows, index):
    return [{name: cells[index] for name, cells in rows.items()}]


@pytest.fixture(scope="module")
def saved(rows, tmp_path_factory):
    model = fifc.train(rows, trees=3, sample_size=8)
    model.teach(pick(rows, 0) + pick(rows, 1), [1, 0])
    path = tmp_path_factory.mktemp("saved") / "model.fifc"
    model.save(path)
    return path


def load_bytes(saved, content):
    path = saved.with_name("altered.fifc")
    path.write_bytes(content)
    return fifc.load(path)


def test_a_loaded_model_scores_and_learns_as_the_saved_one(rows, here):
    model = fifc.train(rows, trees=10)
    model.teach(pick(rows, 0), [1])
    model.save("model.fifc")
    loaded = fifc.load("model.fifc")
    assert np.array_equal(loaded.score(rows), model.score(rows))
    for each in (model, loaded):
        each.teach(pick(rows, 1), [0])
    assert loaded._state.origin == model._state.origin


def test_only_its_owner_can_read_it(saved):
    assert saved.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", sorted(path.stem for path in FROZEN.glob("*.json")))
def test_a_released_format_keeps_its_scores_and_labels(name, tmp_path):
    expected = json.loads((FROZEN / f"{name}.json").read_text())
    model = fifc.load(FROZEN / f"{name}.fifc")
    assert model.score(expected["rows"]) == pytest.approx(expected["scores"], rel=1e-12)
    assert model.threshold == expected["threshold"]
    assert [list(label) for label in model.labels] == expected["labels"]
    model.save(tmp_path / "migrated.fifc")
    migrated = fifc.load(tmp_path / "migrated.fifc")
    assert np.array_equal(migrated.score(expected["rows"]), model.score(expected["rows"]))
    assert list(migrated.labels) == list(model.labels)
    model.teach(expected["rows"][:1], [1])
    assert len(model.labels) == len(expected["labels"]) + 1


@pytest.mark.parametrize("record", LAYOUT, ids=lambda record: record.__name__)
def test_the_format_stores_every_field(record):
    stored = {entry.split("=")[-1] for entry in LAYOUT[record].replace("|", " ").split()}
    assert stored == {field.name for field in fields(record)}


@pytest.mark.parametrize(
    ("name", "model_id"),
    [
        ("bayes", "d1b0f9d2cfeb6f37"),
        ("content", "f3f1ee6787d49f74"),
        ("forest", "2b8907a946988735"),
        ("lof", "f533823a5513f245"),
        ("pca", "969f58977eabe6f5"),
    ],
)
def test_a_released_model_keeps_the_id_that_its_scorers_carry(name, model_id):
    assert fifc.load(FROZEN / f"format1_{name}.fifc")._state.origin.model_id == model_id


def test_other_files_are_refused_with_the_cause(saved, here):
    content = saved.read_bytes()
    with pytest.raises(fifc.FifcError, match=r"version 3.*upgrade"):
        load_bytes(saved, content[:8] + struct.pack("<I", 3) + content[12:])
    with pytest.raises(fifc.FifcError, match="not a fifc model"):
        load_bytes(saved, b"a,b\n1,2\n")
    with pytest.raises(fifc.FifcError, match="fifc train"):
        fifc.load("absent.fifc")
    with Path("huge.fifc").open("wb") as file:
        file.truncate(limits.MODEL_FILE_BYTES + 1)
    with pytest.raises(fifc.FifcError, match="limit"):
        fifc.load("huge.fifc")


@given(st.data())
def test_any_cut_or_flipped_bit_is_noticed(saved, data):
    content = bytearray(saved.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(fifc.FifcError):
        load_bytes(saved, content[:at])
    content[at] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(fifc.FifcError):
        load_bytes(saved, content)


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


ODD_VALUES = [None, -1, 0, 2**62, 1e308, float("nan"), "", "x'\n*/", [], {}, True]


@settings(max_examples=300)
@given(st.data())
def test_an_edited_file_with_a_good_checksum_works_or_is_refused(saved, rows, data):
    content = saved.read_bytes()
    body = msgspec.msgpack.decode(content[HEADER:])
    holder, key = data.draw(st.sampled_from(list(places(body))))
    if isinstance(old := holder[key], bytes) and len(old) >= 8:
        at = 8 * data.draw(st.integers(0, len(old) // 8 - 1))
        word = struct.pack("<q", data.draw(st.sampled_from([-1, -2, 0, 7, 2**62, -(2**63)])))
        holder[key] = old[:at] + word + old[at + 8 :]
    else:
        holder[key] = data.draw(st.sampled_from(ODD_VALUES))
    edited = msgspec.msgpack.encode(body)
    with suppress(fifc.FifcError):
        model = load_bytes(saved, content[:12] + hashlib.sha256(edited).digest() + edited)
        assert not np.isnan(model.score(rows)).any()
        assert len(model.explain(rows)) == 60
        model.export("python", saved.with_name("generated"))
        compile(saved.with_name("generated").joinpath("scorer.py").read_bytes(), "", "exec")
        model.teach(pick(rows, 2), [0])


def test_save_never_drops_labels_that_it_does_not_know(rows, here):
    fifc.train(rows, trees=3).save("model.fifc")
    one, other = fifc.load("model.fifc"), fifc.load("model.fifc")
    one.teach(pick(rows, 0), [1])
    one.save("model.fifc")
    with pytest.raises(fifc.FifcError, match="holds 1 label"):
        other.save("model.fifc")
    assert len(fifc.load("model.fifc").labels) == 1
    for number in (1, 2):
        assert other.save("model.fifc", fresh=True).name == f"model.fifc.{number}"
    assert len(fifc.load("model.fifc.1").labels) == 1


def test_a_model_may_remove_its_own_labels(rows, here):
    model = fifc.train(rows, trees=3)
    model.teach(pick(rows, 0), [1])
    model.save("model.fifc")
    model.forget([0])
    model.save("model.fifc")
    assert not len(fifc.load("model.fifc").labels)


def test_save_leaves_other_files_alone(rows, here):
    Path("data.csv").write_text("a\n1\n")
    with pytest.raises(fifc.FifcError, match="not a fifc model"):
        fifc.train(rows, trees=3).save("data.csv")
    assert Path("data.csv").read_text() == "a\n1\n"


def test_saving_through_a_link_replaces_the_file_and_keeps_the_link(rows, here):
    fifc.train(rows, trees=3).save("real.fifc")
    Path("link.fifc").symlink_to("real.fifc")
    model = fifc.load("link.fifc")
    model.teach(pick(rows, 0), [1])
    model.save("link.fifc")
    assert Path("link.fifc").is_symlink()
    assert len(fifc.load("real.fifc").labels) == 1

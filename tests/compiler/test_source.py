"""The generated source as an auditor reads it, and users' text staying text in it."""

import ast
import re
from dataclasses import replace

import numpy as np
import pytest
from compiler.models import mixed, mixed_columns
from compiler.runners import load
from hypothesis import given, settings
from hypothesis import strategies as st

import fifc
from fifc.compiler.export import source
from fifc.compiler.language import comment
from fifc.compiler.targets.python import PYTHON

PIECES = ["*/", "/*", "\\", "\\u000a", "??/", "\n", "\r", "\x85", "\u2028", "\u202e", "\0", '"""']
PIECES += ["'", "coding:", "cython :", "distutils:", "${", "{{", "%s", "ﬁ", "\U0001f600"]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map("".join)


def text_of(model, target="cython"):
    return next(iter(source(model._state.program, model._state.origin, target).values()))


@settings(max_examples=300)
@given(hostile)
def test_a_comment_holds_nothing_that_a_compiler_acts_on_and_loses_nothing(text):
    safe = comment(text)
    assert safe.isprintable() and comment(safe) == safe
    assert not re.search(r"\\|\*/|/\*|\?\?|\$\{|(coding|cython|distutils)\s*[:=]", safe)
    assert re.sub(r"<U\+([0-9A-F]+)>", lambda hit: chr(int(hit[1], 16)), safe) == text


@given(hostile, st.floats(allow_nan=False))
def test_literals_read_back_exactly(text, number):
    assert ast.literal_eval(PYTHON.string(text)) == text
    assert eval(PYTHON.number(number), {"INFINITY": np.inf}).hex() == number.hex()


def test_identifiers_stay_close_to_the_names():
    names = ["a b", "a-b", "a_b", "class", "2xx", "送信量", "bytesOut", "%", "__init__"]
    expected = ["a_b_1", "a_b_2", "a_b", "class_", "column_2xx", "送信量", "bytes_out", "column"]
    assert PYTHON.identifiers(names) == [*expected, "init"]


@given(
    st.lists(hostile | st.sampled_from(["a", "A", "a_1", "a_2", "if", "if_", "fi"]), unique=True)
)
def test_identifiers_are_distinct_to_the_compiler(names):
    identifiers = PYTHON.identifiers(names)
    assert [ast.parse(f"row.{each}").body[0].value.attr for each in identifiers] == identifiers
    assert len(set(identifiers)) == len(names)


@settings(max_examples=10)
@given(hostile)
def test_no_text_in_a_model_becomes_code(text):
    program, origin = mixed()._state.program, mixed()._state.origin
    columns = [
        replace(
            column,
            name=f"x{text}",
            categories=tuple(f"{each}{text}" for each in column.categories),
            blank_words=(f"{text}.",),
        )
        if column.name == "colour"
        else column
        for column in program.schema.columns
    ]
    renamed = replace(program, schema=replace(program.schema, columns=tuple(columns)))
    forged = replace(origin, **dict.fromkeys(["model_id", "data_hash", "cutoff_rule"], text))
    [printed] = source(renamed, forged, "python").values()
    scorer = {"__name__": "scorer"}
    exec(printed, scorer)
    scorer["self_check"]()
    assert (scorer["MODEL_ID"], f"x{text}" in scorer["FEATURES"]) == (text, True)
    shapes = [
        [*map(type, ast.walk(ast.parse(each)))] for each in (printed, text_of(mixed(), "python"))
    ]
    assert shapes[0] == shapes[1]


def test_the_header_tells_an_auditor_what_she_needs():
    model = mixed()
    header = " ".join(text_of(model).split('\n"""')[0].replace("\n#", " ").split())
    program, origin = model._state.program, model._state.origin
    for fact in (
        f"fifc {fifc.__version__}",
        origin.model_id,
        origin.data_hash,
        f"{origin.labels_hash} (8 normal, 4 anomaly)",
        "fifc export --target cython --name scorer",
        f"2 ^ (-y / {program.scorer.scale})",
        f"above {model.threshold}",
        origin.cutoff_rule,
        '"class" (class_): a number',
        '"ratio": derived as a_b / sent',
        ". Guard: a new category, or blank",
    ):
        assert fact in header


def test_the_trees_name_columns_categories_and_what_feedback_did():
    text = text_of(mixed())
    assert re.search(r'row\.colour .*: +# .*colour is "red".*; \d+ rows, v \d\.\d{3}', text)
    assert re.search(r"else: +# \d+ rows?, v [\d.]+ -> [\d.]+ \(\d+ labelled normal\)", text)
    assert re.search(r"return (\d+)(\d{3}) +# leaf 0\.\d+: path [\d.]+ -> \1\.\2\n", text)


def test_labels_change_weights_and_comments_but_no_random_trees_structure():
    def structure(model):
        trees = re.search(r"def tree_0\(.*?def tree_11\(", text_of(model, "python"), re.DOTALL)[0]
        return re.sub(r" +#.*|return -?\d+", "", trees)

    untaught = fifc.train(mixed_columns(), trees=12, derive=("ratio = a_b / sent",))
    assert structure(untaught) == structure(mixed())


def test_the_source_holds_no_training_row_or_context_cell():
    columns = mixed_columns() | {"note": [f"secret-{row}" for row in range(1_500)]}
    model = fifc.train(columns, [1, *[None] * 1_499], trees=5, ignore=("note",))
    text = "".join(source(model._state.program, model._state.origin, "cython").values())
    printed = set(re.findall(r"\d+\.\d+", text))
    assert "secret" not in text
    assert len(printed & set(map(repr, columns["class"]))) <= 2  # the ends of its usual range


@pytest.mark.parametrize(("rows", "score"), [(2, 0.5), (3, 2 ** (-1 / 1.2073923576))])
def test_tiny_forests_score_as_on_paper(tmp_path, rows, score):
    """The first split all but surely sets the far value apart, at depth 1; c(3) is 1.207."""
    fifc.train({"x": [1e9, 0.25, 0.5][:rows]}, trees=3, keep=("x",)).export("python", tmp_path)
    assert load(tmp_path).score([1e9]) == pytest.approx(score, abs=1e-9)

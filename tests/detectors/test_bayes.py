import math

import pytest
from support import run, write_csv

import fifc

COUNTS = {"errors": [3, 0, 1], "pages": [1, 4, 3]}


def test_counts_equal_a_calculation_on_paper():
    model = fifc.train(COUNTS, [1, 0, 0], detector="bayes")
    errors, pages = math.log((4 / 6) / (2 / 10)), math.log((2 / 6) / (8 / 10))
    assert model.score([[2, 1], [None, 1]]) == pytest.approx([2 * errors + pages, pages])
    assert [reason["column"] for reason in model.explain([[5, 1]])[0]["reasons"]] == ["errors"]


@pytest.mark.parametrize("labels", [None, [0, 0, None], [1, 1, 1]])
def test_it_needs_labels_of_both_kinds(labels):
    with pytest.raises(fifc.FifcError, match="both normal rows and anomalies"):
        fifc.train(COUNTS, labels, detector="bayes")


def test_it_refuses_what_is_not_a_count():
    with pytest.raises(fifc.FifcError, match="'change'"):
        fifc.train(COUNTS | {"change": [-1.5, 2, 0]}, [1, 0, 0], detector="bayes")


def test_new_labels_teach_it_new_words_and_the_command_names_them(here):
    texts = ["win a prize", "see you at lunch", "lunch is late"]
    write_csv("texts.csv", {"message": texts, "spam": [1, 0, 0]})
    shown = run("train", "texts.csv", "--detector", "bayes", "--text", "message", "--label", "spam")
    assert "telling words: win, prize" in shown.stdout
    model, row = fifc.load("model.fifc"), [{"message": "cheap pills"}]
    assert model.score(row) == 0
    model.teach([{"message": "Cheap pills here"}], ["anomaly"])
    assert model.score(row) > 0

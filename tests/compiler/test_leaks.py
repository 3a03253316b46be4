"""No export gives away a column's exact greatest or least value, such as the top salary."""

import re

import numpy as np
import pytest
from support import ROOT

import fifc
from fifc.compiler.export import source
from fifc.compiler.targets import TARGETS
from fifc.model.overview import origin_with_overview

TOP, BOTTOM = 187_654.32, 21_234.56
HASH = re.compile(r"--checksum \w+|\b[0-9a-f]{16,64}\b(?<![0-9]{16})")
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d*)?(?:e[-+]?\d+)?")


def staff(rows, top=TOP, bottom=BOTTOM, sharing=1, top_grade=2):
    """Salaries follow the grade. The first `sharing` rows have the top one."""
    chance = np.random.default_rng(rows)
    grade = chance.integers(0, 3, rows)
    salary = (40_000 + 30_000 * grade + chance.uniform(-9_000, 9_000, rows)).round(2)
    salary[:sharing], salary[-1], grade[:sharing], grade[-1] = top, bottom, top_grade, 0
    years = chance.normal(10, 3, rows).round(3)
    return {
        "salary": salary,
        "grade": np.array(["junior", "senior", "lead", "chief"])[grade],
        "years": years,
    }


def first_and_last(rows, top, bottom):
    return [top, *[None] * (rows - 2), bottom]


CASES = {
    "tiny": (6, {}, None, {}),
    "small": (40, {}, None, {}),
    "large": (1_500, {}, None, {}),
    "shared": (40, {"sharing": 4}, None, {}),
    "alone in its grade": (300, {"top_grade": 3}, None, {}),
    "alone in its entity": (300, {"top_grade": 3}, None, {"per": "grade"}),
    "plain": (40, {}, None, {"plain": True}),
    "labelled normal": (1_500, {}, (0, 0), {}),
    "labelled anomaly": (1_500, {}, (1, 1), {}),
    "far and labelled normal": (1_500, {"top": 9_876_543.21}, (0, 1), {}),
    "derived": (40, {}, None, {"derive": "yearly = salary / (years + 20)"}),
    "per grade": (300, {}, None, {"per": "grade"}),
}


def exports(model):
    program, origin = model._state.program, origin_with_overview(model._state)
    return {
        target: "".join(source(program, origin, target).values())
        for target, chosen in TARGETS.items()
        if chosen.can_print(program)
    }


def assert_absent(text, *secrets):
    numbers = np.array(NUMBER.findall(text), float)
    for secret in secrets:
        assert not numbers[abs(numbers / secret - 1) < 1e-6].size


@pytest.mark.parametrize("case", CASES)
def test_a_forests_source_is_the_same_whatever_the_extremes_last_digits_are(case):
    """So no sum of the numbers in it can give those digits back, however they were made."""
    rows, shape, verdicts, options = CASES[case]
    top, texts = shape.get("top", TOP), []
    for change in (0, 0.01):
        data = staff(rows, **shape | {"top": top + change, "bottom": BOTTOM - change})
        labels = verdicts and first_and_last(rows, *verdicts)
        texts.append(exports(fifc.train(data, labels, trees=6, **options)))
    for target, text in texts[0].items():
        assert_absent(text, top, BOTTOM)
        one, other = (HASH.sub("", each[target]).splitlines() for each in texts)
        assert [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]][:3] == []


@pytest.mark.parametrize("verdicts", [(None, None), (0, 1), (1, 0)])
def test_no_number_in_the_source_is_an_extreme_of_whole_numbers(verdicts):
    data = staff(300)
    data["salary"] = data["salary"].round()
    for text in exports(fifc.train(data, first_and_last(300, *verdicts), trees=6)).values():
        assert_absent(text, round(TOP), round(BOTTOM))


def test_no_number_in_the_source_of_a_series_or_of_history_is_an_extreme():
    for options in ({"series": True}, {"derive": "recent = max(salary, 5 by grade)"}):
        for text in exports(fifc.train(staff(300), trees=6, **options)).values():
            assert_absent(text, TOP, BOTTOM)


@pytest.mark.parametrize("rows", [6, 40, 1_500])
@pytest.mark.parametrize("detector", ["zscore", "mad", "gaussian", "mahalanobis", "pca"])
def test_no_number_in_a_classic_detectors_source_is_an_extreme(detector, rows):
    for text in exports(fifc.train(staff(rows), detector=detector)).values():
        assert_absent(text, TOP, BOTTOM)


@pytest.mark.parametrize("labels", [None, (0, None), (1, None)])
@pytest.mark.parametrize("detector", ["zscore", "mad", "mahalanobis"])
def test_the_cut_off_is_not_the_score_of_the_greatest_value(detector, labels):
    """With one column, anyone can solve the source for the value that scores just the cut-off."""
    salaries = staff(40, top=140_123.45)["salary"]
    verdicts = labels and first_and_last(40, *labels)
    model = fifc.train({"salary": salaries}, verdicts, detector=detector)
    detected = model._state.program.scorer.scores(salaries[:, None])
    assert abs(model.threshold / detected[0] - 1) > 1e-6


def test_a_format_1_model_says_that_its_guards_give_the_extremes_away_until_its_next_label(here):
    model = fifc.load(ROOT / "tests" / "frozen" / "format1_forest.fifc")
    assert "give away" in " ".join(model.export("c").notes)
    model.forget([0])
    assert "give away" not in " ".join(model.export("c").notes)

"""One value is one value, however it is spelled, and whatever rows come with it."""

import unicodedata
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fifc
from fifc import FifcError
from fifc.labels.identity import fingerprints
from fifc.options import Options, Reading
from fifc.table.infer.profile import profile
from fifc.table.rows import Rows, Texts
from fifc.table.source import open_table

RNG = np.random.default_rng(0)
SITES = ["Köln", "New York", "Нижний Новгород", "Straße", "ガス", "서울", "007"]


def trained(values):
    return profile(open_table({"a": values}), Options(category=("a",))).schema.columns[0]


def codes(column, texts):
    return column.encode(Rows(len(texts), texts={column.name: Texts.of(texts)})).tolist()


@cache
def sites():
    return trained(SITES)


@given(
    st.sampled_from(SITES),
    st.sampled_from([str, str.upper, str.lower, str.title]),
    st.sampled_from(["NFC", "NFD"]),
    st.sampled_from([" ", "\xa0"]),
    st.text(" \t\xa0\u3000\u200b\ufeff", max_size=2),
)
def test_a_category_matches_in_every_spelling(site, case, form, space, padding):
    spelled = padding + unicodedata.normalize(form, case(site)).replace(" ", space) + padding
    assert codes(sites(), [spelled]) == [sites().codes[SITES.index(site)]]


def test_other_words_stay_apart():
    assert set(codes(sites(), ["Koln", "Kóln", "NewYork", "カス", "70"])) == {sites().codes[-1]}
    assert codes(sites(), ["7"]) == codes(sites(), ["007"])


def test_east_asian_categories_match_in_either_width():
    column = trained(["ガス", "Pump 2"])
    wide = "\uff30\uff35\uff2d\uff30\u3000\uff12"
    assert codes(column, ["\uff76\uff9e\uff7d", wide]) == list(column.codes[:2])


def test_a_label_knows_its_row_in_any_spelling():
    rows = Rows(3, texts={"a": Texts.of(["Köln", "KO\u0308LN", "Koln"])})
    first, same, other = fingerprints(rows, [sites()])
    assert first == same != other


def test_spellings_in_training_count_as_one_category():
    spellings = ["Köln", "Ko\u0308ln", "KÖLN\xa0", "ABC", "\uff21\uff22\uff23"]
    column = trained(spellings)
    assert (column.categories, column.counts) == (("Köln", "ABC"), (3, 2))
    assert codes(column, spellings) == [column.codes[0]] * 3 + [column.codes[1]] * 2


def test_a_column_of_format_1_matches_as_it_did():
    old = replace(sites(), any_spelling=False)
    assert codes(old, [" KöLN", "KÖLN", "Köln\xa0"]) == [old.codes[0], *[old.codes[-1]] * 2]


def test_a_name_binds_in_every_spelling():
    assert open_table({"GRO\u0308SSE\xa0": [1]}).find("Größe") == "GRO\u0308SSE"


def numbers(path, text, columns=None, **reading):
    path.write_text(text)
    table = open_table(path, Reading(**reading))
    if columns:
        return next(table.rows(columns)).values("a")
    return profile(table, Options()).sample.values("a")


def test_a_point_that_may_part_thousands_is_settled_or_asked_about(tmp_path):
    path = tmp_path / "a.csv"
    for text in ("a;b\n24.888;1\n687;2\n", "a;b\n24.888;1\n1.687;2\n", "a\tb\n24.888\t1\n687\t2\n"):
        with pytest.raises(FifcError, match=r"'24\.888' in column 'a' may have a decimal point"):
            numbers(path, text)
        assert numbers(path, text, decimal=",")[0] == 24_888
    assert numbers(path, "a;b\n24.888;1,5\n687;2\n") == [24_888, 687]
    assert numbers(path, "a;b\n24.888;1.5\n687;2\n") == [24.888, 687]
    assert numbers(path, "a,b\n24.888,1\n687,2\n") == [24.888, 687]
    assert numbers(path, "a\tb\n24.888\t1\n1.687\t2\n") == [24.888, 1.687]


def test_a_mark_that_training_never_saw_is_not_taken_for_thousands(tmp_path):
    path = tmp_path / "a.csv"
    small, large, english = (
        profile(open_table({"a": texts}), Options()).schema.columns
        for texts in (["1,629", "1,5"], ["1.629", "1,5"], ["1.629", "1.5"])
    )
    assert numbers(path, "a,b\n1.512,1\n", small) == [1.512]
    assert next(open_table({"a": ["1.512", "1,512"]}).rows(small)).values("a") == [1.512] * 2
    assert numbers(path, "a;b\n1.512;1\n", large) == [1_512]
    assert numbers(path, "a;b\n1.512,5;1\n", small) == [1_512.5]
    assert numbers(path, "a;b\n1.512;1\n", small, decimal=",") == [1_512]
    for text, columns in (("a;b\n1.512;1\n", small), ("a;b\n1,512;1\n", english)):
        with pytest.raises(FifcError, match="may or may not be thousands"):
            numbers(path, text, columns)


def test_a_record_scores_alike_in_any_batch(tmp_path):
    model = fifc.train({"temp": [*RNG.normal(size=99), None], "x": RNG.normal(size=100)}, trees=5)
    records = [{"Temp": 0.5, "x": 1}, {"temp": 2, "x": 0}, {"TEMP": -1, "x": 2}]
    alone = [model.score([record])[0] for record in records]
    assert model.score(records).tolist() == alone
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(repr, records)).replace("'", '"'))
    assert model.score(path).tolist() == alone
    for batch in ([], records):
        with pytest.raises(FifcError, match="no column 'temp'"):
            model.score([*batch, {"tmep": 1, "x": 0}])


def test_a_key_that_training_records_lacked_may_be_missing():
    records = [{"x": x} | ({"retry": x} if x > 1 else {}) for x in RNG.normal(size=100)]
    model = fifc.train(records, trees=5)
    assert [model.score([record])[0] for record in records[:20]] == list(model.score(records)[:20])

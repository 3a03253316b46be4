"""What training decides about columns, and which rows it keeps."""

import numpy as np
import pandas as pd
import pytest
from support import write_csv

import fifc
from fifc import FifcError, limits
from fifc.options import Options, Reading
from fifc.table import table as tables
from fifc.table.infer.kinds import guess
from fifc.table.infer.profile import profile
from fifc.table.source import open_table
from fifc.table.verdicts import read_verdicts

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=200)


def profiled(data, labels=None, earlier=None, **options):
    options = Options().updated(options)
    return profile(open_table(data, options.reading), options, labels, earlier)


def column(data, **options):
    return profiled({"a": data}, **options).schema.columns[0]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", range(1, 201), "row counter"),
        ("userId", RNG.integers(1_000, size=200), "an id"),
        ("Unnamed: 0", RNG.permutation(900)[:200], "an id"),
        ("transactionid", RNG.permutation(200), "an id"),
        ("y_true", [0, 1] * 100, "label"),
        ("token", [f"k{each:x}" for each in range(200)], "an id"),
        ("note", [f"call back on day {each}" for each in range(200)], "free text"),
        ("mass", [f"{each:.2f} kg" for each in 100 * NOISE], "with a unit"),
        ("seen", pd.date_range("2024-01-01", periods=200), "timestamp"),
        ("day", ["01/02/2024", "03/04/2024"] * 100, "timestamp"),
        ("created_at", 1.7e12 + RNG.integers(10**9, size=200), "timestamp"),
        ("time", [0, *1.7e9 + RNG.integers(10**6, size=199)], "timestamp"),
        ("label", [0, 1] * 100, "label"),
        ("is_fraud", [True, False] * 100, "label"),
        ("fault", [0, 1] * 100, "label"),
        ("Class", ["sick", "negative"] * 100, "label"),
        ("state", ["normal", "anomaly"] * 100, "label"),
        *(
            (name, [0, 1] * 100, "label")
            for name in ("TX_FRAUD", "FraudFound_P", "Machine failure", "IT_B_Label", "Outcome")
        ),
        ("anomaly", [0] * 200, "label"),
        ("TX_FRAUD_SCENARIO", [0, 1, 2, 3] * 50, "label"),
        ("Failure Type", ["No Failure", "Heat", "Power", "Wear"] * 50, "label"),
        ("Invoice NO", RNG.integers(10**6, size=200), "an id"),
        ("DocNo", RNG.integers(10**6, size=200), "an id"),
        ("voucher", [*RNG.integers(7 * 10**6, 8 * 10**6, size=199), "70001AB2"], "an id"),
        ("sport", [*RNG.permutation(60_000)[:199], "0x0008"], "an id"),
        ("Pid", RNG.integers(20, size=200), "an id"),
        ("EventId", [f"E{each}" for each in range(200)], "an id"),
        ("Time", np.sort(RNG.random(200)), "timestamp"),
        ("Time", RNG.integers(0, [24, 60, 60], (200, 3)) @ [10_000, 100, 1], "timestamp"),
        ("posted", 20_240_100 + RNG.integers(1, 32, size=200), "timestamp"),
        ("period", [202_311, 202_312, 202_401, 202_402] * 50, "timestamp"),
        ("measured", 2_024_013_100 + RNG.integers(24, size=200), "timestamp"),
        ("Work Order", RNG.integers(10**6, size=200), "an id"),
        ("SK_ID_CURR", RNG.permutation(900)[:200], "an id"),
        ("type", ["normal", "ddos", "scanning", "xss"] * 50, "label"),
        ("machine_status", ["NORMAL", "NORMAL", "BROKEN", "RECOVERING"] * 50, "label"),
        ("spare", [None, "?"] * 100, "always blank"),
    ],
)
def test_what_is_no_measurement_is_left_out_unless_kept(name, values, reason):
    data = {name: values, "x": NOISE}
    found = profiled(data)
    assert reason in found.left_out[name]
    assert [each.name for each in found.schema.columns] == ["x"]
    kept = profiled(data, keep=[name], dates="day-first")
    assert [each.name for each in kept.schema.columns] == [name, "x"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("uptime", RNG.integers(5 * 10**8, 2 * 10**9, size=200)),
        ("sales_to_date", RNG.integers(30_000, 900_000, size=200)),
        ("bytes", np.sort(RNG.permutation(10**5)[:200]) + 1_700_000_000),
        ("response_time", np.sort(NOISE)),
        ("NO", RNG.permutation(900)[:200]),
        ("SNR", RNG.integers(90, size=200)),
        ("speed_ref", RNG.permutation(900)[:200]),
        ("priority", ["low", "normal", "high", "urgent"] * 50),
        ("constant", [7] * 200),
        ("class", ["first", "second", "third", "crew"] * 50),
        ("y", NOISE),
        ("version", ["1.2.10", "1.10.12"] * 100),
        ("machine_id", ["m1", "m2"] * 100),
        ("EventId", [f"E{each}" for each in RNG.integers(70, size=200)]),
        ("time", RNG.integers(3_000, size=200)),
        ("lines_of_code", RNG.permutation(900)[:200]),
        ("failed", [0] * 200),
        ("failure_count", [0, 1] * 100),
        ("is_default_route", [0, 1] * 100),
        ("travel class", ["first", "second"] * 100),
        ("fraud_score", RNG.random(200)),
    ],
)
def test_a_measurement_is_never_left_out(name, values):
    assert profiled({name: values, "x": NOISE}).left_out == {}


def test_an_array_and_a_lone_counter_lose_no_column():
    array = np.column_stack([np.arange(200), NOISE, np.full(200, np.nan)])
    assert len(profiled(array).schema.columns) == 3
    assert column(range(81)).greatest == 80


def test_fifc_s_own_columns_are_not_features():
    keys = {"client": ["a", "b"] * 100, "requests": NOISE, "typical_path": ["/", "/x"] * 100}
    assert set(fifc.train(keys, trees=1)._state.training.left_out) == {"client", "typical_path"}
    results = {"x": NOISE, "score": NOISE, "verdict": ["normal"] * 200, "reason": [""] * 200}
    assert set(profiled(results).left_out) == {"score", "verdict", "reason"}


def test_categories_go_by_count_then_first_appearance():
    found = column(["z", "Red", " RED ", "b", "red", "", "?", "None", "b"])
    assert (found.categories, found.counts) == (("Red", "b", "z", "None"), (3, 2, 1, 1))
    assert found.blanks == 2


def test_na_is_a_value_only_among_codes():
    assert column(["US", "NA", "DE", "US"]).categories == ("US", "NA", "DE")
    assert column(["red", "NA", "blue", "red"]).blanks == 1


def test_other_spellings_of_a_category_match():
    model = fifc.train({"on": [*"tttf"] * 9, "port": [80, 80, 80, 22] * 9}, category=["port"])
    scores = model.score({"on": ["f", False, " NO", 0], "port": ["22.0", 22, 22.0, " 22"]})
    assert len(set(scores)) == 1
    assert scores[0] > model.score({"on": True, "port": 80})


@pytest.mark.parametrize("rows", [3, 5_000, 60_000])
def test_a_stray_word_is_reported_wherever_it_is(rows):
    data = [*map(str, RNG.integers(50, size=rows)), "oops"]
    with pytest.raises(FifcError, match=f"row {rows + 1}: 'oops' in column 'a' is not a number"):
        column(data)
    assert column(data, blank=["OOPS"]).blanks == 1
    assert column(data, category=["a"]).kind == "category"


@pytest.mark.parametrize(
    ("name", "digits", "code"),
    [
        ("region", [f"{each:02}" for each in range(1, 48)], "0A"),
        ("a", ["10", "12", "18"], "1b"),
        ("a", ["80", "443"], "0x00a6"),
        ("StockCode", ["85123", "22"], "POST"),
    ],
)
def test_one_letter_among_codes_makes_them_categories(name, digits, code):
    (found,) = profiled({name: [*digits * 3_000, code]}).schema.columns
    assert set(found.categories) == {*digits, code}


@pytest.mark.parametrize(
    "name",
    ["Destination Port", "id.resp_p", "MCC", "zip", "EventID", "GL Account", "store_nbr", "BLZ"],
)
def test_codes_of_digits_alone_are_categories(name):
    data = {name: [80, 443, 443, 8080] * 50}
    schema = profiled(data).schema
    assert schema.columns[0].categories == ("443", "80", "8080")
    numbers = profiled(data, number=[name]).schema
    assert numbers.columns[0].greatest == 8080
    assert profiled(data, earlier=numbers).schema.columns[0].kind == "number"


def test_a_code_between_two_usual_ones_is_new():
    model = fifc.train({"port": [80, 443] * 100, "x": NOISE})
    assert model.is_anomaly({"port": [80.0, 139], "x": [0, 0]}).tolist() == [False, True]


@pytest.mark.parametrize(
    "name",
    [
        "days_in_port",
        "avg_ticket",
        "time_decode",
        "Mach number",
        "distinct_user_id",
        "n_port",
        "Cd",
    ],
)
def test_counts_with_a_code_s_word_are_numbers(name):
    assert profiled({name: [1, 2, 3, 5] * 50}).schema.columns[0].kind == "number"


def test_a_formula_keeps_a_code_a_number():
    schema = profiled({"port": [80, 8080] * 9}, derive=["high = port / 1024"]).schema
    assert [each.kind for each in schema.columns] == ["number", "number"]


@pytest.mark.parametrize("typo", ["15O0", "12kg", "n.d."])
def test_a_typo_among_quantities_is_still_reported(typo):
    with pytest.raises(FifcError, match="is not a number"):
        column([*map(str, RNG.integers(1_000, 2_000, size=200)), typo])


def test_a_frequent_word_among_measurements_is_reported_too():
    with pytest.raises(FifcError, match="'ERR' in column 'a'"):
        column([*NOISE, *["ERR"] * 300])
    assert column(["2", "3", "4", "5more"] * 20).kind == "category"


def test_late_rows_settle_types_ranges_and_blanks(tmp_path):
    rows = 70_000
    data = {
        "a": [*RNG.integers(9, size=rows), "1234,5", "?", "inf"],
        "b": [*[""] * rows, "on", "off", "on"],
    }
    found = profiled(write_csv(tmp_path / "late.csv", data))
    a, b = found.schema.columns
    assert (a.decimal, a.greatest, a.blanks, a.blank_words) == (",", 1234.5, 1, ("?",))
    assert (b.categories, b.blanks) == (("on", "off"), rows)


def test_the_sample_is_even_and_does_not_depend_on_batches(monkeypatch):
    data = np.arange(200_000.0)[:, None]
    found = profiled(data)
    sample = found.sample.numbers["x0"]
    assert len(sample) == 50_000
    assert (np.diff(sample) > 0).all()
    assert np.abs(np.histogram(sample, 10)[0] - 5_000).max() < 300
    assert not np.array_equal(profiled(data, seed=1).sample.numbers["x0"], sample)
    monkeypatch.setattr(tables, "_BATCH_CELLS", 1)
    again = profiled(data)
    assert (again.schema, again.data_hash) == (found.schema, found.data_hash)
    np.testing.assert_array_equal(again.sample.numbers["x0"], sample)


def test_the_sample_is_a_copy_and_the_hash_follows_the_data():
    data = np.ones((5, 2))
    found = profiled(data)
    data[0, 0] = 2
    assert found.sample.values("x0") == [1] * 5
    assert profiled(data).data_hash != found.data_hash


def test_labelled_rows_keep_their_context():
    data = {"id": ["a1", "b2", "c3"], "x": [1, 5, 2], "state": ["bad", None, "fine"]}
    found = profiled(data, label="STATE", anomaly=["bad"])
    assert found.anomalous.tolist() == [True, False]
    assert (found.labelled.values("x"), found.labelled.values("id")) == ([1, 2], ["a1", "c3"])
    assert "state" not in found.labelled.texts
    with pytest.raises(FifcError, match="no row is labelled 'bda'"):
        profiled(data, label="state", anomaly=["bda"])
    with pytest.raises(FifcError, match="2 labels for 3 rows"):
        profiled(data, [0, 1])


def test_a_huge_label_column_keeps_its_rare_class():
    x = RNG.normal(size=100_000)
    found = profiled({"x": x, "label": (x > 3).astype(int)}, label="label")
    assert len(found.labelled) == limits.COLUMN_LABELS
    np.testing.assert_array_equal(found.labelled.numbers["x"][found.anomalous], x[x > 3])
    assert "20,000 of the 100,000 labels" in found.notes[0]


def test_verdicts():
    given = [1, True, "Anomaly", "1.0", 0, False, "normal", None, np.nan, "", "?"]
    np.testing.assert_array_equal(read_verdicts(given), [1] * 4 + [0] * 3 + [np.nan] * 4)
    assert read_verdicts(np.array([-1.0, 1.0]), ["-1"]).tolist() == [1, 0]
    for unclear in ([-1, 1], ["sick", "negative"], [1, 2]):
        with pytest.raises(FifcError, match="--anomaly"):
            read_verdicts(unclear)
    with pytest.raises(FifcError, match="may well mean normal"):
        profiled({"x": [1, 5], "is_ok": [0, 1]}, label="is_ok")


def test_derived_columns_have_statistics_and_operands():
    data = {"At": ["13/01/2024 06:00", "02/02/2024 18:00"], "cpu": [6, 8], "load": [2, 0]}
    found = profiled(data, derive=["h = hour(at)", "share = cpu / load"], ignore=["load"])
    _, hour, share = found.schema.columns
    assert [(each.name, each.kind) for each in found.schema.operands] == [
        ("At", "time"),
        ("load", "number"),
    ]
    assert (hour.least, hour.greatest, share.greatest, share.blanks) == (6, 18, 3, 1)
    np.testing.assert_array_equal(found.schema.encode(found.sample), [[6, 6, 3], [8, 18, np.nan]])


def test_unclear_dates_are_refused():
    with pytest.raises(FifcError, match="--dates"):
        profiled({"at": ["01/02/2024", "03/04/2024"]}, derive=["d = weekday(at)"])
    with pytest.raises(FifcError, match="day numbers"):
        profiled({"at": [45294.4, 45296.0]}, derive=["d = weekday(at)"])


def test_retraining_keeps_names_kinds_and_decimal_marks():
    earlier = profiled({"a": ["1,5", "2,5"], "code": ["x", "7"]}).schema
    found = profiled({"A": ["1,500", "2,250"], "code": ["7", "8"]}, earlier=earlier)
    assert found.sample.values("a") == [1.5, 2.25]
    assert found.schema.columns[1].categories == ("7", "8")


def test_a_detector_s_own_columns_are_the_only_features():
    data = {"who": [1, 2], "what": [5, 5], "stars": [3, 4], "x": [0.5, 9]}
    found = profiled(data, user="who", item="what", value="stars")
    assert [each.kind for each in found.schema.columns] == ["category", "category", "number"]
    assert list(found.left_out) == ["x"]


def test_too_many_categories_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", 100)
    with pytest.raises(FifcError, match="past the limit of 100 categories"):
        column(NOISE, category=["a"])


def test_a_status_is_a_feature_beside_a_surer_label():
    data = {"x": NOISE, "default": ["no"] * 190 + ["yes"] * 10}
    assert "label" in profiled(data).left_out["default"]
    data["y"] = ["yes", "no", "no", "no"] * 50
    assert [*profiled(data).left_out] == [*profiled(data, label="y").left_out] == ["y"]


@pytest.mark.parametrize("options", [{}, {"label": "failure"}])
def test_flags_that_follow_a_label_and_tell_its_kinds_are_left_out(options):
    rows = np.arange(200)
    failure, hot, worn, other = 1 * np.array([rows < 20, rows < 8, rows // 10 == 1, rows % 20 == 0])
    measured = {"x": NOISE, "z": NOISE**2, "hot": hot}
    flags = {"K1": hot, "K2": worn, "K3": other}
    found = profiled(measured | {"failure": failure} | flags, **options)
    assert [each.name for each in found.schema.columns] == [*measured, "K3"]
    assert found.left_out["K1"] == "it gives away the label 'failure'"
    # Elsewhere such flags are as likely to be features that predict well.
    for data in ({"failure": failure} | measured | flags, measured | flags | {"failure": failure}):
        assert [*profiled(data, **options).left_out] == ["failure"]


def test_a_lone_flag_in_the_last_column_is_used_and_questioned():
    flag = (np.arange(200) % 25 == 0).astype(int)
    found = profiled({"x": NOISE, "q7": flag})
    assert not found.left_out and "'q7'" in found.notes[0] and "--label" in found.notes[0]
    assert not profiled({"x": NOISE, "q7": flag}, keep=["q7"]).notes
    assert not profiled({"q7": flag, "x": NOISE}).notes
    assert not profiled({"q6": flag[::-1], "x": NOISE, "q7": flag}).notes


@pytest.mark.parametrize("name", ["Conc NO", "Inlet NO"])
@pytest.mark.parametrize("digits", [0, 2])
def test_nitric_oxide_is_no_id(name, digits):
    data = {name: np.round(500 + 100 * NOISE, digits), "b": NOISE}
    assert [each.kind for each in profiled(data).schema.columns] == ["number", "number"]


def test_a_duration_is_used_and_a_time_of_day_is_not():
    clocks = [f"00:{10 + each % 7}:{each % 60:02}" for each in range(200)]
    model = fifc.train(dict.fromkeys(["Call duration", "start"], clocks) | {"b": NOISE}, trees=10)
    usual, long = model.score({"Call duration": ["00:12:33", "26:00:00"], "b": [0, 0]})
    assert usual < model.threshold < long
    [reason, *_] = model.explain({"Call duration": "26:00:00", "b": 0})[0]["reasons"]
    assert (reason["value"], bool(reason["guard"])) == (93_600, True)


def test_a_duration_keeps_its_spelling_in_the_file_and_in_training_again(tmp_path):
    data = {"took": ["0:00:01", "0:01:00", "30:00:00"]}
    fifc.train(data, number="took", trees=3).save(tmp_path / "model.fifc")
    earlier = fifc.load(tmp_path / "model.fifc")._state.training.schema
    assert earlier.columns[0].greatest == 108_000
    assert profiled({"took": [1, 60, 7]}, earlier=earlier).schema.columns[0].is_duration


@pytest.mark.parametrize(("people", "is_feature"), [(30, True), (1_000, False)])
def test_the_names_of_many_customers_stay_out_unless_asked_for(people, is_feature):
    rng = np.random.default_rng(0)
    names = [f"C{each:05}" for each in rng.integers(people, size=10_000)]
    data = {"customer": names, "amount": rng.lognormal(size=10_000)}
    assert ("customer" in fifc.train(data, trees=2).features) == is_feature
    assert "customer" in fifc.train(data, trees=2, per="customer").features


@pytest.mark.parametrize("seed", range(6))
def test_an_array_is_profiled_like_its_columns_one_by_one(seed):
    rng = np.random.default_rng(seed)
    array = rng.normal(size=(rng.choice([50, 130_000]), 5)).astype(rng.choice(["f4", "f8"]))
    for odd in (np.nan, np.inf, -np.inf):
        array[rng.integers(len(array), size=20), rng.integers(5)] = odd
    array = np.asarray(array, order=rng.choice(["C", "F"]))
    found, wanted = profiled(array), profiled({f"x{k}": each for k, each in enumerate(array.T)})
    assert (found.schema, found.data_hash) == (wanted.schema, wanted.data_hash)
    finite = np.where(np.isinf(array), np.nan, array)
    assert [each.least for each in found.schema.columns] == np.nanmin(finite, axis=0).tolist()
    assert [each.blanks for each in found.schema.columns] == np.isnan(array).sum(axis=0).tolist()
    array[:] = 0  # The sample must be a copy.
    np.testing.assert_equal(found.schema.encode(found.sample), wanted.schema.encode(wanted.sample))
    assert found.schema.encode(found.sample).any()


@pytest.mark.parametrize(
    ("words", "share", "kind"),
    [(500, 0.15, "number"), (3, 0.99, "number"), (30, 0.5, "category"), (30, 1.0, "category")],
)
def test_a_long_column_is_judged_by_all_its_cells_wherever_its_words_stand(words, share, kind):
    cells = [f"w{k % words}" if k < share * 20_000 else f"{k}.5" for k in range(20_000)]
    assert guess("a", np.array(cells, object), Reading(), None).column.kind == kind

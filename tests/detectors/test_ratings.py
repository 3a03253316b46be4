from functools import cache

import numpy as np
import pytest
from support import run, write_csv

import fifc

ROLES = {"user": "who", "item": "film", "value": "stars"}
rng = np.random.default_rng(0)
TASTES, TRAITS = rng.normal(size=(80, 2)), rng.normal(size=(61, 2))
TRUTH = 3 + TASTES @ TRAITS.T / 2 + rng.normal(0, 0.3, (80, 1))
FILMS = {"film": [f"f{film}" for film in range(61)], "pace": TRAITS[:, 0], "gore": TRAITS[:, 1]}
# Nobody has rated the last film.
PAIRS = np.divmod(rng.permutation(80 * 60), 60)
RATINGS = {
    "who": np.char.add("u", PAIRS[0].astype(str)),
    "film": np.char.add("f", PAIRS[1].astype(str)),
    "stars": TRUTH[PAIRS] + rng.normal(0, 0.1, 80 * 60),
}
TRAIN = {name: cells[:2_400] for name, cells in RATINGS.items()}
FRESH = {name: cells[2_400:] for name, cells in RATINGS.items()}
BOTH = pytest.mark.parametrize("detector", ["collaborative", "content"])


@cache
def trained(detector):
    films = FILMS if detector == "content" else None
    return fifc.train(TRAIN, detector=detector, item_features=films, **ROLES)


@BOTH
def test_it_expects_unseen_pairs_about_as_well_as_the_noise_allows(detector):
    expected = trained(detector).expect({"who": FRESH["who"], "film": FRESH["film"]})
    assert np.sqrt(np.mean((expected - FRESH["stars"]) ** 2)) < 0.15


@BOTH
def test_the_cut_off_holds_for_new_rows(detector):
    assert trained(detector).is_anomaly(FRESH).mean() < 0.02


def test_an_odd_training_row_cannot_explain_itself():
    stars = TRAIN["stars"].copy()
    stars[5] += 2
    table = TRAIN | {"stars": stars}
    model = fifc.train(table, detector="collaborative", **ROLES)
    assert model.score(table).argmax() == 5
    assert model.expect(table)[5] == pytest.approx(TRAIN["stars"][5], abs=0.4)
    (reason,) = model.explain(table)[5]["reasons"]
    assert (reason["column"], reason["expected"]) == ("stars", model.expect(table)[5])


@BOTH
def test_top_items_are_liked_and_not_yet_rated(detector):
    rated = set(TRAIN["film"][TRAIN["who"] == "u3"])
    films, values = zip(*trained(detector).recommend("u3", top=5), strict=True)
    best = [f"f{film}" for film in np.argsort(-TRUTH[3]) if f"f{film}" not in rated]
    assert set(films) <= set(best[:8])
    assert list(values) == sorted(values, reverse=True)


def test_content_expects_a_film_that_nobody_rated_and_keeps_its_features(tmp_path):
    trained("content").save(tmp_path / "model.fifc")
    model = fifc.load(tmp_path / "model.fifc").retrain(FRESH)
    expected = model.expect({"who": [f"u{user}" for user in range(80)], "film": ["f60"] * 80})
    assert np.corrcoef(expected, TRUTH[:, 60])[0, 1] > 0.95


def test_strangers_get_the_mean_but_no_top_items():
    model = trained("collaborative")
    assert model.expect([{"who": "new", "film": "new"}]) == pytest.approx(TRAIN["stars"].mean())
    with pytest.raises(fifc.FifcError, match="no user 'new'"):
        model.recommend("new")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": "collaborative", "user": "who"}, "--item"),
        ({"detector": "content", **ROLES}, "--item-features"),
        ({"detector": "content", "item_features": {"film": ["x"], "a": [1]}, **ROLES}, "no item"),
        (
            {"detector": "content", "item_features": [{"film": "f1", "a": 1}] * 2, **ROLES},
            "2 times",
        ),
        ({"item_features": FILMS}, "--detector content"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fifc.FifcError, match=message):
        fifc.train(TRAIN, **options)


def test_the_commands(here):
    genres = ["|".join(np.array(["fast", "gory"])[traits > 0]) for traits in TRAITS]
    write_csv("films.csv", {"film": FILMS["film"], "genres": genres})
    write_csv("ratings.csv", TRAIN)
    write_csv("pairs.csv", {"film": ["f60", "=1+1"], "who": ["u3", "u3"]})
    roles = [f"--{role}={name}" for role, name in ROLES.items()]
    run("train", "ratings.csv", "--detector", "content", "--item-features", "films.csv", *roles)
    model = fifc.load("model.fifc")
    assert b"films.csv" not in (here / "model.fifc").read_bytes()

    top = [line.split()[0] for line in run("recommend", "u3", "--top", 3).stdout.splitlines()]
    assert top == ["film", *(film for film, _ in model.recommend("u3", 3))]
    header, first, second = run("expect", "pairs.csv").stdout.splitlines()
    assert header == "film,who,expected"
    assert float(first.split(",")[-1]) == pytest.approx(model.expect("pairs.csv")[0], rel=1e-5)
    assert not second.startswith("=")
    assert "cannot be exported" in run("export", "--target", "python", status=1).stderr


def test_other_detectors_expect_nothing():
    with pytest.raises(fifc.FifcError, match="collaborative"):
        fifc.train({"x": [1.5, 2.5, 4.0]}, detector="zscore").recommend("u3")

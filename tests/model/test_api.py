import multiprocessing
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from support import FIFC, write_csv

import fifc


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "size": rng.lognormal(size=1200),
            "rate": np.where(rng.random(1200) < 0.1, np.nan, rng.normal(size=1200)),
            "colour": rng.choice(["red", "blue", "teal"], 1200, p=[0.7, 0.28, 0.02]),
        }
    )


@pytest.fixture(scope="module")
def model(frame):
    model = fifc.train(frame, trees=30)
    model.teach(frame[:6], [0, 0, 0, 1, 1, 0])
    return model


def test_every_container_gives_the_same_scores(model, frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    scores = model.score(frame)
    assert scores.dtype == np.float64
    for rows in (
        tmp_path / "rows.csv",
        frame.to_dict("list"),
        frame.to_dict("records"),
        frame.to_numpy(),
        frame[["colour", "rate", "size"]].assign(extra=1).rename(columns=str.upper),
    ):
        assert np.array_equal(model.score(rows), scores)
    assert model.score(frame[:0]).shape == (0,)


def test_a_missing_column_and_a_bad_cell_are_named(model, frame):
    with pytest.raises(fifc.FifcError, match="rate"):
        model.score(frame.drop(columns="rate"))
    with pytest.raises(fifc.FifcError, match="size"):
        model.score([{"size": "big", "rate": 0, "colour": "red"}])


def test_renaming_categories_changes_nothing(frame):
    renamed = frame.replace({"red": "z", "blue": "a", "teal": "m"})
    assert np.array_equal(fifc.train(frame).score(frame), fifc.train(renamed).score(renamed))


def test_an_explanation_leads_with_the_odd_column(model, frame):
    for size in (frame["size"].max(), 1e10):
        reason = model.explain([{"size": size, "rate": 0.1, "colour": "red"}])[0]["reasons"][0]
        assert (reason["column"], reason["value"]) == ("size", size)
        assert reason["usual"] == pytest.approx(frame["size"].quantile([0.05, 0.95]), rel=0.05)


def test_constant_data_gives_no_alerts_and_one_row_is_refused():
    rows = np.ones((10, 2))
    model = fifc.train(rows)
    assert np.isfinite(model.score(rows)).all()
    assert not model.is_anomaly(rows).any()
    with pytest.raises(fifc.FifcError, match="row"):
        fifc.train(rows[:1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tress": 5}, "tress"),
        ({"trees": "many"}, "trees"),
        ({"trees": 10**6}, "limit"),
        ({"depth": 99}, "limit"),
        ({"detector": "magic"}, "magic"),
        ({"alerts": 5}, "1%"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_a_bad_option_is_named(frame, options, cause):
    with pytest.raises(fifc.FifcError, match=cause):
        fifc.train(frame, **options)


def test_a_model_reaches_a_spawned_process(model, frame):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        scores = pool.apply(model.score, [frame.to_dict("list")])
    assert np.array_equal(scores, model.score(frame))


def test_the_model_file_is_the_same_whatever_the_locale_hash_seed_or_jobs(frame, here):
    write_csv("data.csv", frame.assign(verdict=[1, 0, 0, 0] + [""] * 1196).to_dict("list"))
    for jobs, locale in (("1", "C"), ("2", "C.UTF-8")):
        subprocess.run(
            [*FIFC, "train", "data.csv", "--label", "verdict", "--jobs", jobs, "--model", jobs],
            env=os.environ | {"PYTHONHASHSEED": jobs, "LC_ALL": locale},
            check=True,
        )
    assert (here / "1").read_bytes() == (here / "2").read_bytes()

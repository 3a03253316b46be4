import numpy as np
import pandas as pd
import pytest

import fifc
from fifc.scoring.metrics import pr_auc

IDS = ["card", "merchant"]


def shops(seed, rows=4_000):
    """Forty shops, each a little rarer than the last, among columns that say nothing."""
    rng = np.random.default_rng(seed)
    shares = 0.95 ** np.arange(40)
    frame = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
    return frame.assign(shop=[f"s{k}" for k in rng.choice(40, rows, p=shares / shares.sum())])


@pytest.mark.parametrize("guilty", [["s0"], ["s17"], ["s9", "s25"]])
def test_any_category_can_be_singled_out(guilty):
    data, fresh = shops(0), shops(1)
    odd = data["shop"].isin(guilty)
    rows = pd.concat([data[odd].groupby("shop").head(5), data[~odd][:15]])
    model = fifc.train(data)
    model.teach(rows, rows["shop"].isin(guilty))
    assert pr_auc(fresh["shop"].isin(guilty).to_numpy(), model.score(fresh)) > 0.9


def payments(seed, rows=20_000):
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.01
    popularity = 1 / np.arange(1, 2_001)
    frame = pd.DataFrame(
        {
            "amount": rng.lognormal(3.5, 0.6, rows) * np.where(fraud, 5, 1),
            "card": [f"c{k}" for k in rng.integers(3_000, size=rows)],
            "merchant": [f"m{k}" for k in rng.choice(2_000, rows, p=popularity / popularity.sum())],
        }
    )
    return frame, fraud


def test_columns_of_ids_do_not_wreck_the_score():
    (data, fraud), (fresh, fresh_fraud) = payments(0), payments(1)
    bare, with_ids = fifc.train(data, ignore=IDS), fifc.train(data, category=IDS)
    for _ in range(2):
        wanted = pr_auc(fresh_fraud, bare.score(fresh))
        assert pr_auc(fresh_fraud, with_ids.score(fresh)) > wanted - 0.05 > 0.3
        asked = bare.suggest(data, 30)
        for model in (bare, with_ids):
            model.teach(data.iloc[asked], fraud[asked])


def test_labels_can_still_single_out_one_id():
    data, fresh = payments(0)[0], payments(1)[0]
    model = fifc.train(data, category=IDS)
    model.teach(data[data["merchant"] == "m40"][:6], [1] * 6)
    assert model.is_anomaly(fresh[fresh["merchant"] == "m40"]).mean() > 0.9
    assert model.is_anomaly(fresh[fresh["merchant"].isin(["m39", "m41"])]).mean() < 0.1


@pytest.mark.parametrize("labels", [1, 2])
def test_one_or_two_anomalies_do_not_make_alerts_of_their_whole_category(labels):
    data = shops(0)[["a", "b"]].assign(ward=["east", *["west"] * 9] * 400)
    model = fifc.train(data)
    east = data[::10][:labels]
    model.teach(pd.concat([east, east.assign(ward="west")]), [1] * labels + [0] * labels)
    assert model.is_anomaly(data).mean() < 0.03

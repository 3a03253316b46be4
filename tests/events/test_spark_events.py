import polars as pl
import pytest
from cluster import frame_of
from events.test_features import requests
from events.test_stream import HISTORY, payments

pytest.importorskip("pyspark")
pytestmark = pytest.mark.filterwarnings("ignore::fifc.FifcWarning")
PAYMENTS = pl.DataFrame(payments()).with_row_index("id").cast({"id": pl.Int64})
REQUESTS = (
    pl.DataFrame(requests())
    .sort("time")
    .with_columns(pl.col("path") + "?token=1", pl.col("bytes_sent") ** 7 / 1e9)
)


@pytest.mark.parametrize(
    "events, options, order",
    [
        (PAYMENTS, {"derive": HISTORY, "series": True}, ["id"]),
        (REQUESTS, {"by": "client", "window": "1h"}, ["window", "client"]),
    ],
    ids=["history and series", "windows"],
)
def test_spark_makes_the_librarys_rows(events, options, order):
    import fifc.spark

    model = fifc.train(events, trees=4, **options)
    scored = pl.DataFrame(fifc.spark.score(model, frame_of(events.to_arrow()), "python").toArrow())
    expected = model.annotate(events).drop("reason")
    assert scored.columns == expected.columns
    for row, wanted in zip(scored.sort(order).to_dicts(), expected.to_dicts(), strict=True):
        assert row == pytest.approx(wanted)


def test_spark_trains_on_raw_events_and_counts_the_unreadable_ones():
    import fifc.spark

    events = PAYMENTS.with_columns(
        fraud=pl.col("id") == 7, card=pl.when(pl.col("id") % 100 != 99).then("card")
    )
    options, frame = {"by": "card", "window": "1h", "trees": 4}, frame_of(events.to_arrow())
    model, expected = (
        fifc.spark.train(frame, "fraud", **options),
        fifc.train(events, "fraud", **options),
    )
    assert model.features == expected.features
    assert (len(model.labels), model.labels.anomalous.sum()) == (len(expected.labels), 1)
    (invalid,) = fifc.spark.score(model, frame, "python").filter("verdict = 'invalid'").collect()
    assert (invalid["card"], invalid["events"]) == (None, 4)

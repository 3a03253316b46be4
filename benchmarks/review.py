"""How long the review page keeps its user waiting, on a small CSV file and on a large one."""

import argparse
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable

import numpy as np
import polars as pl
from harness import print_table, progress

import fifc
from fifc.model.shared import SharedModel
from fifc.options import Reading
from fifc.review.loop import Review
from fifc.review.web.page import Page
from fifc.review.web.queue import Place

COLUMNS = 10


def write_data(rows: int) -> None:
    """Ten numbers, a category and an id. One row in 200 is far out in two of the numbers."""
    rng = np.random.default_rng(0)
    numbers = rng.lognormal(size=(rows, COLUMNS))
    numbers[rng.random(rows) < 0.005, :2] *= 30
    frame = pl.DataFrame(numbers.round(3), orient="row")
    kind = pl.Series(["web", "mail", "dns"])[rng.integers(3, size=rows)]
    frame.with_columns(kind=kind, id=pl.format("host-{}", pl.int_range(rows))).write_csv("data.csv")


def place_in(html: str) -> Place:
    row, group = re.search(r'id="place" data-row="(\d+)" data-group="(\w+)"', html).groups()
    return Place(int(row), group)


def measure(rows: int, answers: int, clock: Callable[[], float]) -> dict[str, float]:
    """The median seconds of each kind of request, without HTTP and the browser."""
    write_data(rows)
    fifc.train("data.csv", ignore="id").save("model.fifc", fresh=True)
    times: dict[str, list[float]] = {}

    def timed(name: str, call: Callable[..., object], *arguments: object) -> object:
        start = clock()
        result = call(*arguments)
        times.setdefault(name, []).append(clock() - start)
        return result

    def start() -> Page:
        shared = SharedModel("model.fifc")
        page = Page(Review(shared, shared.state.open_rows("data.csv", Reading())))
        page.whole(Place(), "token")
        return page

    page = timed("start", start)
    html = page.view(Place())
    for number in range(answers):
        timed("open a row", page.view, place_in(html))
        html = timed("answer", page.answer, place_in(html), number % 3 == 0, False, None)
    timed("search", page.view, Place(find="column_0 > 50 and kind = dns"))
    timed("list all alerts", page.view, Place(find="verdict = anomaly"))
    timed("preview a cut-off", page.preview_cutoff, 0.005, True)
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used")
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 1_000_000])
    parser.add_argument("--answers", type=int, default=20)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    clock, results = time.process_time if options.cpu else time.perf_counter, {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for rows in options.rows:
            progress(f"{rows:,} rows")
            results[rows] = measure(rows, options.answers, clock)
    names = list(results[options.rows[0]])
    lines = [[f"{rows:,}", *(f"{s:.2f}" for s in each.values())] for rows, each in results.items()]
    print_table("Seconds on the review page", ["Rows", *names], lines)


if __name__ == "__main__":
    main()

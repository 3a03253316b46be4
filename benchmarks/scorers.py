"""The exported scorers on raw records and frames with text categories, and the cost of an export.

A peer's time includes its encoding step: scikit-learn's OrdinalEncoder for a frame, and plain
dictionary look-ups, which are far quicker than that, for one record. speed.py covers arrays.
"""

import math
import os
import resource
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType

import harness
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from peers import Peer, all_peers
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import fifc

TABLES = {"nslkdd": ["class", "attack"], "thyroid_sick": ["Class"]}


def build(model: fifc.Model, target: str, folder: Path, **how: bool) -> ModuleType:
    folder = Path(tempfile.mkdtemp(dir=folder))
    model.export(target, folder, **how)
    return harness.import_built(folder, "scorer")


def seconds_a_call(work: Mapping[object, tuple[Callable, Sequence]]) -> dict:
    """Each function on its own rows, which do not repeat, so that branches are not learned."""
    calls = {name: lambda job=job: list(map(*job)) for name, job in work.items()}
    return {name: took / len(work[name][1]) for name, took in harness.best_seconds(calls).items()}


def compared(what: str, data: str, ours: float, theirs: float) -> list[str]:
    return [what, data, f"{ours * 1e6:,.3f}", f"{theirs * 1e6:,.2f}", f"{theirs / ours:,.1f}"]


def with_encoding(peer: Peer, codes: Mapping[str, dict | None]) -> Callable[[dict], object]:
    columns = list(codes.items())

    def score(record: dict) -> object:
        cells = [code.get(record[name], -1) if code else record[name] for name, code in columns]
        return peer.score(np.array([cells], peer.dtype))

    return score


def on_a_table(name: str, path: Path, folder: Path) -> list[list[str]]:
    table = pd.read_csv(path, na_values="?").drop(columns=TABLES[name])
    model = fifc.train(table)
    table, scorer = table[model.features], build(model, "cython", folder)
    texts = list(table.select_dtypes(exclude="number"))
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    encoding = make_column_transformer((encoder, texts), remainder="passthrough")
    pipeline = make_pipeline(encoding, IsolationForest(random_state=0)).fit(table)

    rows, lines = table.sample(100_000, replace=True, random_state=0), []
    arrow = pa.Table.from_pandas(rows, preserve_index=False)
    frames = {
        "an Arrow table": arrow,
        "a polars frame": pl.from_arrow(arrow),
        "a pandas frame of str": rows.astype(dict.fromkeys(texts, "str")),
        "a pandas frame of objects": rows.astype(dict.fromkeys(texts, "object")),
    }
    for frame in frames.values():
        np.testing.assert_allclose(scorer.score_batch(frame), model.score(rows), rtol=0, atol=1e-12)
    work = {kind: (scorer.score_batch, [frame]) for kind, frame in frames.items()}
    # scikit-learn gets whichever kind of pandas frame it scores faster.
    work |= {n: (pipeline.score_samples, [each]) for n, each in enumerate([*frames.values()][2:])}
    took = {key: seconds / len(rows) for key, seconds in seconds_a_call(work).items()}
    for kind in frames:
        what = f"`score_batch`, {kind}; scikit-learn"
        lines.append(compared(what, name, took[kind], min(took[0], took[1])))

    # Not every peer takes blanks, so they get them filled beforehand.
    filled = table.fillna(dict.fromkeys(texts, "")).fillna(0)
    codes = dict.fromkeys(table) | {
        column: {text: code for code, text in enumerate(filled[column].unique())}
        for column in texts
    }
    matrix = np.column_stack([filled[each].map(codes[each] or float) for each in table])
    records, theirs = (each.loc[rows.index[:3_000]].to_dict("records") for each in (table, filled))
    work = {"cython": (scorer.score, records)}
    work["python"] = build(model, "python", folder).score, records
    for index, peer in enumerate(all_peers(matrix, Path(tempfile.mkdtemp(dir=folder)))):
        work[index] = with_encoding(peer, codes), theirs[: 10 if index == 0 else None]
    took = seconds_a_call(work)
    ours, plain = took.pop("cython"), took.pop("python")
    return [
        *lines,
        compared("`score(dict)`; the fastest peer", name, ours, min(took.values())),
        compared("Plain Python, `score(dict)`; scikit-learn", name, plain, took[0]),
    ]


def plain_python(name: str, matrix: np.ndarray, folder: Path) -> list[str]:
    columns = tuple(f"x{column}" for column in range(matrix.shape[1]))
    scorer = build(fifc.train(matrix, keep=columns, number=columns), "python", folder)
    forest, rows = IsolationForest(random_state=0).fit(matrix), harness.draw(matrix, 2_000)
    single_rows = np.split(rows[:10].astype(np.float32), 10)
    took = seconds_a_call(
        {0: (scorer.score, rows.tolist()), 1: (forest.score_samples, single_rows)}
    )
    return compared("Plain Python, `score(list)`; scikit-learn", name, took[0], took[1])


def stable_abi(name: str, matrix: np.ndarray, folder: Path) -> list[list[str]]:
    model = fifc.train(matrix)
    both = {wheel: build(model, "cython", folder, wheel=wheel) for wheel in (True, False)}
    frame = pd.DataFrame(harness.draw(matrix)).add_prefix("x")[model.features]
    lines = []
    for call, rows in (
        ("score", frame[:3_000].to_dict("records")),
        ("score_batch", [frame.values]),
    ):
        took = seconds_a_call({wheel: (getattr(both[wheel], call), rows) for wheel in both})
        lines.append([f"`{call}`", name, *(f"{each * 1e6:,.2f}" for each in took.values())])
    return lines


def export_cost(matrix: np.ndarray, trees: int, folder: Path) -> list[str]:
    """Call it for ever more trees: the peak is that of the largest process so far."""
    model, before = fifc.train(matrix, trees=trees), sum(os.times()[:4])
    model.export("cython", folder / str(trees))
    took = sum(os.times()[:4]) - before
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return [f"{trees:,}", f"{took:.1f}", f"{math.ceil(peak):,}"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="only the frames and the records")
    options = parser.parse_args()
    sets = {name: matrix for name, (matrix, _) in harness.load_sets(options).items()}
    first = next(iter(sets))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not options.quick:  # This comes first, since it reads the peak of all children so far.
            costs = (export_cost(sets[first], trees, folder) for trees in (100, 300, 1_000))
            harness.print_table(f"Export to Cython ({first})", ["Trees", "CPU s", "Peak MB"], costs)
        lines = [
            line
            for name in TABLES
            for line in on_a_table(name, options.data / "tables" / f"{name}.csv", folder)
        ]
        if not options.quick:
            lines += [plain_python(name, matrix, folder) for name, matrix in sets.items()]
        header = ["What; against", "Data", "fifc, us a row", "Peer", "Times"]
        harness.print_table("The scorers on raw rows", header, lines)
        if options.quick:
            return
        header = ["Call", "Data", "Wheel, us", "Ordinary build, us"]
        harness.print_table("The stable ABI", header, stable_abi(first, sets[first], folder))


if __name__ == "__main__":
    main()

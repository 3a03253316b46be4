"""Read labels, and refuse any whose meaning would be a guess."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fifc.arrays import Floats
from fifc.errors import FifcError, require
from fifc.table.column import BOOLEANS
from fifc.table.parse.cells import as_texts, spell
from fifc.table.parse.values import BLANKS
from fifc.table.rows import Texts
from fifc.table.source import Batch, Table, as_cells
from fifc.table.unicode import normalise

NAMED_VERDICTS = {"normal": 0.0, "inlier": 0.0, "anomaly": 1.0, "anomalous": 1.0, "outlier": 1.0}
_VERDICTS = NAMED_VERDICTS | {
    word: float(side) for pair in BOOLEANS for side, word in enumerate(pair)
}
_UNKNOWN = ("", "unknown", *BLANKS)
_NAMED_FOR_NORMAL = re.compile(r"(?:is.?)?(?:normal|ok|good|valid|benign|healthy|inlier|passed)")


def read_verdicts(cells: Any, anomaly: Sequence[str] = ()) -> Floats:
    """1 for an anomaly, 0 for normal and NaN for unknown, from Texts or any sequence.

    With `anomaly`, those values are the anomalies, and any other that is not blank is normal.
    """
    texts = cells if isinstance(cells, Texts) else as_texts(as_cells(cells, "the labels"))
    anomalies = {_plain(spell(word) or "") for word in anomaly}
    verdicts = []
    for word in map(_plain, texts.values):
        if word in anomalies:
            verdicts.append(1.0)
        elif word in _UNKNOWN:
            verdicts.append(np.nan)
        elif anomalies or word in _VERDICTS:
            verdicts.append(0.0 if anomalies else _VERDICTS[word])
        else:
            raise FifcError(
                f"cannot tell which of the labels {', '.join(map(repr, texts.values[:6]))} means "
                "an anomaly; say so with --anomaly VALUE, or use 1 for anomaly and 0 for normal"
            )
    return np.array([*verdicts, np.nan])[texts.codes]


def batch_verdicts(batch: Batch, label: str, anomaly: Sequence[str]) -> Floats:
    texts = batch.text([label])[label]
    require(
        anomaly
        or not _NAMED_FOR_NORMAL.fullmatch(normalise(label))
        or all(normalise(text) in NAMED_VERDICTS for text in texts.values),
        f"in a column called {label!r}, 1 may well mean normal; "
        "say which value is the anomaly with --anomaly VALUE",
    )
    return read_verdicts(texts, anomaly)


def column_verdicts(table: Table, label: str, anomaly: Sequence[str]) -> Floats:
    """The verdict in the column `label` for every row."""
    name = table.find(label)
    parts = (batch_verdicts(batch, name, anomaly) for batch in table.batches())
    return np.concatenate([np.empty(0), *parts])


def no_row_is(anomaly: Sequence[str]) -> str:
    """The error for a mistyped --anomaly value, which would make every label normal."""
    return f"no row is labelled {' or '.join(map(repr, anomaly))}; check --anomaly"


def _plain(text: str) -> str:
    """Normalise a label, and write a whole number such as "+1.0" as "1"."""
    return re.sub(r"^\+?(-?\d+)(?:[.,]0*)?$", r"\1", normalise(text))

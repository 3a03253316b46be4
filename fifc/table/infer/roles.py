"""Which columns say nothing about a row's oddness, or say too much: ids, times and labels."""

import re

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.table.infer.kinds import Guess
from fifc.table.parse.values import DAY_NUMBERS
from fifc.table.rows import Texts
from fifc.table.schema import normalise
from fifc.table.table import Table
from fifc.table.verdicts import NAMED_VERDICTS

_LABEL = "it looks like a label; learn from it with --label"
COUNTER = "a row counter"
TIMESTAMP = "a timestamp"
_ID = "an id"

_LABEL_NAME = re.compile(
    r"(?:(?:is|true|attack|anomaly|class) )?"
    r"(?:labels?|class|target|y|verdict|(?:ground )?truth|anomaly|anomalous|outlier|fraud|attack"
    r"|malicious|spam|abnormal|fraudulent|faulty?|normal|inlier|gt)"
    r"(?: (?:label|flag|type|cat|true))?"
)
_LABEL_WORDS = {*NAMED_VERDICTS, "abnormal", "benign", "malicious", "attack", "ham", "spam"}
_THINGS = (
    "row|line|record|serial|order|invoice|account|ticket|user|customer|session|request|event"
    "|transaction|txn?|employee|patient"
)
_ID_NAME = re.compile(rf"(?:.* )?(?:id|uuid|guid)|id .*|(?:{_THINGS}) ?(?:id|no|nr|num|number)")
_COUNTER_NAME = re.compile(r"|unnamed \d+|index(?: level \d+)?|idx|row|seq|serial|nr|pk|key")
_TIME_NAME = re.compile(
    r"time|date|epoch|stamp|unix|\b(?:t|ts|when|at|created|updated|seen|start|end)\b"
)
_DATE_NAME = re.compile(r"\b(?:date|datetime|timestamp)$")
# These name amounts, which may be as large as a time since 1970.
_AMOUNT_NAME = re.compile(
    r"\b(?:(?:up|down|run|life|cpu|wait|total|response) ?time|elapsed|duration|bytes|\w+ to date)\b"
)
# Fewer rows than this can be all different, or count up, by chance.
_ENOUGH = 8
# An id with up to this many values, such as a machine's, serves as a category.
_FEW_VALUES = 50
_YEAR_2000, _YEAR_2040 = 946_684_800, 2_208_988_800


def written_by_fifc(table: Table) -> dict[str, str]:
    """The reasons to leave out the columns that fifc itself put beside the measurements."""
    results = dict.fromkeys(table.results, "a result of `fifc score` or `labels`")
    return results | dict.fromkeys(table.context, "a key or context from `fifc features`")


def why_not(found: Guess, heading: str, positions: Ints) -> str | None:
    """The reason to leave out a column, given its sample's rows at `positions`."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", heading))).lower()
    if found.column.kind == "time":
        return TIMESTAMP
    if isinstance(found.values, Texts):
        return _why_not_words(found.values, words if heading.strip() else None)
    return _why_not_numbers(found.values, words, positions)


def _why_not_words(texts: Texts, name: str | None) -> str | None:
    values, filled = set(map(normalise, texts.values)), int((texts.codes >= 0).sum())
    if name is None or re.fullmatch(r"unnamed \d+", name):
        return "text with no name in the header"
    if len(values) > 1 and values <= _LABEL_WORDS:
        return _LABEL
    if _LABEL_NAME.fullmatch(name) and (
        len(values) <= 2 or "label" in name or values & {"normal", "normal.", "benign"}
    ):
        return _LABEL
    is_many = len(values) > _FEW_VALUES
    if _ID_NAME.fullmatch(name) and (is_many or len(values) == filled > 2):
        return _ID
    if (is_many and 2 * len(values) > filled) or (filled >= _ENOUGH and len(values) > 0.9 * filled):
        if all(re.fullmatch(r"[-+]?[\d.,]+ ?[^\d\s]{1,8}", text) for text in values):
            return f"numbers with a unit, such as {texts.values[0]!r}; remove the unit to use them"
        return "free text" if sum(text.count(" ") for text in values) >= len(values) else _ID
    return None


def _why_not_numbers(values: Floats, name: str, positions: Ints) -> str | None:
    known = np.isfinite(values)
    values, positions = values[known], positions[known]
    if not len(values):
        return None
    if _LABEL_NAME.fullmatch(name):
        distinct = set(np.unique(values).tolist())
        if len(distinct) == 2 or distinct <= {-1, 0, 1} or ("label" in name and len(distinct) < 20):
            return _LABEL
    if _are_times(values, name):
        return TIMESTAMP
    if not (values == np.floor(values)).all():
        return None
    if _ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name):
        count = len(np.unique(values))
        if count == len(values) > 2 or (count > _FEW_VALUES and _ID_NAME.fullmatch(name)):
            return _ID
    if len(values) >= _ENOUGH and (values - positions == values[0] - positions[0]).all():
        return COUNTER
    return None


def _are_times(values: Floats, name: str) -> bool:
    if not _TIME_NAME.search(name) or _AMOUNT_NAME.search(name):
        return False
    least, greatest = values.min(), values.max()
    return bool(_DATE_NAME.search(name) and least > DAY_NUMBERS[0]) or any(
        _YEAR_2000 / 2 * unit < least < greatest < _YEAR_2040 * unit for unit in (1, 1e3, 1e6, 1e9)
    )

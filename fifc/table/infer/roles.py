"""Which columns say nothing about a row's oddness, or say too much: ids, times and labels."""

import re

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.table.infer import names
from fifc.table.infer.kinds import Guess
from fifc.table.parse.values import DAY_NUMBERS
from fifc.table.rows import Texts
from fifc.table.table import Table
from fifc.table.unicode import normalise

LABEL = "it looks like a label; learn from it with --label"
COUNTER = "a row counter"
TIMESTAMP = "a timestamp"
ID = "an id"
ALWAYS_BLANK = "always blank"

_GOOD = {"normal", "inlier", "benign", "ham", "legit", "legitimate", "genuine"}
_BAD = re.compile(r"anomal|outlier|abnormal|mal(?:icious|ware)|attack|d?dos$|spam|fraud|broken")
_AMOUNT = re.compile(r"\s*[-+]?[\d.,]+ ?[^\d\s]{0,8}\s*")
_PACKED_TIME = re.compile(
    r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:(?:0[1-9]|[12]\d|3[01])(?:[0-5]\d){0,3})?"
)
# Fewer rows than this can be all different, or count up, by chance.
_ENOUGH = 8
# An id with up to this many values, such as a machine's, serves as a category.
_FEW_VALUES = 50
# More people than this are not categories, and their names stay out of the model and its exports.
_MANY_PEOPLE = 500
_YEAR_2000, _YEAR_2040 = 946_684_800, 2_208_988_800


def written_by_fifc(table: Table) -> dict[str, str]:
    """The reasons to leave out the columns that fifc itself put beside the measurements."""
    results = dict.fromkeys(table.results, "a result of `fifc score` or `labels`")
    return results | dict.fromkeys(table.context, "a key or context from `fifc features`")


def why_not(found: Guess, heading: str, positions: Ints) -> str | None:
    """The reason to leave out a column, given its sample's rows at `positions`."""
    name = names.words_of(heading)
    if found.column.kind == "time":
        return TIMESTAMP
    if not isinstance(found.values, Texts):
        return _why_not_numbers(found.values, name, positions)
    if not heading.strip() or re.fullmatch(r"unnamed \d+", name):
        return "text with no name in the header"
    return _why_not_words(found.values, name)


def may_be_seconds(found: Guess, heading: str) -> bool:
    """Whether numbers are named like a time, or are as large as the seconds since 1970 are."""
    words = names.words_of(heading)
    is_named = names.TIME.search(words) or re.search(r"\bsec(?:ond)?s?\b", words)
    return bool(is_named or not (np.asarray(found.values) < _YEAR_2000 / 4).any())


def is_code(found: Guess, heading: str) -> bool:
    """Whether these numbers name things, as ports and account numbers do, and measure nothing."""
    if found.column.kind != "number" or not names.is_of_codes(heading):
        return False
    values = np.asarray(found.values)
    values = values[~np.isnan(values)]
    return bool((values > 1).any() and (values == np.floor(values)).all())


def _why_not_words(texts: Texts, name: str) -> str | None:
    values, filled = set(map(normalise, texts.values)), int((texts.codes >= 0).sum())
    has_normal = any(value.removesuffix(".") in _GOOD for value in values)
    is_nameless = len(values) > 1 and re.fullmatch(r"x\d+", name)
    has_anomaly = len(values) <= _FEW_VALUES and any(map(_BAD.match, values))
    if (has_normal and (has_anomaly or is_nameless)) or _is_label(
        name, len(values), has_normal, filled
    ):
        return LABEL
    is_crowd = len(values) > _MANY_PEOPLE and names.PERSON.fullmatch(name)
    if is_crowd or _is_id(name, len(values), filled):
        return ID
    is_many = len(values) > _FEW_VALUES
    if (is_many and 2 * len(values) > filled) or (filled >= _ENOUGH and len(values) > 0.9 * filled):
        amounts = [text for text in texts.values if _AMOUNT.fullmatch(text)]
        with_unit = [text for text in amounts if not text.strip()[-1].isdigit()]
        if with_unit and 10 * len(amounts) > 9 * len(texts.values):
            return f"numbers with a unit, such as {with_unit[0]!r}; remove the unit to use them"
        return "free text" if sum(text.count(" ") for text in values) >= len(values) else ID
    return None


def _why_not_numbers(values: Floats, name: str, positions: Ints) -> str | None:
    known = np.isfinite(values)
    values, positions = values[known], positions[known]
    if not len(values):
        return None
    if _are_times(values, name):
        return TIMESTAMP
    if not (values == np.floor(values)).all():
        return None
    distinct = np.unique(values)
    is_sign = set(distinct[:4].tolist()) <= {-1, 0, 1}
    if (is_sign or len(distinct) > 1) and _is_label(name, len(distinct), is_sign, _FEW_VALUES):
        return LABEL
    is_unique = len(distinct) == len(values) > 2
    if _is_id(name, len(distinct), len(values)) or (is_unique and names.COUNTER.fullmatch(name)):
        return ID
    if len(values) >= _ENOUGH and (values - positions == values[0] - positions[0]).all():
        return COUNTER
    return TIMESTAMP if _are_packed_times(distinct, name) else None


def _is_label(name: str, count: int, has_verdicts: bool, most_kinds: int) -> bool:
    if count == 1 and names.STATUS.search(name):
        return False
    if names.LABEL_OF_KINDS.search(name) and 0 < count <= most_kinds:
        return True
    return bool(names.LABEL.search(name)) and (0 < count <= 2 or has_verdicts)


def _is_id(name: str, count: int, filled: int) -> bool:
    """A code serves as a category, however many values it has, unless few of them repeat."""
    if names.PROCESS_ID.fullmatch(name):
        return count > 2
    if names.CODE.fullmatch(name):
        return 2 * count > filled > _FEW_VALUES and count > _FEW_VALUES
    return bool(names.ID.fullmatch(name)) and (count > _FEW_VALUES or count == filled > 2)


def _are_times(values: Floats, name: str) -> bool:
    """Whether these are times since 1970, a spreadsheet's days, or the readings of a stopwatch."""
    is_time = names.TIME.search(name) and not names.AMOUNT.search(name)
    if is_time or names.ELAPSED.search(name):
        steps = np.diff(values)
        back, forth = sorted([(steps < 0).sum(), (steps > 0).sum()])
        if forth >= _ENOUGH and 20 * back < forth:
            return True
    if not is_time:
        return False
    # A time that was never set is often 0, which must not make the column a quantity.
    least, greatest = np.quantile(values, [0.05, 0.95], method="nearest")
    return bool(names.DATE.search(name) and least > DAY_NUMBERS[0]) or any(
        _YEAR_2000 / 2 * unit < least < greatest < _YEAR_2040 * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _are_packed_times(distinct: Floats, name: str) -> bool:
    """Whether these whole numbers are times such as 202401, 20240131, 202401311830 or 183059."""
    if len(distinct) > 1 and all(_PACKED_TIME.fullmatch(f"{each:.0f}") for each in distinct):
        return True
    last, before = distinct % 100, distinct // 100 % 100
    is_clock = distinct[0] >= 0 and 600 < distinct[-1] <= 240_000 and max(*last, *before) < 60
    return bool(is_clock and names.TIME.search(name) and len(set(last)) >= 12)

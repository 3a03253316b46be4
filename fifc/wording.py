"""Values, columns and reasons in a person's words."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from fifc.explain import Reason, usual
from fifc.table.rows import Value
from fifc.table.schema import Column

_LONGEST = 60
_LAST_SECOND = 253_402_300_799  # of the year 9999


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def safe(text: str) -> str:
    """Spell out control characters, such as escape, newline and direction marks."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def spell(value: Value, kind: str = "number") -> str:
    if value is None:
        return "blank"
    if isinstance(value, str):
        return shortened(value)
    if kind == "time" and 0 <= value <= _LAST_SECOND:
        return f"{datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%M:%S}"
    if 1e5 <= abs(value) < 1e15:
        return np.format_float_positional(value, precision=2, trim="-")
    return f"{value:.5g}"


def spell_usual(values: Sequence[Value], kind: str = "number") -> str:
    spelled = dict.fromkeys(spell(value, kind) for value in values)
    return (", " if any(isinstance(value, str) for value in values) else " to ").join(spelled)


def describe(reasons: Sequence[Reason]) -> str:
    """For example: bytes = 91000 (usually 200 to 4800); method = PUT (usually GET, POST)"""
    return "; ".join(map(_describe_reason, reasons))


def _describe_reason(reason: Reason) -> str:
    aside = remarks_on(reason)
    return f"{reason['column']} = {spell(reason['value'])}" + (f" ({aside})" if aside else "")


def remarks_on(reason: Reason) -> str:
    remarks = [reason["guard"], reason["usual"] and f"usually {spell_usual(reason['usual'])}"]
    if "expected" in reason:
        remarks[1] = f"expected {reason['expected']:.3g} for this user and item"
    if words := reason.get("words"):
        remarks.append(f"telling words: {', '.join(words)}")
    return ", ".join(str(remark) for remark in remarks if remark)


def describe_column(column: Column) -> str:
    """What training saw in a column."""
    if column.kind == "text":
        parts = [counted(len(column.word_weights), "word")]
    elif column.kind == "category":
        values = counted(len(column.categories), "value")
        parts = [f"{values}, usually {spell_usual(usual(column))}"]
    elif not column.usual:
        parts = ["range unknown"]
    elif column.least == column.greatest:
        parts = [f"always {spell(column.least, column.kind)}"]
    else:
        whole = spell_usual([column.least, column.greatest], column.kind)
        parts = [f"{whole}, usually {spell_usual(column.usual, column.kind)}"]
    if column.formula:
        parts.insert(0, f"= {column.formula}")
    if column.blanks:
        seen_words = column.blank_words if column.kind != "category" else ()
        spellings = [*seen_words, *map(spell, column.blank_numbers)]
        written = f" ({', '.join(spellings)})" if spellings else ""
        parts.append(counted(column.blanks, "blank") + written)
    if column.decimal == ",":
        parts.append("decimal comma")
    return "; ".join(parts)

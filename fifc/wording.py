"""Counts, shares and values in a person's words."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import numpy as np

_LONGEST = 60
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # of the years 1 and 9999


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(noun: str, numbers: Iterable[int], most: int = 10) -> str:
    """For example "row 7", or "rows 7, 9 and 120 more"."""
    spelled = list(map(str, numbers))
    return f"{noun}{'' if len(spelled) == 1 else 's'} {listed(spelled, most)}"


def listed(texts: Iterable[str], most: int = 12) -> str:
    """The first few, and how many more there are."""
    every = list(texts)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def safe(text: str) -> str:
    """Spell out control characters, such as escape, newline and direction marks."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def spell(value: float | str | None, kind: str = "number") -> str:
    if value is None:
        return "blank"
    if isinstance(value, str):
        return shortened(value)
    if kind == "time" and _FIRST_SECOND <= value <= _LAST_SECOND:
        return (datetime(1970, 1, 1) + timedelta(seconds=value)).isoformat(" ", "seconds")
    if 1e5 <= abs(value) < 1e15:
        return np.format_float_positional(value, precision=2, trim="-")
    return f"{value:.5g}"


def spell_usual(values: Sequence[float | str | None], kind: str = "number") -> str:
    spelled = dict.fromkeys(spell(value, kind) for value in values)
    return (", " if any(isinstance(value, str) for value in values) else " to ").join(spelled)

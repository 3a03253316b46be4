"""Who gave each label, when and why. None of it bears on a score, a model id or an export."""

import getpass
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from fifc import limits
from fifc.arrays import Bools, Floats
from fifc.errors import require
from fifc.table.rows import Rows, Texts


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user who has no name.
        return "unknown"


@dataclass(frozen=True)
class Signature:
    """Who makes a change and why, and when, in seconds since 1970. `by` defaults to the login."""

    by: str | None = None
    note: str | None = None
    at: int = field(default_factory=lambda: int(time.time()))

    def __post_init__(self) -> None:
        for name, text in (("name", self.by), ("note", self.note)):
            require(text is None or isinstance(text, str), f"the {name} must be text")
            require(
                len(text or "") <= limits.NOTE_CHARACTERS,
                f"the {name} is longer than the limit of {limits.NOTE_CHARACTERS:,} characters",
            )
        object.__setattr__(self, "by", _storable(self.by) or login_name())
        object.__setattr__(self, "note", _storable(self.note))


@dataclass(frozen=True)
class Provenance:
    """One entry for each label. A label from a format 1 file has blanks, and counts as single.

    `change` is the number of the change in the history that added the label, or 0.
    A `single` verdict was given on that very row, so a bulk command leaves it alone.
    """

    entries: Rows

    def __post_init__(self) -> None:
        require(
            self.entries.numbers.keys() == {"at", "change", "single"}
            and self.entries.texts.keys() == {"by", "note"},
            "the labels do not say who gave them",
        )

    @classmethod
    def of(cls, by: Texts, at: Floats, note: Texts, *, single: bool = True) -> "Provenance":
        numbers = {"at": at, "change": np.zeros(len(at)), "single": np.full(len(at), float(single))}
        return cls(Rows(len(at), numbers, {"by": by, "note": note}))

    @classmethod
    def unknown(cls, count: int) -> "Provenance":
        return cls.of(_repeated(None, count), np.full(count, np.nan), _repeated(None, count))

    @classmethod
    def signed(cls, signature: Signature, count: int, *, single: bool) -> "Provenance":
        by, note = _repeated(signature.by, count), _repeated(signature.note, count)
        return cls.of(by, np.full(count, float(signature.at)), note, single=single)

    @property
    def single(self) -> Bools:
        return self.entries.numbers["single"] > 0

    @property
    def change(self) -> Floats:
        return self.entries.numbers["change"]

    def in_change(self, number: int) -> "Provenance":
        numbers = self.entries.numbers | {"change": np.full(len(self.entries), float(number))}
        return Provenance(replace(self.entries, numbers=numbers))

    def signatures(self) -> tuple[list[str | None], list[str | None], list[str | None]]:
        """Each label's author, time and note, as text."""
        texts, times = self.entries.texts, self.entries.numbers["at"].tolist()
        when = [spell_time(at) or None for at in times]
        return texts["by"].tolist(), when, texts["note"].tolist()


def spell_time(seconds: float) -> str:
    """In UTC. An unknown time, which is 0 or a blank, gives the empty text."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}" if seconds > 0 else ""


def _repeated(text: str | None, count: int) -> Texts:
    return Texts(np.zeros(count, np.int64), (text,)) if text else Texts(np.full(count, -1), ())


def _storable(text: str | None) -> str | None:
    """Bytes of a command line that are not UTF-8 arrive as surrogates, which no file can hold."""
    return (text or "").strip().encode(errors="replace").decode() or None

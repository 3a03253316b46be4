"""Recognise a table that `fifc features` wrote, when it comes back as a file."""

from collections.abc import Sequence

_KEYS = ("client", "domain", "window")


def context_columns(names: Sequence[str]) -> tuple[str, ...]:
    """The columns of such a table that say whose row it is. Any other table has none."""
    typical = [name for name in names if name.startswith("typical_")]
    if not typical or "requests" not in names:
        return ()
    return tuple(name for name in names if name in (*_KEYS, *typical))

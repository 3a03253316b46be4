"""Reasons and columns in a person's words."""

from collections.abc import Sequence

from fifc.scoring.reasons import Reason, usual
from fifc.table.schema import Column
from fifc.wording import counted, spell, spell_usual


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

"""Reasons, guards and columns in a person's words."""

import calendar
import math
from collections.abc import Mapping, Sequence

from fifc.scoring.program import Program
from fifc.scoring.rarity import usual
from fifc.scoring.reasons import Reason
from fifc.table.column import Column
from fifc.table.expressions.tree import CLOCKS
from fifc.table.rows import Value
from fifc.table.schema import Schema
from fifc.wording import counted, percent, spell, spell_usual


def describe(reasons: Sequence[Reason], kinds: Mapping[str, str] = {}) -> str:
    """For example: bytes = 91000 (usually 200 to 4800, and under 1% of rows are as far out)"""
    spelled = [(each, kinds.get(each["column"], "number")) for each in reasons]
    cells = [f"{each['column']} = {spell(each['value'], kind)}" for each, kind in spelled]
    if len(reasons) > 1 and "together" in reasons[0]:
        return f"{' with '.join(cells)} (a rare combination)"
    return "; ".join(
        cell + (", {}" if "context" in each else " ({})").format(remarks_on(each, kind))
        for cell, (each, kind) in zip(cells, spelled, strict=True)
    ).replace(" ()", "")


def remarks_on(reason: Reason, kind: str = "number") -> str:
    """What there is to say of a reason's cell, after its name and value."""
    if "context" in reason:
        return ", ".join(filter(None, [_in_context(reason), _learned(reason)]))
    if "learned" in reason:
        return _learned(reason)
    if "together" in reason:
        others = " and ".join(reason["together"])
        return f"rare together with {others}" if others else "few rows are near it"
    if "expected" in reason:
        normally = f"expected {reason['expected']:.3g} for this user and item"
    elif reason["usual"]:
        normally = f"usually {spell_usual(reason['usual'], kind)}"
    else:
        normally = "usually blank" if "share" in reason and reason["value"] is not None else ""
    words = ", ".join(reason.get("words", ()))
    remarks = [reason["guard"], normally, _how_rare(reason), words and f"telling words: {words}"]
    return ", ".join(filter(None, remarks))


def _how_rare(reason: Reason) -> str:
    if "share" not in reason or (reason["guard"] and not reason["share"]):
        return ""
    if not reason["share"]:
        return "never seen in training"
    if isinstance(reason["value"], float) and reason["usual"]:
        return f"at most {percent(reason['share'])} of rows are as far out"
    return f"in {percent(reason['share'])} of rows"


def _in_context(reason: Reason) -> str:
    context = reason["context"]
    named = " and ".join(_context(name, value) for name, value in context.items())
    if not reason["usual"]:
        return f"which is all but never seen with {named}"
    normally = f"usually {spell_usual(reason['usual'])}"
    is_one_name = [type(value) for value in context.values()] == [str]
    where = (
        f"where {named.replace(' = ', ' ', 1)} is {normally}"
        if is_one_name
        else f"where it is {normally} for {named}"
    )
    remarks = ", ".join(filter(None, [reason["guard"], _how_rare(reason)]))
    return f"{where} ({remarks})" if remarks else where


def _context(name: str, value: Value) -> str:
    if name.startswith("weekday(") and isinstance(value, float) and value in range(7):
        return f"{name} = {calendar.day_name[int(value)]}"
    return f"{name} = {spell(value)}"


def _learned(reason: Reason) -> str:
    if "learned" not in reason:
        return ""
    labels = "label" if len(reason["like"]) == 1 else "labels"
    return f"learned: {reason['learned']}, like {labels} {', '.join(map(str, reason['like']))}"


def describe_guards(program: Program) -> dict[str, str]:
    """When each guard trips, by the name of its column."""
    guarded = (guard.column for guard in program.guards.each(program.schema))
    return {program.schema.columns[index].name: describe_guard(program, index) for index in guarded}


def describe_guard(program: Program, index: int) -> str:
    """When the guard of that matrix column trips."""
    guards, column = program.guards, program.schema.columns[index]
    low, high = float(guards.low[index]), float(guards.high[index])
    if column.marks_empty_cells:
        tests = ["values that training all but never saw"]
    elif column.kind == "category":
        has_rare = any(code > high for code in column.codes[:-1])
        tests = (
            ["a rare or new category" if has_rare else "a new category"] if high < math.inf else []
        )
    else:
        tests = [
            f"{side} {end}" for side, end in (("below", low), ("above", high)) if math.isfinite(end)
        ]
    text = ", or ".join([*tests, "blank"] if guards.no_blank[index] else tests)
    is_exempting = any(each.column == index for each in guards.exemptions)
    return f"{text}, unless like a row labelled normal" if is_exempting else text


def describe_column(column: Column, schema: Schema) -> str:
    """What training saw in a column, and what it is judged against."""
    if column.kind == "text":
        parts = [counted(len(column.word_weights), "word")]
    elif column.kind == "category":
        normally = spell_usual(usual(column, schema.training_rows)) or "blank"
        parts = [f"{counted(len(column.categories), 'value')}, usually {normally}"]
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
    checks = [each for each in schema.columns if each.checks == column.name]
    if others := dict.fromkeys(
        name for each in checks for name in each.reads if name != column.name
    ):
        parts.append(f"judged given {', '.join(others)}")
    return "; ".join(parts)


def describe_operand(operand: Column, schema: Schema) -> str:
    """Why a column is read, although the detector does not see it."""
    if judged := [e.checks for e in schema.columns if e.is_baseline and operand.name in e.reads]:
        return f"{counted(len(operand.categories), 'baseline')} for {', '.join(judged)}"
    uses = [
        (part.operation, each.checks)
        for each in schema.columns
        if each.checks and each.expression
        for part in each.expression.walk()
        if part.operation in CLOCKS and part.columns() == [operand.name]
    ]
    if not uses:
        return "read only for formulas"
    clocks, explained = (dict.fromkeys(each) for each in zip(*uses, strict=True))
    return f"used through its {' and '.join(clocks)}, to judge {', '.join(explained)}"

"""The Java target: its spellings, and classes that fit the JVM."""

import re
from typing import Any

from fifc.compiler.context import RenderContext
from fifc.compiler.language import SPELLINGS, TYPES, Language
from fifc.compiler.outline import Definition
from fifc.compiler.targets.java_batch import batch_tables
from fifc.errors import require

# HotSpot compiles no method of over 8,000 bytes, and a class holds 65,535 constants. A character
# of code makes about a byte, and three or more make a constant.
_METHOD_CHARACTERS, _CLASS_CHARACTERS = 6_000, 100_000
# A string constant holds 65,535 bytes, and a character takes up to 6.
_STRING_CHARACTERS = 10_000
_CLASSES_IN_USE = """
    ArrayList Arrays AssertionError Batch BigDecimal Boolean CharSequence Character ChronoField
    Collections Column Date Double Enum HashMap IllegalArgumentException Instant Integer List
    LocalDate LocalDateTime Locale Map Mask Math Number Object ObjIntConsumer Predicate String
    System TemporalAccessor ZoneOffset
"""
_KEYWORDS = """
    _ abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while
"""


def _string(text: str) -> str:
    """Escapes are octal, because javac turns \\u000a into a line break before it reads a string."""
    if len(text) > _STRING_CHARACTERS:
        return f"{_string(text[:_STRING_CHARACTERS])}.concat({_string(text[_STRING_CHARACTERS:])})"
    text = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"{}"'.format(re.sub(r"[\0-\x1f\x7f]", lambda hit: f"\\{ord(hit[0]):03o}", text))


def _in_ascii(source: str) -> str:
    """Before Java 18, javac reads a file in the encoding of whatever locale it runs in."""

    def escape(hit: re.Match[str]) -> str:
        return "\\u" + hit[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return re.sub(r"[^\0-\x7f]+", escape, source)


_SPELLINGS = SPELLINGS | {
    "nan": "NaN",
    "infinity": "Infinity",
    "column": "row[{0}]",
    "cells": "{0}",
    **{name: f"Math.{SPELLINGS[name]}" for name in ("exp", "log", "sqrt", "pow", "floor")},
    "abs": "Math.abs({0})",
    "blank": "Double.isNaN({0})",
    "score_of": "Math.pow(2, -{0} / {1})",
    "array": "double[] {0} = new double[{1}];",
    "table start": "static final double[] {0} = parseTable(",
    "table line": '    "{0}," +{1}',
    "table break": '    "",',
    "table end": '    "");',
}
JAVA = Language(
    _string,
    _SPELLINGS,
    TYPES | dict.fromkeys(("row", "writable_row", "numbers", "writable_numbers"), "double[] {0}"),
    frozenset(("features", "model_id", "threshold")),
    rename=str.upper,
    largest_function=_METHOD_CHARACTERS,
)


def class_name(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def check_name(name: str) -> None:
    own = re.fullmatch(r"Part\d+", class_name(name))
    require(
        not own and class_name(name) not in _CLASSES_IN_USE.split(),
        f"a class named {class_name(name)} would hide one that it uses; choose another --name",
    )


def variables(context: RenderContext) -> dict[str, Any]:
    package = context.options["package"]
    require(
        not package
        or all(
            re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", part) and part not in _KEYWORDS.split()
            for part in package.split(".")
        ),
        f"{package!r} is not a Java package name, such as com.example.alerts",
    )
    return {
        "class_name": class_name(context.name),
        "package": package,
        "classes": _classes,
        "batch_tables": batch_tables,
        "in_ascii": _in_ascii,
    }


def _classes(definitions: list[Definition]) -> list[list[Definition]]:
    """Each class extends the next one, so a method can call any that comes after it."""
    classes, room = list[list[Definition]](), 0
    for each in definitions:
        if each.size > room:
            classes.append([])
            room = _CLASS_CHARACTERS
        classes[-1].append(each)
        room -= each.size + len(each.declaration)
    return classes

"""The Go target's spellings."""

from fifc.compiler.language import SPELLINGS, Language
from fifc.compiler.targets.c import C
from fifc.errors import require

_NO_PACKAGE_NAMES = """
    break case chan const continue default defer else fallthrough for func go goto if import init
    interface main map package range return select struct switch type var
"""
_SPELLINGS = SPELLINGS | {
    "nan": "nan",
    "infinity": "infinity",
    "null": "nil",
    "column": "row[{0}]",
    "cells": "{0}[:]",
    # The conversion keeps Go from fusing a product with an addition. It turns x / 2 into one too.
    **{each: f"float64{SPELLINGS[each]}" for each in ("*", "/", "/ constant")},
    "abs": "math.Abs({0})",
    "exp": "math.Exp(if_finite({0}))",
    "log": "logarithm({0})",
    "sqrt": "math.Sqrt({0})",
    "pow": "power({0}, {1})",
    "floor": "math.Floor({0})",
    "blank": "math.IsNaN({0})",
    "choose": "choose({0}, {1}, {2})",
    "score_of": "math.Exp2(-float64({0}) / {1})",
    "function": "func {0} {{",
    "let": "var {0} = {1}",
    "array": "{0} := make([]float64, {1})",
    "for": "for {0} := 0; {0} < {1}; {0}++ {{",
    "while": "for {0} {{",
    "if": "if {0} {{",
    "return": "return {0}",
    "do": "{0}",
    "table start": "var {0} = []float64{{",
    "table end": "}}",
}
_TYPES = {
    "number": "{0} float64",
    "integer": "{0} int",
    "nothing": "{0}",
    # An array, unlike a slice, needs no bounds check at each split.
    **dict.fromkeys(("row", "writable_row"), "{0} *[slots]float64"),
    **dict.fromkeys(("numbers", "writable_numbers"), "{0} []float64"),
}
# The compiler's time grows faster than a function's length.
GO = Language(C.string, _SPELLINGS, _TYPES, rename="at_{}".format, largest_function=20_000)


def package_name(name: str) -> str:
    """Go would leave a file such as my_test.go or my_windows.go out of a build."""
    return name.replace("_", "").lower()


def check_name(name: str) -> None:
    require(
        package_name(name) not in _NO_PACKAGE_NAMES.split(),
        f"a Go package cannot be named {package_name(name)}; choose another --name",
    )

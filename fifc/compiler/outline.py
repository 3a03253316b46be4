"""Print an outline, the one text of the decision, as the functions of any language.

The templates in templates/common/ write outlines. An outline has a statement on each line, blocks
by indentation, comments after "#", and an empty line between functions. Its expressions are in the
target's language already. Any line that is not one of these is an assignment or a call:

    function TYPE name(TYPE name, ...)      if CONDITION, else
    let TYPE name = VALUE                   while CONDITION
    array name SIZE                         for name COUNT
    counter name                            return VALUE
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fifc.compiler.language import Language

_INDENT = "    "
_OPENERS = ("function", "if", "else", "for", "while")
_WORDS = {*_OPENERS, "let", "array", "counter", "return", "#"}
_NUMBERS_IN_A_LINE, _LINES_IN_A_PIECE = 6, 200


@dataclass(frozen=True)
class Definition:
    """A printed function or table. `size` counts the characters of its code."""

    name: str
    declaration: str
    text: str
    size: int


class _Statement(NamedTuple):
    depth: int
    word: str
    rest: str
    note: str = ""


def functions(outline: str, language: Language) -> list[Definition]:
    paragraphs = [each.split("\n") for each in re.split("\n\n+", outline.strip()) if each]
    return [
        _function(statements, language)
        for lines in paragraphs
        for statements in _divided(list(map(_parse, lines)), language.largest_function)
    ]


def table(
    name: str,
    about: str,
    rows: Sequence[Sequence[float]],
    labels: Sequence[str],
    language: Language,
) -> Definition:
    """A flat array of constants, in which each row starts a line and may have a label."""
    spell, size = language.spell, sum(map(len, rows))
    lines = [spell("comment", about), spell("table start", name, size)]
    for index, row in enumerate(rows):
        for start in range(0, len(row), _NUMBERS_IN_A_LINE):
            some = row[start : start + _NUMBERS_IN_A_LINE]
            numbers = ", ".join(str(x) if isinstance(x, int) else language.number(x) for x in some)
            label = spell("table label", labels[index]) if labels and not start else ""
            lines.append(spell("table line", numbers, label))
            if len(lines) % _LINES_IN_A_PIECE == 0:
                lines.append(spell("table break"))
    text = "\n".join(filter(None, [*lines, spell("table end", name)]))
    return Definition(name, f"const double {name}[{size}]", text, len(lines))


def _parse(line: str) -> _Statement:
    code = line.lstrip(" ")
    depth, note = (len(line) - len(code)) // len(_INDENT), ""
    before, mark, after = code.partition("  # ")
    if mark and '"' not in before and code[0] != "#":  # Inside a string, "#" starts no comment.
        code, note = before, after
    word, _, rest = code.partition(" ")
    return _Statement(depth, *((word, rest) if word in _WORDS else ("do", code)), note)


def _signature(statements: list[_Statement]) -> tuple[str, str, list[list[str]]]:
    """The result's type, the name, and the type and name of each parameter."""
    head = next(each for each in statements if each.word == "function")
    result, name, *words = re.findall(r"\w+", head.rest)
    return result, name, [words[start : start + 2] for start in range(0, len(words), 2)]


def _divided(statements: list[_Statement], largest: float) -> Iterator[list[_Statement]]:
    """A function that is too large ends by passing its variables to another that carries on."""
    result, name, variables = _signature(statements)
    piece: list[_Statement] = []
    size, count = 0, 1
    for each in statements:
        if size > largest and each.depth == 1 and each.word != "else" and piece[-1].word != "#":
            size, count = 0, count + 1
            call = f"{name}_part{count}({', '.join(variable for _, variable in variables)})"
            yield [*piece, _Statement(1, "do" if result == "nothing" else "return", call)]
            parameters = ", ".join(map(" ".join, variables))
            piece = [_Statement(0, "function", f"{result} {name}_part{count}({parameters})")]
        if each.word == "let" and each.depth == 1:
            variables.append(each.rest.split()[:2])
        elif each.word == "array":
            variables.append(["writable_numbers", each.rest.split()[0]])
        piece.append(each)
        size += len(each.rest)
    yield piece


def _function(statements: list[_Statement], language: Language) -> Definition:
    def typed(kind: str, name: str) -> str:
        return language.types[kind].format(name)

    spell, (result, name, parameters) = language.spell, _signature(statements)
    declaration = typed(result, f"{name}({', '.join(typed(*each) for each in parameters)})")
    body = " ".join(each.rest for each in statements if each.depth and each.word != "#")
    lines, open_blocks = list[str](), 0

    def add(depth: int, code: str, note: str = "") -> None:
        if code:
            code = _INDENT * depth + code
            lines.append(f"{code:66}  {spell('comment', note)}" if note else code)

    for depth, word, rest, note in [*statements, _Statement(0, "", "")]:
        for closed in reversed(range(depth + 1 if word == "else" else depth, open_blocks)):
            add(closed, spell("end"))
        open_blocks = depth + 1 if word in _OPENERS else depth
        if word == "function":
            add(0, spell("function", declaration), note)
            for _, parameter in parameters:
                if not re.search(rf"(?<![\w>.]){parameter}\b", body):
                    add(1, spell("unused", parameter))
        elif word == "let":
            kind, variable, _, value = rest.split(" ", 3)
            add(depth, spell("let", typed(kind, variable), value), note)
        elif word in ("for", "array"):
            add(depth, spell(word, *rest.split(" ", 1)), note)
        elif word:
            add(depth, spell("comment" if word == "#" else word, rest), note)
    return Definition(name, declaration, "\n".join(lines), len(body))

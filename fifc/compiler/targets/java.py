"""What the Java target needs beyond the listing: its spellings, and pieces that fit the JVM."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fifc import limits
from fifc.compiler import formulas
from fifc.compiler.check_cases import check_cases
from fifc.compiler.language import Language
from fifc.compiler.listing import RenderContext
from fifc.compiler.nodes import Leaf, Split
from fifc.errors import require
from fifc.table.schema import Column, normalise

# HotSpot compiles no method of over 8,000 bytes, and a node takes 8 at most.
_METHOD_NODES = 900
# A class holds 65,535 constants. A node needs up to 2, and a method's name and calls a few more.
_CLASS_NODES, _METHOD_COST = 20_000, 30
# A string constant holds 65,535 bytes, and a character takes up to 6.
_STRING_CHARACTERS = 10_000
_OWN_CONSTANTS = "alert_below blank columns features infinity inputs model_id scale threshold"
_CLASSES_IN_USE = """
    ArrayList Arrays AssertionError BigDecimal Boolean CharSequence Character Collections Column
    Date Double Enum HashMap IllegalArgumentException Instant Kind List LocalDate LocalDateTime Map
    Math Number Object String System TemporalAccessor ToDoubleFunction ZoneOffset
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


JAVA = Language(_string, "INFINITY", "BLANK", frozenset(_OWN_CONSTANTS.split()))


@dataclass(frozen=True)
class Method:
    """A tree, or a part of one. If `node` is too large, each of its sides is a method too."""

    tree: int
    node: Leaf | Split

    @property
    def name(self) -> str:
        return f"tree{self.tree}" + (f"Node{self.node.number}" if self.node.number else "")

    @property
    def sides(self) -> tuple["Method", ...]:
        if isinstance(self.node, Leaf) or self.node.size <= _METHOD_NODES:
            return ()
        return Method(self.tree, self.node.below), Method(self.tree, self.node.above)

    def with_parts(self) -> Iterator["Method"]:
        yield self
        for side in self.sides:
            yield from side.with_parts()


def class_name(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def check_name(name: str) -> None:
    own = re.fullmatch(r"(Trees|Columns|Categories|Formulas|Examples)\d+", class_name(name))
    require(
        not own and class_name(name) not in _CLASSES_IN_USE.split(),
        f"a class named {class_name(name)} would hide one that it uses; choose another --name",
    )


def context(listing: RenderContext) -> dict[str, Any]:
    package = listing.options["package"]
    require(
        not package
        or all(
            re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", part) and part not in _KEYWORDS.split()
            for part in package.split(".")
        ),
        f"{package!r} is not a Java package name, such as com.example.alerts",
    )
    slots = listing.slots
    constant = {field.column.name: field.identifier.upper() for field in slots}
    categories = [
        (constant[column.name], *each)
        for column in listing.program.schema.inputs
        for each in _spellings(column)
    ]
    require(
        len(categories) <= limits.JAVA_CATEGORIES,
        f"the model has {len(categories):,} categories, past the limit of "
        f"{limits.JAVA_CATEGORIES:,} for --target java; train with --ignore for the largest column",
    )
    derived = {field.column.name: field.column.formula for field in slots if field.column.formula}
    classes = _classes(listing.trees)
    rows, scores = zip(*check_cases(listing.program), strict=True)
    return {
        "class_name": class_name(listing.name),
        "package": package,
        "slots": slots,
        "constant": constant,
        "categories": categories,
        "derived": {
            name: formulas.render(formula, "java", lambda operand: f"row[{constant[operand]}]")
            for name, formula in derived.items()
        },
        "used": formulas.helpers(derived.values(), "java"),
        "classes": classes,
        "home": {method.name: index for index, each in enumerate(classes) for method in each},
        "example_columns": list(zip(*rows, strict=True)),
        "example_scores": scores,
        "in_ascii": _in_ascii,
    }


def _spellings(column: Column) -> list[tuple[str, float]]:
    """Each text that the column knows, with its place. A category is spelled as in training."""
    seen = {normalise(category): category for category in column.categories}
    return [(seen.get(text, text), code) for text, code in column.code_of.items() if text]


def _classes(trees: list[Leaf | Split]) -> list[list[Method]]:
    """The trees' methods, dealt into as few nested classes as will hold them."""
    classes: list[list[Method]] = []
    room = 0
    for tree, root in enumerate(trees):
        for method in Method(tree, root).with_parts():
            cost = _METHOD_COST + (0 if method.sides else method.node.size)
            if cost > room:
                classes.append([])
                room = _CLASS_NODES
            classes[-1].append(method)
            room -= cost
    return classes

"""Find rows by a condition such as `requests > 100 and agent contains bot`.

A condition is parsed into tests of a batch, and never run as code.
"""

import fnmatch
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fifc import limits
from fifc.arrays import Bools, Floats, Ints
from fifc.table.expressions import formula
from fifc.table.expressions.tokens import QUOTED, QUOTES, Tokens, unquote
from fifc.table.infer.kinds import guess, settle_marks
from fifc.table.parse.cells import objects
from fifc.table.parse.values import read_floats
from fifc.table.schema import Column, Schema, normalise
from fifc.table.table import Batch, Table

Test = Callable[[Batch], Bools]

_WORD = rf"[^\s<>=!(),&|{QUOTES}]+"
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_WILDCARDS = {"contains": "*{}*", "startswith": "{}*", "endswith": "*{}", "like": "{}"}
_VERBS = ("is", "not", "in", "between", *_WILDCARDS)
_NO_MODEL = Schema(())


def matching(table: Table, condition: str, schema: Schema = _NO_MODEL) -> Ints:
    """The positions of the rows that meet it. A model's columns are read as its `schema` says."""
    tokens = Tokens(
        "condition", condition, rf"[<>=!]=|<>|&&|\|\||{_WORD}", limits.CONDITION_CHARACTERS
    )
    test = _Parser(tokens, table, schema).either()
    if tokens.peek():
        tokens.expected("'and' or 'or' (a value with spaces or signs goes in quotes)")
    found = [batch.positions[test(batch)] for batch in table.batches()]
    return np.concatenate([np.empty(0, np.int64), *found])


@dataclass(frozen=True)
class _Parser:
    tokens: Tokens
    table: Table
    schema: Schema

    def either(self) -> Test:
        tests = [self.both()]
        while self.tokens.accept("or", "||", "|"):
            tests.append(self.both())
        return _joined(np.logical_or, tests)

    def both(self) -> Test:
        tests = [self.single()]
        while self.tokens.accept("and", "&&", "&"):
            tests.append(self.single())
        return _joined(np.logical_and, tests)

    def single(self) -> Test:
        with self.tokens.nested():
            if self.tokens.accept("not", "!"):
                return _opposite(self.single())
            if not self.tokens.accept("("):
                words = [self.word("a column")]
                while (
                    re.fullmatch(_WORD, after := self.tokens.peek())
                    and normalise(after) not in _VERBS
                ):
                    words.append(self.tokens.take())
                return self.comparison(" ".join(words))
            inside = self.either()
            self.tokens.expect(")")
            return inside

    def comparison(self, name: str) -> Test:
        tokens = self.tokens
        if tokens.accept("!=", "<>", "not"):
            return _opposite(self.affirmed(name, is_bare=True))
        if tokens.accept("is"):
            is_denied = tokens.accept("not")
            is_blank = tokens.accept("blank", "null", "empty", "missing")
            test = self.equal(self.column(name), ["" if is_blank else self.word()])
            return _opposite(test) if is_denied else test
        return self.affirmed(name, is_bare=False)

    def affirmed(self, name: str, is_bare: bool) -> Test:
        """What follows a column's name, or its "not" or "!=", after which a bare value may come."""
        tokens = self.tokens
        verb = tokens.accept("=", "==", "in", "between", *_ORDERINGS, *_WILDCARDS)
        if not verb and not is_bare:
            tokens.expected(f"=, !=, <, >, in, between, contains, like or is after {name!r},")
        column = self.column(name)
        if verb in _ORDERINGS:
            return self.ordered(column, verb)
        if verb in _WILDCARDS:
            pattern = re.sub(r"[*?[]", r"[\g<0>]", self.word().casefold())
            if verb == "like":
                pattern = pattern.replace("%", "*").replace("_", "?")
            fits = re.compile(fnmatch.translate(_WILDCARDS[verb].format(pattern))).match
            return _by_text(column.name, lambda text: bool(fits(text.strip().casefold())))
        if verb == "between":
            least = self.ordered(column, ">=")
            tokens.expect("and")
            return _joined(np.logical_and, [least, self.ordered(column, "<=")])
        if verb != "in":
            return self.equal(column, [self.word()])
        tokens.expect("(")
        values = [self.word()]
        while tokens.accept(","):
            values.append(self.word())
        tokens.expect(")")
        return self.equal(column, values)

    def equal(self, column: Column, values: list[str]) -> Test:
        """The empty text stands for a blank."""
        if column.kind in ("number", "time"):
            sides = [self.side(column, value) for value in values]
            return lambda batch: _is_among(
                self.numbers(column, batch), [side(batch) for side in sides]
            )
        wanted = set(map(normalise, values))
        if "" in wanted:
            wanted |= set(column.blank_words)
        return _by_text(column.name, lambda text: normalise(text) in wanted)

    def ordered(self, column: Column, verb: str) -> Test:
        if column.kind not in ("number", "time"):
            column = replace(column, kind="number")
        side = self.side(column, self.word())
        return lambda batch: _ORDERINGS[verb](self.numbers(column, batch), side(batch))

    def side(self, column: Column, value: str) -> Callable[[Batch], Floats]:
        """What a number or time column is compared with: a value, or another such column."""
        number, strays = read_floats(objects([value]), replace(column, decimal="."))
        if strays or "," in value:
            number, strays = read_floats(objects([value]), column)
        if not strays:
            return lambda _: number
        if not self.table.matches(value) or self.column(value).kind not in ("number", "time"):
            self.tokens.refuse(f"{value!r} is not a {column.kind}, as {column.name!r} needs")
        other = self.column(value)
        return lambda batch: self.numbers(other, batch)

    def numbers(self, column: Column, batch: Batch) -> Floats:
        if not column.formula:
            return batch.rows([column]).numbers[column.name]
        operands = [self.column(name) for name in formula.operands(column.formula)]
        return formula.evaluate(column.formula, batch.rows(operands).numbers)

    def word(self, what: str = "a value") -> str:
        if not re.fullmatch(f"{QUOTED}|{_WORD}", self.tokens.peek()):
            self.tokens.expected(what)
        return unquote(self.tokens.take())

    def column(self, name: str) -> Column:
        for column in self.schema.columns:
            if column.formula and normalise(column.name) == normalise(name):
                return column
        return self._columns[self.table.find(name)]

    @cached_property
    def _columns(self) -> dict[str, Column]:
        """By the table's names: as the model reads them, or else as the first rows suggest."""
        first, reading = next(self.table.batches(), None), self.table.reading
        cells = first.cells if first else dict.fromkeys(self.table.names, objects([None]))
        guesses = [guess(name, each, reading, None) for name, each in cells.items()]
        guessed = dict(zip(cells, settle_marks(guesses, reading, final=False), strict=True))
        known = {
            name: each for each in self.schema.inputs for name in self.table.matches(each.name)
        }
        return guessed | known


def _is_among(numbers: Floats, sides: list[Floats]) -> Bools:
    found = np.zeros(len(numbers), bool)
    for side in sides:
        found |= (numbers == side) | (np.isnan(numbers) & np.isnan(side))
    return found


def _by_text(name: str, accepts: Callable[[str], bool]) -> Test:
    def test(batch: Batch) -> Bools:
        texts = batch.text([name])[name]
        return np.array([*map(accepts, texts.values), accepts("")])[texts.codes]

    return test


def _opposite(test: Test) -> Test:
    return lambda batch: ~test(batch)


def _joined(how: np.ufunc, tests: list[Test]) -> Test:
    return lambda batch: how.reduce([test(batch) for test in tests])

"""Tests on the text of a cell, for values and parts of values that have no code in the model."""

import fnmatch
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fifc.arrays import Floats
from fifc.table.rows import Texts
from fifc.table.unicode import normalise

Verb = Literal["equals", "contains", "startswith", "endswith", "like"]


@dataclass(frozen=True)
class Pattern:
    """It holds if the normalised cell fits any of `texts`, which are normalised too."""

    column: str
    verb: Verb
    texts: tuple[str, ...]

    @property
    def name(self) -> str:
        """An Expression reads the outcome, 1 or 0, as a column of this name."""
        return f"{self.column} {self.verb} {' or '.join(map(repr, self.texts))}"

    def evaluate(self, cells: Texts) -> Floats:
        fits = self._test()
        return np.array([fits(normalise(text)) for text in (*cells.values, "")], float)[cells.codes]

    def _test(self) -> Callable[[str], object]:
        if self.verb == "equals":
            return frozenset(self.texts).__contains__
        if self.verb == "contains":
            return lambda text: any(part in text for part in self.texts)
        if self.verb == "startswith":
            return lambda text: text.startswith(self.texts)
        if self.verb == "endswith":
            return lambda text: text.endswith(self.texts)
        wildcards = (re.sub(r"[*?[]", r"[\g<0>]", text) for text in self.texts)
        translated = (fnmatch.translate(w.replace("%", "*").replace("_", "?")) for w in wildcards)
        fits = re.compile("|".join(translated), re.IGNORECASE).match
        return lambda text: bool(fits(text))

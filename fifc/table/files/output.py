"""Write CSV in which no cell acts as a spreadsheet's formula or a terminal's command."""

import gzip
import io
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fifc.errors import require
from fifc.table.files.atomic import PathLike, replacing
from fifc.table.parse.cells import Cells, as_strings
from fifc.table.parse.spellings import CURRENCY, number_pattern
from fifc.table.table import FORMULA

_NUMBER = rf"{CURRENCY}?(?:{number_pattern('.')}|{number_pattern(',')}) ?(?:%|{CURRENCY})?"
_HARMLESS = rf"^\s*(?:[-+](?:{_NUMBER}|(?i:inf|infinity|nan))|-*)\s*$"
_CONTROL = r"[\p{Cc}\u202a-\u202e\u2066-\u2069]"
_OTHER_FORMATS = (".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".fifc")


@dataclass(frozen=True)
class Writer:
    file: Any
    separator: str

    def write(self, columns: Sequence[Cells], numbers: Collection[int] = ()) -> None:
        """Add rows. The columns at the indices `numbers` are known to hold no formula."""
        shown = {
            str(index): self._shown(cells, is_safe=index in numbers)
            for index, cells in enumerate(columns)
        }
        text = io.BytesIO()
        pl.DataFrame(shown).write_csv(text, include_header=False, separator=self.separator)
        self.file.write(text.getbuffer())

    def _shown(self, cells: Cells, *, is_safe: bool) -> pl.Series:
        if not isinstance(cells, np.ndarray) and cells.dtype.is_numeric():
            return cells
        strings = as_strings(cells)
        if self.file.isatty():
            strings = strings.str.replace_all(_CONTROL, "\ufffd")
        if is_safe or not (starts := strings.str.contains(f"^(?:{FORMULA})")).any():
            return strings
        is_formula = (starts & ~strings.str.contains(_HARMLESS)).fill_null(False)
        return ("'" + strings).zip_with(is_formula, strings)


@contextmanager
def writing_csv(
    header: Sequence[str], path: PathLike | None = None, *, spare: Sequence[PathLike] = ()
) -> Iterator[Writer]:
    """Write UTF-8 to standard output, or to a path, which may end in .tsv and .gz.

    The file appears only if the block ends well, and never replaces one of the `spare` files.
    """
    with ExitStack() as stack:
        file: Any = sys.stdout.buffer
        target = None if path is None or str(path) in ("-", "/dev/stdout") else Path(path)
        name = target.name.lower() if target else ""
        if target:
            refuse_overwriting(target, spare)
            require(
                target.suffix.lower() not in _OTHER_FORMATS,
                f"cannot write {path}: the output is text, so name it .csv, .tsv or .csv.gz",
            )
            is_stream = target.is_char_device() or target.is_fifo()
            draft = target if is_stream else stack.enter_context(replacing(target))
            file = stack.enter_context(draft.open("wb"))
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
        writer = Writer(file, "\t" if name.removesuffix(".gz").endswith(".tsv") else ",")
        writer.write([pl.Series([name or None], dtype=pl.String) for name in header])
        yield writer
        file.flush()


def refuse_overwriting(path: Path, spare: Sequence[PathLike]) -> None:
    for other in spare if path.exists() else ():
        with suppress(OSError):  # such as standard input that is no file
            is_same = os.path.samestat(
                path.stat(), os.fstat(0) if other == "-" else Path(other).stat()
            )
            require(not is_same, f"the output would overwrite {path}, which is being read")

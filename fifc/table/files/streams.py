"""A path or standard input, as bytes or text that can be read more than once."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from charset_normalizer import from_bytes
from polars.exceptions import PanicException

from fifc import limits
from fifc.errors import FifcError, require
from fifc.table import watcher

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp932", "latin_1"]
# Western text such as "°C" is valid CP932 too, but gives no word that starts in kana or kanji.
_JAPANESE = re.compile(r"(?<![A-Za-z])[\u3040-\u30ff\u4e00-\u9fff](?![a-z])")
_BYTES_TO_GUESS_FROM = 1_000_000
_COMPRESSED: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(?:1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_NOT_DATA = re.compile(r"(?i)/$|(?:^|/)(?:__MACOSX|\.|read_?me|licen[cs]e)|\.(?:names|md|pdf)$")


class Source:
    """One input. A pipe can be read only once, so it is first copied to a private file."""

    def __init__(self, path: str, encoding: str | None = None) -> None:
        self.title = "standard input" if path == "-" else path
        self.path, self._encoding = Path(path), encoding
        if path != "-" and self.path.is_file():
            return
        with (
            self._explained(),
            nullcontext(sys.stdin.buffer) if path == "-" else self.path.open("rb") as pipe,
            tempfile.NamedTemporaryFile(prefix="fifc-", delete=False) as copy,
        ):
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(pipe, copy)

    @cached_property
    def encoding(self) -> str:
        """The encoding is judged by the first part of the file that is not plain ASCII."""
        guess = self._encoding
        if not guess:
            with self.binary() as file:
                blocks = iter(lambda: _whole_characters(file), b"")
                head = next((block for block in blocks if not block.isascii()), b"")
            fits = from_bytes(head, cp_isolation=_ENCODINGS, threshold=math.inf)
            ranked = [
                name
                for fit in fits
                for name in fit.could_be_from_charset
                if name != "cp932" or _JAPANESE.search(str(fit))
            ]
            # A stray byte in UTF-8 must not turn every other accent into two wrong letters.
            decoded = head.decode(errors="replace")
            is_utf_8 = len(decoded) - len(head.decode("ascii", "ignore")) > 2 * decoded.count(
                "\ufffd"
            )
            guess = "utf_8" if is_utf_8 or "utf_8" in ranked or not ranked else ranked[0]
        try:
            "".encode(guess)
        except LookupError:
            raise FifcError(f"no encoding is called {guess!r}; try utf-8 or cp1252") from None
        name = codecs.lookup(guess).name
        return "utf-8-sig" if name == "utf-8" else name

    @contextmanager
    def binary(self) -> Iterator[Any]:
        """The bytes from their start, unpacked."""
        with self._explained(), ExitStack() as stack:
            file: Any = stack.enter_context(self.path.open("rb"))
            self._packed = file
            for _ in range(2):  # An archive may hold a file that is compressed in its turn.
                if unpacked := self._unpacked(file):
                    file = stack.enter_context(unpacked)
            yield file

    def _unpacked(self, file: Any) -> Any:
        start = file.peek(10)
        for pattern, unpack in _COMPRESSED.items():
            if re.match(pattern, start):
                return unpack(file)
        if not start.startswith(b"PK\x03\x04"):
            return None
        with self.parsing("a zip archive or a workbook"):
            archive = zipfile.ZipFile(file)
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                file.seek(0)
                return None
            names = [name for name in archive.namelist() if not _NOT_DATA.search(name)]
            require(
                len(names) == 1,
                f"{self.title} is an archive of {len(names)} files, {', '.join(names[:10])}; "
                "unpack the one that holds the table",
            )
            return archive.open(names[0])

    @contextmanager
    def text(self, errors: str = "strict") -> Iterator[TextIO]:
        """Line ends are left as they are."""
        encoding = self.encoding
        with self.binary() as file:
            yield io.TextIOWrapper(file, encoding, errors, newline="")

    def blocks(self, text: TextIO, size: int) -> Iterator[str]:
        """The rest of `text` in whole lines, about `size` characters at a time."""
        packed, total = self._packed, max(self.path.stat().st_size, 1)
        try:
            while block := text.read(size):
                yield block + self.line(text)
                self.report(1 if packed.closed else packed.tell() / total)
        finally:
            self.report(1)

    def line(self, text: TextIO) -> str:
        line = text.readline(limits.LINE_BYTES)
        if len(line) == limits.LINE_BYTES:
            raise FifcError(f"{self.title} has a line past the limit of {len(line):,} characters")
        return line

    def report(self, share: float) -> None:
        if watch := watcher.get():
            watch(share)

    @contextmanager
    def parsing(self, form: str) -> Iterator[None]:
        """The libraries that read a format raise errors of every kind on a damaged file."""
        try:
            yield
        except (FifcError, UnicodeError, MemoryError):
            raise
        except (Exception, PanicException) as error:
            raise FifcError(f"cannot read {self.title} as {form}: {error}") from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise FifcError(
                f"{self.title} is not all {self.encoding.removesuffix('-sig')} text; "
                "name its encoding, as in --encoding cp1252"
            ) from error
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            cause = getattr(error, "strerror", None) or error
            raise FifcError(f"cannot read {self.title}: {cause}") from error


def _whole_characters(file: Any) -> bytes:
    """A line's end is a safe place to stop, except in UTF-16, where an even count of bytes is."""
    block = bytes(file.read(_BYTES_TO_GUESS_FROM))
    return block if b"\0" in block[:100] else block + bytes(file.readline(limits.LINE_BYTES))

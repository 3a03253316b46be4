"""Tell a file's format by its content. What is not a table is refused by its name."""

import re
from collections.abc import Sequence

from fifc.errors import FifcError, require
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.files.declared import FIELDS_LINE, open_arff, open_fields_log
from fifc.table.files.delimited import open_delimited
from fifc.table.files.json_lines import open_json
from fifc.table.files.streams import Source
from fifc.table.table import Table

_START_CHARACTERS = 100_000
_OTHER_FILES = {
    rb"\xd0\xcf\x11\xe0": "an old or locked workbook; save it as xlsx",
    rb"PK.{28}mimetype": "an OpenDocument file; save it as xlsx",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|\x1f\x9d|.{257}ustar[\x00 ][0 ]": (
        "a zstd, 7z, rar, lz4, Z or tar archive; unpack it first"
    ),
    rb"SQLite format|.{8}DUCK.\x00|PGDMP|.{4}Standard (?:Jet|ACE)": "a database; export one table",
    rb"\x93NUMPY|\x89HDF|MATLAB \d|CDF[\x01\x02]|\x80[\x02-\x05]|RD[AX]\d\n|X\n\x00": (
        "a NumPy, HDF5, MATLAB, NetCDF, pickle or R file; save it as CSV or Parquet"
    ),
    rb"<stata_dta>|\$FL[23]|HEADER RECORD\*|\x00{12}\xc2\xea|Obj\x01|ORC[\x00-\x08]": (
        "a Stata, SPSS, SAS, Avro or ORC file; save it as CSV or Parquet"
    ),
    rb"%PDF-|\{\\rtf|\x89PNG|\xff\xd8\xff|GIF8[79]a": "a PDF, RTF or image file, not a table",
    rb"\xd4\xc3\xb2\xa1|\n\r\r\n": "a packet capture; make a log of it, as Zeek does",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file with `git lfs pull`",
}
# Text is in one of these formats if it starts like this.
_OTHER_TEXTS = {
    r"\s*<(?:[?!]|[\w:]+(?: [^>]*=|>[ \r\n]*<))": "XML or HTML",
    r"(?is)(?:\s*(?:--|/\*)[^\n]*\n)*\s*(?:create table|insert into|drop table|set \w+ ?=|pragma "
    r"|begin transaction)": "an SQL dump",
    r"(?:---\s*\n)?(?:[\w-]+:\s*\n)? *- [\w-]+: |\[[\w .-]+\]\s*\n[\w.-]+ ?=": "YAML, TOML or INI",
}
# Text is in one of these formats if its first line and most others look like this.
_OTHER_LINES = {
    r'\S+ \S+ .*?\[\d+/\w+/\d+:[^]]*\] "|\d{10}\.\d{3} +\d+ \S+ \w+/\d{3} ': (
        "an access or proxy log, which `fifc train --by client` or `fifc features` sums up"
    ),
    r"(?:<\d+>)?[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d [^\s,;|]+ ": "a syslog file",
    r'[^,;\t|"]{0,99}?\d\d:\d\d:\d\d(?:,\d{3})?[^\s,;|]*(?: +[^\s,;|]+){2} .*[A-Za-z]{3}': (
        "a log of text messages"
    ),
    r"[^,;\t]*\b(?:CEF|LEEF):\d": "a CEF or LEEF log",
    r"[-+\d.,]+(?: +(?:qid|\d+):\S+)+\s*$": "a LIBSVM file",
    r'(?:[\w.-]+=(?:"[^"]*"|[^\s,;]*)[\s,;]+){2}|(?:[a-z_]+:[^/\t][^\t]*\t){2}': (
        "a list of keys and values (logfmt or LTSV)"
    ),
}
_JSON = r"""(?:\s*(?://|#|```).*\n)*\s*(?:\{\s*["'}]|\[\s*(?:[\[\]{"']|[-\d.]+\s*,))"""
_ARFF = r"(?i)(?:\s*%.*\n)*\s*@relation\b"


def open_file(path: str, reading: Reading, expected: Sequence[Column]) -> Table:
    return open_source(Source(path, reading.encoding), reading, expected)


def open_source(source: Source, reading: Reading, expected: Sequence[Column]) -> Table:
    with source.binary() as file:
        start = file.read(512)
    for pattern, what in _OTHER_FILES.items():
        require(not re.match(pattern, start, re.DOTALL), f"{source.title} is {what}")
    if re.match(rb"PAR1[^\s!-~]|ARROW1\x00", start):
        from fifc.table.files.arrow import open_arrow

        return open_arrow(source, reading, is_parquet=start.startswith(b"PAR1"))
    if start.startswith(b"PK\x03\x04"):
        from fifc.table.files.workbook import open_workbook

        return open_workbook(source, reading, expected)
    table = _open_text(source, reading, expected)
    if not source.encoding.startswith("utf") and not reading.encoding:
        table.notes.append(f"Read the text as {source.encoding}; --encoding overrides that.")
    return table


def _open_text(source: Source, reading: Reading, expected: Sequence[Column]) -> Table:
    with source.text(errors="replace") as text:
        start = text.read(_START_CHARACTERS)
    if re.match(_JSON, start):
        return open_json(source, start, reading, expected)
    if re.match(_ARFF, start):
        return open_arff(source, reading)
    if re.match(rf"(?:#.*\n)*?{FIELDS_LINE}", start):
        return open_fields_log(source, start, reading)
    if not reading.separator and reading.skip is None and (what := _other_format(start)):
        raise FifcError(f"{source.title} is {what}; if it is a plain table, give its --separator")
    return open_delimited(source, reading, expected)


def _other_format(start: str) -> str | None:
    lines = [line[:1_000] for line in start.splitlines()[:50] if line.strip()]
    for pattern, what in _OTHER_LINES.items():
        fits = [bool(re.match(pattern, line)) for line in lines]
        if 2 * sum(fits) > len(fits) and fits[0]:
            return what
    return next((what for pattern, what in _OTHER_TEXTS.items() if re.match(pattern, start)), None)

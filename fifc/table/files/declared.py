"""Text formats that declare their columns above the data: Zeek and W3C logs, and ARFF."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from fifc.errors import require
from fifc.options import Reading
from fifc.table.column import Kind
from fifc.table.files.layout import Layout, as_series
from fifc.table.files.streams import Source
from fifc.table.table import Part, Table, batch_rows

FIELDS_LINE = r"#(?:fields\t|Fields: (?!.*,))"
_BLOCK = 4_000_000
_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\{?)""")


def open_fields_log(source: Source, start: str, reading: Reading) -> Table:
    """Logs that were joined end to end have a header each, and the order of fields may differ."""
    first = re.findall(rf"(?m)^{FIELDS_LINE}.*", start)[0]
    # CloudFront has spaces between its names, but tabs between its cells.
    separator = "\t" if "\t" in start else " "

    def split(lines: pl.Series) -> pl.Series:
        if "   " in first:  # Some labelled Zeek logs put three spaces before the added fields.
            lines = lines.str.replace_all("   ", separator, literal=True)
        return lines.str.strip_chars_end(" \r").str.split(separator)

    def fields_in(line: str) -> list[str]:
        return line.split()[1:]

    header = fields_in(first)
    types = fields_in("".join(re.findall(r"(?m)^#types\t.*", start)[:1]))

    def part(lines: pl.Series, line: int, fields: list[str]) -> Part:
        is_data = ~lines.str.starts_with("#") & (lines.str.strip_chars() != "")
        numbers, cells = (
            line + is_data.arg_true().cast(int).to_numpy(),
            split(lines.filter(is_data)),
        )
        uneven = numbers[np.asarray(cells.list.len() != len(fields))].tolist()
        flaws = dict.fromkeys(uneven, f"the line does not have the header's {len(fields)} fields")
        at = (fields.index(name) if name in fields else 2**30 for name in header)
        return Part((cells.list.get(index, null_on_oob=True) for index in at), numbers, flaws)

    def read() -> Iterator[Part]:
        line, fields = 1, header
        with source.text(errors="backslashreplace") as text:
            for block in source.blocks(text, _BLOCK):
                sections = re.split(rf"\n(?={FIELDS_LINE})", block.removesuffix("\n"))
                for lines in (pl.Series(section.split("\n")) for section in sections):
                    if re.match(FIELDS_LINE, lines[0]):
                        fields = fields_in(lines[0])
                    yield part(lines, line, fields)
                    line += len(lines)

    kinds: dict[str, Kind] = {n: "time" for n, t in zip(header, types, strict=False) if t == "time"}
    return Table(tuple(header), read, reading, source.title, "line", is_file=True, kinds=kinds)


def open_arff(source: Source, reading: Reading) -> Table:
    """An attribute that lists its values is a category, even if they are numbers."""
    header, kinds, count = [], dict[str, Kind](), 0
    with source.text() as text:
        while (line := source.line(text)) and not line.strip().lower().startswith("@data"):
            count += 1
            if found := _ATTRIBUTE.match(line):
                header.append(found[1] or found[2] or found[3] or "")
                kinds |= {header[-1]: "category"} if found[4] else {}
    require(header and line, f"{source.title} is an ARFF file without attributes or data")
    layout = Layout(tuple(header), count + 2, False, [])

    def split(line: str) -> list[str]:
        line = line.strip()
        require(line[:1] != "{", f"{source.title} is a sparse ARFF file; save it as CSV")
        quote = '"' if re.search(r'(?:^|,)\s*"', line) else "'"
        rows = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
        return [] if line.startswith("%") else next(rows)

    def read() -> Iterator[Part]:
        with source.text() as text, source.parsing("ARFF"):
            lines = islice(enumerate(iter(lambda: source.line(text), ""), 1), count + 1, None)
            while some := list(islice(lines, batch_rows(len(header)))):
                yield layout.fit([(number, split(line)) for number, line in some], as_series)

    return Table(layout.header, read, reading, source.title, "line", is_file=True, kinds=kinds)

"""What the C target needs beyond the listing: its spellings, and categories in search order."""

import re
from typing import Any

from fifc.compiler import formulas
from fifc.compiler.check_cases import check_cases
from fifc.compiler.kernel import plan as kernel
from fifc.compiler.language import Language
from fifc.compiler.listing import RenderContext
from fifc.errors import require
from fifc.table.schema import Column

# Rows that need encoding wait for the kernel in so much stack.
_WAITING_BYTES = 65_536
# Those of C and of C++, which includes the header too, and the lower-case macros of usual headers.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl complex concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum errno
    explicit export extern false far float for friend goto i386 if imaginary inline int interface
    linux long math_errhandling mips mutable namespace near new noexcept noreturn not not_eq nullptr
    operator or or_eq private protected public register reinterpret_cast requires restrict return
    short si_pid si_uid signed sizeof small st_atime st_ctime st_mtime static static_assert
    static_cast stderr stdin stdout struct sun switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile
    wchar_t while xor xor_eq
"""
_HEADERS = """
    alloca assert complex ctype endian errno features float immintrin limits locale malloc math
    memory signal stdarg stdbool stddef stdint stdio stdlib string strings time unistd
"""


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _string(text: str) -> str:
    """UTF-8 in octal escapes, whatever encoding the compiler assumes. ?? could start a trigraph."""
    escaped = re.sub(rb'[^ -~]|["\\]|(?<=\?)\?', lambda hit: b"\\%03o" % hit[0][0], _bytes(text))
    return f'"{escaped.decode()}"'


C = Language(_string, "INFINITY", "NAN", frozenset(_RESERVED.split()))


def check_name(name: str) -> None:
    require(
        not re.fullmatch("kernel|.*_(kernel|batch)", name.lower())
        and name.lower() not in _HEADERS.split(),
        f"{name}.h would clash with a header that the scorer uses; choose another --name",
    )


def context(listing: RenderContext) -> dict[str, Any]:
    slots = listing.slots
    member = {field.column.name: f"row->{field.identifier}" for field in slots}
    derived = {field.identifier: field.column.formula for field in slots if field.column.formula}
    categories = {
        field.identifier: _spellings(field.column)
        for field in slots
        if field.column.kind == "category"
    }
    waiting = min(512, max(1, _WAITING_BYTES // (8 * len(listing.fields))))
    return kernel.context(listing) | {
        "slots": slots,
        "categories": categories,
        "derived": {
            identifier: formulas.render(formula, "c", member.__getitem__)
            for identifier, formula in derived.items()
        },
        "used": formulas.helpers(derived.values(), "c"),
        "encodes": categories or derived or any(field.column.blank_numbers for field in slots),
        "waiting_rows": waiting // 64 * 64 or waiting,
        "answers": [
            (cells, score)
            for cells, score in check_cases(listing.program)
            if not any("\0" in str(cell) for cell in cells)
        ],
    }


def _spellings(column: Column) -> list[tuple[str, float]]:
    """Each folded spelling that a C string can hold, with its place, in the order of its bytes."""
    known = [entry for entry in column.code_of.items() if "\0" not in entry[0]]
    return sorted(known, key=lambda entry: _bytes(entry[0]))

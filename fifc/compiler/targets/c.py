"""The C target: its spellings, and its categories in the order that it searches them."""

import re
from functools import partial
from typing import Any

from fifc.compiler.context import RenderContext
from fifc.compiler.fields import Field
from fifc.compiler.kernel import plan as kernel
from fifc.compiler.kernel.computed import Computed
from fifc.compiler.language import SPELLINGS, TYPES, Language
from fifc.errors import require

# A thread under musl has 128 KB of stack. A batch takes at most 112 KB: 35 KB whatever the model,
# and the rest for two copies of a row, the masks, and the encoded and computed cells of a block.
_STACK_BYTES = 77 * 1024
# C++ includes the header too. Its words are here, as are the lower-case macros of usual headers.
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


_SPELLINGS = SPELLINGS | {"*": "PRODUCT({0}, {1})", "unused": "(void){0};"}
C = Language(_string, _SPELLINGS, TYPES, frozenset(_RESERVED.split()))


def check_name(name: str) -> None:
    require(
        not re.fullmatch("kernel|.*_(kernel|batch)", name.lower())
        and name.lower() not in _HEADERS.split(),
        f"{name}.h would clash with a header that the scorer uses; choose another --name",
    )


def variables(context: RenderContext) -> dict[str, Any]:
    slots, code = context.slots, context.join(context.functions)
    categories = {
        field.identifier: _spellings(field) for field in slots if field.column.kind == "category"
    }
    computed = Computed(context)
    room = _STACK_BYTES - 16 * len(slots) - 512 * computed.strips
    return {
        "plan_kernel": partial(
            kernel.plan, room=room, row_bytes=8 * len(computed.inputs) if categories else 0
        ),
        "computed": computed,
        "categories": categories,
        "needs_libm": re.search(r"\b(exp|log|sqrt|pow|floor)\(", code),
    }


def _spellings(field: Field) -> list[tuple[str, float]]:
    """Each spelling that a C string can hold, with its code, in the order of its bytes."""
    known = [entry for entry in field.code_of.items() if "\0" not in entry[0]]
    return sorted(known, key=lambda entry: _bytes(entry[0]))

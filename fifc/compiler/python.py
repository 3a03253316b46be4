"""What the two Python targets need beyond the listing."""

import keyword
import sys
from typing import Any

from fifc.compiler.listing import Listing
from fifc.errors import require

# All that an export of either target leaves behind, and whatever else `import NAME` could find.
MODULE_FILES = (
    "{name}.py",
    "{name}.pyx",
    "{name}_batch.h",
    "{name}.so",
    "{name}.*.so",
    "{name}.pyd",
    "{name}.*.pyd",
    "{name}/__init__.py",
    "{name}-*.whl",
)


def check_name(name: str) -> None:
    require(not keyword.iskeyword(name), f"{name!r} is a Python keyword; choose another --name")
    require(
        name not in {*sys.stdlib_module_names, "setup", "setuptools", "cython", "fifc", "numpy"},
        f"a module named {name!r} would clash with one that Python has; choose another --name",
    )


def context(listing: Listing) -> dict[str, Any]:
    return {}

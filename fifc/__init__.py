"""The Feedback Isolation Forest Compiler."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fifc.errors import FifcError, FifcWarning

if TYPE_CHECKING:
    from fifc.model.api import Model, load, train
    from fifc.model.importing import from_sklearn
    from fifc.scoring.cutoff import Rule

__version__ = "0.1.0"
__all__ = ["FifcError", "FifcWarning", "Model", "Rule", "from_sklearn", "load", "train"]

# Imported on first use, so that `fifc --help` does not wait for numpy.
_HOMES = {
    "Model": "model.api",
    "Rule": "scoring.cutoff",
    "from_sklearn": "model.importing",
    "load": "model.api",
    "train": "model.api",
}


def __getattr__(name: str) -> Any:
    if name in ("sklearn", "spark"):
        return import_module(f"fifc.{name}")
    if name in _HOMES:
        return getattr(import_module(f"fifc.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fifc' has no attribute {name!r}")

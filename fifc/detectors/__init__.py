"""Every detector and every baked form, by the names that users and model files give them."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from fifc.forest.baked import Forest
from fifc.program import Form
from fifc.training import Detector

# A module's detector has the name in capitals. Modules are imported on first use.
_HOMES = {"forest": "fifc.forest.detector:DETECTOR"}


class _Detectors(Mapping[str, Detector]):
    def __getitem__(self, name: str) -> Detector:
        module, attribute = _HOMES[name].split(":")
        detector: Detector = getattr(import_module(module), attribute)
        return detector

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


DETECTORS: Mapping[str, Detector] = _Detectors()
FORMS: dict[str, type[Form]] = {"forest": Forest}

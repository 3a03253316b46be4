"""What the user chose. Names are those of the command line, and the model file keeps them."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from fifc import limits
from fifc.errors import FifcError, require

LEARNERS = ("combined", "network")
NODE_FEATURES = ("both", "statistics", "last-branch")
SCALES = ("auto", "standard", "none")


@dataclass(frozen=True)
class Reading:
    """Overrides for the reader's guesses about a file."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    blank: tuple[str, ...] = ()
    footer: bool | None = None

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Reading":
        for name in given.keys() - asdict(Reading()).keys():
            raise FifcError(f"there is no option for reading called {name!r}")
        return Options().updated(given).reading

    def __post_init__(self) -> None:
        require(self.decimal in (None, ".", ","), "the decimal mark must be '.' or ','")
        require(
            self.dates in (None, "day-first", "month-first"),
            "dates must be day-first or month-first",
        )
        require((self.skip or 0) >= 0, "skip must be 0 or more")


@dataclass(frozen=True)
class Options:
    """How to train."""

    detector: str = "forest"
    seed: int = 0
    reading: Reading = Reading()

    label: str | None = None
    anomaly: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    derive: tuple[str, ...] = ()

    per: str | None = None
    by: tuple[str, ...] = ()
    window: str | None = None
    time: str | None = None
    series: bool = False

    trees: int = 100
    sample_size: int = 256
    depth: int | None = None
    plain: bool = False
    guards: bool | None = None  # unless it is given, all but a plain model have guards
    learner: str = "combined"
    node_features: str = "both"
    tune: bool = True

    neighbours: int = 10
    components: int | None = None
    scale: str = "auto"
    text: str | None = None
    user: str | None = None
    item: str | None = None
    value: str | None = None

    def __post_init__(self) -> None:
        for name, least, most in (
            ("seed", 0, 2**63 - 1),
            ("trees", 1, limits.TREES),
            ("sample_size", 2, limits.SAMPLE_SIZE),
            ("depth", 1, limits.DEPTH),
            ("neighbours", 1, 1_000),
            ("components", 1, limits.COLUMNS),
        ):
            chosen = getattr(self, name)
            require(
                chosen is None or least <= chosen <= most,
                f"{name.replace('_', ' ')} must be from {least} to the limit of {most:,}, "
                f"not {chosen}",
            )
        require(
            self.trees * self.sample_size <= limits.FOREST_ROWS,
            f"trees times sample size is past the limit of {limits.FOREST_ROWS:,}",
        )
        require(self.scale in SCALES, f"the scale must be one of {', '.join(SCALES)}")
        require(self.learner in LEARNERS, f"the learner must be one of {', '.join(LEARNERS)}")
        require(
            self.node_features in NODE_FEATURES,
            f"node features must be one of {', '.join(NODE_FEATURES)}",
        )

    def updated(self, given: Mapping[str, Any]) -> "Options":
        """Apply the `given` options, the reader's included. One value may stand for a list."""
        chosen = asdict(self)
        reading = chosen["reading"]
        for name, value in given.items():
            holder = reading if name in reading else chosen
            require(name in holder, f"there is no option called {name!r}")
            if isinstance(holder[name], tuple):
                many = value if isinstance(value, list | tuple | set) else [value]
                holder[name] = tuple(str(each) for each in many if each is not None)
            elif isinstance(value, os.PathLike):
                holder[name] = os.fspath(value)
            else:
                holder[name] = value.item() if hasattr(value, "item") else value  # numpy's scalars
        try:
            return msgspec.convert(chosen, Options)
        except msgspec.ValidationError as error:
            raise FifcError(str(error).replace("$.", "")) from error


def read_share(given: str | float) -> float:
    """Read `1%` or 0.01. A bare 1 could mean either 1% or all, so it is refused."""
    text = str(given).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1.0
    require(0 <= share < 1, f"a share is below 100% and is written as 1% or 0.01, not {given}")
    return share

"""The JSON that only the server speaks. Its other answers are the records in `lookalike.results`."""

from dataclasses import dataclass

from lookalike.results import Example


@dataclass(frozen=True)
class Failure:
    error: str


@dataclass(frozen=True)
class Unreadable:
    path: str | None
    error: str


@dataclass(frozen=True)
class Label:
    label: str
    examples: int


@dataclass(frozen=True)
class Addition:
    """What `lookalike add --json` prints, and the new examples."""

    added: int
    unchanged: int
    removed: int
    relabelled: int
    conflicts: tuple[str, ...]
    errors: tuple[str, ...]
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Relabelling:
    label: str


@dataclass(frozen=True)
class Renaming:
    label: str
    merge: bool = False


@dataclass(frozen=True)
class HeatMaps:
    """Each heat map is rows of numbers from 0 to 1. Each overlay shows one on its picture, as a data: URL."""

    heat: list[list[float]]
    other_heat: list[list[float]]
    overlay: str
    other_overlay: str

"""The JSON that only the server speaks. Its other answers are the library's result records, or derived from them."""

from dataclasses import dataclass, fields, make_dataclass
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import Field

from lookalike.finding import Scene
from lookalike.images import MAX_PIXELS
from lookalike.inspection import Inspection
from lookalike.models.weights import Download
from lookalike.results import Changes, Example, Recognition

Subject = Literal["things", "people"]
_Pixels = Annotated[int, Field(ge=0, le=MAX_PIXELS)]


def _derived(name: str, description: str, record: type, **changed: Any) -> Any:
    """A record's JSON form, with some fields added or retyped. Arrays, which a record's repr omits, are left out."""
    types = get_type_hints(record)
    kept = {field.name: types[field.name] for field in fields(record) if field.repr}
    return make_dataclass(name, (kept | changed).items(), frozen=True, namespace={"__doc__": description})


Addition: Any = _derived(
    "Addition", "What `add --json` prints, and the new examples.", Changes, added=int, examples=tuple[Example, ...]
)
Inspected: Any = _derived(
    "Inspected", "`overlay` is the data: URL of a PNG to stretch over `area`.", Inspection, overlay=str | None
)
# Pydantic would leave out a `Scene`'s counts, which are no argument of its constructor.
Found: Any = _derived("Found", "What `find --json` prints.", Scene)


@dataclass(frozen=True)
class Failure:
    error: str
    code: str
    """Names the cause for programs, which should not read the sentence."""


@dataclass(frozen=True)
class Unreadable:
    path: str | None
    error: str
    code: str


@dataclass(frozen=True)
class Status:
    """Of a gallery or an inspector. The tokens say nothing but whether something has changed."""

    identity: str
    """Changes when another gallery is served."""
    epoch: str
    """Changes when an example's id may have come to mean another picture, or none."""
    revision: str
    """Changes with every write, whoever makes it."""
    model: str
    """Changes when vectors from /v1/embed cease to fit."""
    biometric: bool
    """Whether it holds people, so that every removal erases."""
    most_answers: int
    """How many recent answers the server keeps in it."""
    latest_answer: int


@dataclass(frozen=True)
class State:
    gallery: Status
    inspector: Status | None
    subject: Subject | None
    """What the gallery's model is for, while that may still be chosen."""
    downloads: list[Download]


@dataclass(frozen=True)
class Choice:
    subject: Subject


@dataclass(frozen=True)
class Correction:
    example: Example
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Relabelling:
    label: str


@dataclass(frozen=True)
class Renaming:
    label: str
    merge: bool = False


@dataclass(frozen=True)
class Removing:
    label: str
    examples: list[int]


@dataclass(frozen=True)
class Removed:
    id: str
    """Names the removal, to undo it."""
    removed: int


@dataclass(frozen=True, kw_only=True)
class Sorted(Recognition):
    group: int | None
    """For an unknown picture: those of one group look alike. Groups are numbered from 1, the largest first."""


@dataclass(frozen=True)
class InspectorSettings:
    false_alarm_rate: Annotated[float | None, Field(gt=0, lt=1)] = None
    any_angle: bool | None = None
    auto_angle: bool | None = None
    """True lets the good pictures decide `any_angle`."""


@dataclass(frozen=True)
class BoxedThing:
    label: str | None
    box: tuple[_Pixels, _Pixels, _Pixels, _Pixels]
    confidence: Annotated[float, Field(ge=0, le=1)] = 1


@dataclass(frozen=True)
class Photo:
    path: Annotated[str, Field(max_length=1024)]
    width: Annotated[_Pixels, Field(ge=1)]
    height: Annotated[_Pixels, Field(ge=1)]
    things: list[BoxedThing]


@dataclass(frozen=True)
class Annotations:
    format: Literal["coco", "yolo"]
    scenes: list[Photo]


@dataclass(frozen=True)
class DemoPicture:
    name: str
    url: str
    """A data: URL."""


@dataclass(frozen=True)
class Demo:
    id: str
    pictures: list[DemoPicture]
    """To try the job on."""


@dataclass(frozen=True)
class HeatMaps:
    """Each heat map is rows of numbers from 0 to 1. Each overlay shows one on its picture, as a data: URL."""

    heat: list[list[float]]
    other_heat: list[list[float]]
    overlay: str
    other_overlay: str

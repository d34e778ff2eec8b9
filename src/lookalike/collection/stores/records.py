"""What stores take and give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from lookalike.core.arrays import Vectors
from lookalike.images.sources import Box
from lookalike.results import Example

Kind: TypeAlias = Literal["gallery", "inspector"]
Role: TypeAlias = Literal[
    "example",  # recognised against
    "known",  # these four hold what `calibrate` was given
    "forged",
    "unknown",
    "unlabelled",
    "counterexample",  # what `find` must not report
]
# The roles whose pictures belong to a label, and follow it when it is renamed or removed.
LABELLED_ROLES: tuple[Role, ...] = ("example", "known", "forged")


@dataclass(frozen=True)
class ModelStamp:
    reference: str
    fingerprint: str
    biometric: bool = False
    """Stored, so that a removal erases even where the model cannot be loaded."""


@dataclass(frozen=True)
class State:
    kind: Kind | None
    """None until the first write."""
    model: ModelStamp | None
    """None until a picture is stored."""
    settings: Mapping[str, Any]
    """What `Store.set_setting` was given."""
    # Random tokens, not counters, so that a restored backup is never taken for the gallery that it replaced.
    revision: str
    """Changes with every write."""
    removals: str
    """Changes when examples are removed, restored or re-embedded. While it stands, only newer ids need reading."""
    references: str
    """Changes with the pictures of every role but "example"."""

    @property
    def false_accept_rate(self) -> float | None:
        return self.settings.get("false_accept_rate")


class EncodedPhoto(NamedTuple):
    """A whole picture, kept once for all the boxes that are drawn on it."""

    digest: str
    width: int
    """Of the upright original, as is `height`."""
    height: int
    kept_side: int
    """The longer side of `content`."""
    content: bytes


class NewPicture(NamedTuple):
    label: str
    """Empty where the role has no labels."""
    digest: str
    vector: Vectors
    path: str | None = None
    is_file: bool = False
    """Whether `path` is a whole file on disk, which `sync` may follow."""
    copy: bytes | None = None
    """What was embedded, small: for a box, its inside only."""
    box: Box | None = None
    photo: EncodedPhoto | None = None
    warning: str | None = None
    """For whoever adds it. It is not stored."""


class StoredPicture(NamedTuple):
    id: int
    role: Role
    label: str
    digest: str
    path: str | None
    is_file: bool
    box: Box | None = None
    """In pixels of the upright original."""
    photo: str | None = None
    """The digest of the whole picture, if that is kept."""
    is_held: bool = True
    """False once it is removed, and only the history has it."""

    @property
    def title(self) -> str:
        kind = self.role if self.role.endswith("example") else f"{self.role} picture"
        return f'{kind} {self.id} of "{self.label}"' if self.label else f"{kind} {self.id}"

    @property
    def example(self) -> Example:
        return Example(self.id, self.label, self.path, self.box)

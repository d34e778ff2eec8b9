"""What stores take and give."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from lookalike.arrays import Vectors
from lookalike.results import Example

# Examples are recognised against. The other roles hold what `calibrate` was given.
Role: TypeAlias = Literal["example", "known", "unknown", "unlabelled"]


@dataclass(frozen=True)
class ModelStamp:
    reference: str
    fingerprint: str


@dataclass(frozen=True)
class State:
    model: ModelStamp | None
    """None until something is stored."""
    false_accept_rate: float | None
    # Random tokens, not counters, so that a restored backup is never taken for the gallery that it replaced.
    revision: str
    """Changes with every write."""
    removals: str
    """Changes when examples are removed or re-embedded. While it stands, only newer ids need reading."""
    references: str
    """Changes with the calibration pictures."""


class NewPicture(NamedTuple):
    label: str
    """Empty for unknown and unlabelled pictures."""
    digest: str
    vector: Vectors
    path: str | None = None
    is_file: bool = False
    """Whether `path` is a whole file on disk, which `sync` may follow."""
    copy: bytes | None = None


class StoredPicture(NamedTuple):
    id: int
    role: Role
    label: str
    digest: str
    path: str | None
    is_file: bool

    @property
    def example(self) -> Example:
        return Example(self.id, self.label, self.path)

"""What a search for copies returns."""

from dataclasses import dataclass

from lookalike.reports.record import Record

EDITED = "may differ from the kept file by an edit"
HOLDS_MORE = "holds something that the kept file lacks"
CONFLICT = "is the same picture under another label"


@dataclass(frozen=True)
class Member(Record):
    path: str
    width: int
    height: int
    bytes: int
    exact: bool
    """Its bytes are those of the file to keep."""
    note: str | None = None
    """Why it is never moved, such as `EDITED`, `HOLDS_MORE` or `CONFLICT`."""
    sha256: str = ""
    """Of the file as it was compared."""


@dataclass(frozen=True)
class Group(Record):
    keep: str
    """The best file; with `against`, the best of that side."""
    copies: tuple[str, ...]
    """The files that hold nothing of their own; with `against`, every version outside that side."""
    members: tuple[Member, ...]
    """Every file of the group, `keep` first."""
    versions: tuple[str, ...] = ()
    """The other files that show this picture, and that stay. One that has copies is also the `keep` of a group."""


@dataclass(frozen=True)
class Duplicates(Record):
    groups: tuple[Group, ...]
    pictures: int
    """How many readable files were compared."""
    errors: tuple[str, ...]
    """A message for each file that could not be read."""

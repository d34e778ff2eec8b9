"""What a search for copies returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Member:
    path: str
    width: int
    height: int
    bytes: int
    exact: bool
    """Its bytes are those of the file to keep."""


@dataclass(frozen=True)
class Group:
    keep: str
    """The best file; with `against`, the best of that side."""
    copies: tuple[str, ...]
    """The others, best first; with `against`, only those outside it."""
    members: tuple[Member, ...]
    """Every file of the group, `keep` first."""


@dataclass(frozen=True)
class Duplicates:
    groups: tuple[Group, ...]
    pictures: int
    """How many readable files were compared."""
    errors: tuple[str, ...]
    """A message for each file that could not be read."""

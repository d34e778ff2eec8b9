"""Choose the file of a group to keep: the most pixels, then the oldest that is not much more compressed."""

from collections import defaultdict
from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

from lookalike.duplicates.records import Group, Member
from lookalike.errors import PictureError
from lookalike.images import picture_size

_TILT_PENALTY = 0.9  # turning blurs, so a tilted copy loses to an original of the same content
# An edit that is saved at a higher quality is larger than its original, so size counts only beyond this ratio.
_MUCH_SMALLER = 0.6


class Facts(NamedTuple):
    width: int
    height: int
    bytes: int
    modified_ns: int


class Copy(NamedTuple):
    path: str
    content: int
    """Equal for files with the same bytes."""
    facts: Facts
    padding: float

    @property
    def pixels(self) -> float:
        return self.facts.width * self.facts.height * ((1 - self.padding) * _TILT_PENALTY if self.padding else 1)


def measure(path: str) -> Facts | str:
    """The facts of a file, or why it can no longer be read."""
    try:
        status = Path(path).stat()
        return Facts(*picture_size(path), status.st_size, status.st_mtime_ns)
    except (PictureError, OSError) as error:
        return str(error)


def choose(files: list[Copy], references: Set[str]) -> Group | None:
    """With `references`, the file to keep is one of them, and only the others are copies. None if there is no copy."""
    largest: dict[float, int] = defaultdict(int)
    for file in files:
        largest[file.pixels] = max(largest[file.pixels], file.facts.bytes)

    def rank(file: Copy) -> tuple[float | str, ...]:
        size, path = file.facts.bytes, file.path
        smallness = min(size / largest[file.pixels], _MUCH_SMALLER)
        return path not in references, -file.pixels, -smallness, file.facts.modified_ns, -size, len(path), path

    ranked = sorted(files, key=rank)
    copies = tuple(file.path for file in ranked[1:] if file.path not in references)
    if not copies or (references and ranked[0].path not in references):
        return None
    members = (Member(file.path, *file.facts[:3], exact=file.content == ranked[0].content) for file in ranked)
    return Group(ranked[0].path, copies, tuple(members))

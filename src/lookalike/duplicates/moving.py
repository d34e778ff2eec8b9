"""Move the copies that a search found into one folder, from which they can be put back."""

import os
from collections.abc import Iterator
from pathlib import Path

from lookalike.batch.journal import Placed, holds_copies
from lookalike.batch.placing import Placement, place_files
from lookalike.batch.sidecars import Sidecars
from lookalike.duplicates.records import Duplicates
from lookalike.errors import InputError
from lookalike.files import check_folder
from lookalike.files.disk import sha256_of


def move_copies(found: Duplicates, folder: str | os.PathLike[str], *, dry_run: bool = False) -> list[Placed]:
    """Move each copy into `folder`, and say what became of it. `lookalike undo FOLDER` puts them back.

    Its sidecars go with it. It stays, with an error, if it or the kept file has changed since they were compared. A
    file with a `note` is never moved.

    Args:
        found: From `find_duplicates`.
        folder: New, empty, or one that copies were moved into before. Each keeps its subfolders there.
        dry_run: Only say where they would go.
    """
    check_destination(Path(folder))
    return list(place_files(list(_placements(found)), Path(folder), action="move", dry_run=dry_run))


def check_destination(folder: Path) -> None:
    """Copies must not mix with other files: the user will delete this folder, and later searches pass over it."""
    check_folder(folder)
    if not holds_copies(folder) and any(not entry.name.startswith(".") for entry in folder.glob("*")):
        raise InputError(f"{folder} holds other files. Name a new or empty folder, so that it can be deleted later.")


def _placements(found: Duplicates) -> Iterator[Placement]:
    folders = {Path(os.path.abspath(member.path)).parent for group in found.groups for member in group.members}  # noqa: PTH100
    top = Path(os.path.commonpath(folders)) if len({folder.anchor for folder in folders}) == 1 else None
    sidecars = Sidecars()
    for group in found.groups:
        copies, keep = set(group.copies), Path(group.keep)
        keeps_sidecars = {sha256_of(file): file for file in sidecars.of(keep)}
        for member in (member for member in group.members if member.path in copies and not member.note):
            parent = Path(os.path.abspath(member.path)).parent  # noqa: PTH100 (without "..", and without following links)
            own = sidecars.of(source := Path(member.path))
            # A sidecar that the kept file has no twin of stands for itself, which stops the move.
            kept = {keeps_sidecars.get(sha256, source): sha256 for sha256 in map(sha256_of, own)}
            into = parent.relative_to(top or parent.anchor)
            yield Placement(source, into, member.sha256, own, {keep: group.members[0].sha256} | kept)

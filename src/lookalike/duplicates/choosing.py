"""Among the versions of one picture, choose the files to keep, and list as copies only those that hold nothing more."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lookalike.duplicates.listing import Place
from lookalike.duplicates.metadata import Metadata, metadata_of
from lookalike.duplicates.records import CONFLICT, EDITED, HOLDS_MORE, Group, Member
from lookalike.duplicates.resaving import Saved, resaving_error
from lookalike.duplicates.sketches import Candidate
from lookalike.errors import PictureError

_MOST_KEPT = 12  # among versions that differ. Each costs a comparison with all the rest
_EXACT = 0.25  # the resaving error, in squared grey levels, that shows which file was made from which


class Version(NamedTuple):
    place: Place
    content: Candidate
    framing: tuple[bool, float]
    """Whether it is a crop of another version, and the share of it that is empty corners."""


@dataclass(frozen=True, eq=False)
class _File:
    place: Place
    content: Candidate
    metadata: Metadata
    rank: tuple[object, ...]
    """Lower for the likelier original: whole, large, needed where it is, with more metadata, and old."""


def choose(versions: Sequence[Version]) -> tuple[list[Group], list[str]]:
    """The groups, and a message for each file that can no longer be read."""
    files, errors, read = [], [], functools.cache(metadata_of)
    for place, content, framing in versions:
        try:
            metadata, file = read(content.path, content.digest), place.root / place.below
            merits = (-metadata.size[0] * metadata.size[1], file.is_symlink(), not place.reason_to_stay, -metadata.tags)
            files.append(_File(place, content, metadata, (framing, merits, file.stat().st_mtime_ns, len(place.path))))
        except (PictureError, OSError) as error:
            errors.append(str(error))
    files.sort(key=lambda file: (file.rank, file.place.path))
    is_across = any(version.place.is_reference for version in versions)
    groups = _Chooser().across(files) if is_across else _Chooser().within(files)
    return [group for group in groups if group.copies or group.versions], errors


class _Chooser:
    def __init__(self) -> None:
        self._errors: dict[tuple[str, str], float | None] = {}
        self._saved = functools.lru_cache(maxsize=2)(lambda file: Saved.read(file.content.path, file.metadata))

    def within(self, files: list[_File]) -> list[Group]:
        """The first group lists every file that stays. Each further one holds the copies of one of those."""
        copies: dict[_File, list[_File]] = {}
        while files:
            is_crowded = len(copies) >= _MOST_KEPT
            rivals = [file for file in files if not is_crowded or file.content.digest == files[0].content.digest]
            keep = functools.reduce(self._better, rivals)
            held = [file for file in rivals if file is not keep and not self._note(keep, file)]
            # Below a kept file that has no label, two copies can still have two labels.
            others = [file for file in held if file.place.below.parent != keep.place.below.parent]
            clashing = {f for f in others if any(f.place.has_other_label(o.place) for o in others[:_MOST_KEPT])}
            copies[keep] = [file for file in held if file not in clashing]
            settled = {keep, *copies[keep]}
            files = [file for file in files if file not in settled]
        groups: list[Group] = []
        for keep in copies:
            stay = {} if groups else {file: self._note(keep, file) or CONFLICT for file in copies if file is not keep}
            groups.append(_group(keep, dict.fromkeys(copies[keep]), versions=stay))
        return groups

    def across(self, files: list[_File]) -> list[Group]:
        """A picture that both sides hold is a leak whichever is the better, so every version is listed as a copy."""
        if not (references := [file for file in files if file.place.is_reference]):
            return []
        keep = functools.reduce(self._better, references)
        notes = {file: self._note(keep, file) for file in files if not file.place.is_reference}
        notes |= {file: HOLDS_MORE for file, note in notes.items() if note == EDITED}
        return [_group(keep, notes, references=[file for file in references if file is not keep])]

    def _better(self, ours: _File, theirs: _File) -> _File:
        """The first, unless the second holds all that it does, and either holds more or is its source."""
        holds_ours = self._shows(theirs, ours) and _extras(theirs) >= _extras(ours)
        holds_more = _extras(theirs) > _extras(ours) or not self._shows(ours, theirs)
        return theirs if holds_ours and (holds_more or self._is_made_from(ours, theirs)) else ours

    def _note(self, keep: _File, file: _File) -> str | None:
        """Why a file is no mere copy of the kept one."""
        if not self._shows(keep, file):
            return EDITED
        if not keep.place.is_reference and file.place.has_other_label(keep.place):
            return CONFLICT
        return file.place.reason_to_stay or (None if _extras(keep) >= _extras(file) else HOLDS_MORE)

    def _shows(self, keep: _File, file: _File) -> bool:
        """A soft original is nearly an enlargement of its own small copy, so the larger file needs more proof."""
        if file.metadata.size > keep.metadata.size:
            return self._is_made_from(file, keep)
        return self._error(file, keep) is not None

    def _is_made_from(self, file: _File, source: _File) -> bool:
        if (error := self._error(file, source)) is None or error > _EXACT:
            return False
        return (converse := self._error(source, file)) is None or converse > 2 * error

    def _error(self, file: _File, source: _File) -> float | None:
        (width, height), (other_width, other_height) = file.metadata.size, source.metadata.size
        if (pair := (file.content.digest, source.content.digest))[0] == pair[1]:
            return 0
        if abs(width * other_height - height * other_width) > max(width, height, other_width, other_height):
            return None  # the shapes differ by more than rounding
        if pair not in self._errors:
            try:
                self._errors[pair] = resaving_error(self._saved(file), self._saved(source))
            except PictureError:  # it is being changed or removed
                self._errors[pair] = None
        return self._errors[pair]


def _extras(file: _File) -> frozenset[str | None]:
    return file.metadata.extras | file.place.extras


def _group(
    keep: _File,
    copies: dict[_File, str | None],
    *,
    versions: dict[_File, str] | None = None,
    references: Sequence[_File] = (),
) -> Group:
    members = []
    for file, note in {**dict.fromkeys([keep, *references]), **copies, **(versions or {})}.items():
        digest, metadata = file.content.digest, file.metadata
        members.append(
            Member(file.place.path, *metadata.size, metadata.bytes, digest == keep.content.digest, note, digest)
        )
    paths = [tuple(file.place.path for file in files) for files in (copies, versions or ())]
    return Group(keep.place.path, paths[0], tuple(members), paths[1])

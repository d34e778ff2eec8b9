"""List each file once, however many paths reach it, with what its place means for moving it."""

import functools
import logging
import os
import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from lookalike.batch.journal import holds_copies
from lookalike.batch.owners import Owners
from lookalike.batch.sidecars import Sidecars
from lookalike.core.text import counted
from lookalike.errors import InputError
from lookalike.files.disk import sha256_of
from lookalike.images import find_pictures

logger = logging.getLogger(__name__)

# Every walk passes over the bins that no label would be called. Here a wrong guess costs less than a missed bin.
_BIN = re.compile(
    r"[.$#@~_]*(recycle([rd]|[ ._]?bin)?|trash(es|box|-\d+|ed)?|network trash folder|lost\+found|stversions"
    r"|(recently[ _])?deleted([ _](items|files|photos))?|papierkorb|corbeille|papelera|cestino|prullenbak|корзина)"
    r"|[.#@~](snapshots?|recently-snapshot|sharesnap|zfs|gmt-[-.\d]+)|backups\.backupdb|filehistory",
    re.I,
)
# Subfolders that say when or how a file came, and not what it shows.
_NO_LABEL = re.compile(r"back-?up|\bcop(y|ies)\b|duplicates|download|\b(im|ex)ports?\b|dcim|^(19|20)\d\d(\b|_)", re.I)
_MOST_NAMED = 10


class Place(NamedTuple):
    path: str
    """As the user gave it."""
    root: Path
    """The searched folder that holds it: absolute, since a cluster's workers have their own working folders."""
    below: Path
    """Its path from there."""
    is_reference: bool
    extras: frozenset[str | None]
    """What would be lost with the file's place: its sidecars' checksums, and lying outside any bin."""
    reason_to_stay: str | None

    def has_other_label(self, other: "Place") -> bool:
        """As cat/a.jpg and dog/a.jpg have. Across two searched folders, one must have both those subfolders."""
        pairs = zip(self.below.parent.parts, other.below.parent.parts, strict=False)
        names = next((pair for pair in pairs if pair[0] != pair[1]), None)
        if names is None or any(map(_NO_LABEL.search, names)):
            return False
        return (self.root / other.below.parent).is_dir() or (other.root / self.below.parent).is_dir()


class Listing:
    """The files of `folders` and those of `against`. Where one lies inside the other, it keeps its files."""

    def __init__(self, folders: Sequence[Path], against: Path | None) -> None:
        self._owners, self._sidecars = Owners([*folders, *filter(None, [against])]), Sidecars()
        self._is_bin = functools.cache(lambda folder: bool(_BIN.fullmatch(folder.name) or holds_copies(folder)))
        ours, theirs = self._distinct(folders), self._distinct([against]) if against else {}
        if shared := ours.keys() & theirs.keys():
            if len(shared) == len(ours) == len(theirs):
                raise InputError(f"Both sides hold the same files. To find copies within {against}, give it alone.")
            logger.warning("The two sides share %s. None is reported as its own copy.", counted(len(shared), "file"))
            larger = max(ours, theirs, key=len)
            for identity in shared:
                del larger[identity]
        self.roots = {str(file): root for file, root in (*ours.values(), *theirs.values())}
        self.references = {str(file) for file, _ in theirs.values()}

    def place_of(self, path: str) -> Place:
        file, root, sidecars = Path(path), self.roots[path], self._sidecars.of(Path(path))
        extras = frozenset([*map(sha256_of, sidecars), *["outside any bin"] * (not self._bins(file))])
        needed = (f"has a sidecar that {why}" for why in map(self._owners.reason_to_stay, sidecars) if why)
        reason = self._owners.reason_to_stay(file) or next(needed, None)
        return Place(path, root.absolute(), file.relative_to(root), path in self.references, extras, reason)

    def _distinct(self, folders: Sequence[Path]) -> dict[Hashable, tuple[Path, Path]]:
        """Each file with its root, under what tells it from other files."""
        if missing := [folder for folder in folders if not folder.exists()]:
            raise InputError(f"{missing[0]} does not exist. Check the path.")
        closed_above = functools.cache(lambda path: self._bins(path) | {self._owners.library_of(path)})
        asked_for, skipped = {None}.union(*map(closed_above, folders)), set()
        files: dict[Hashable, tuple[Path, Path]] = {}
        for root in folders:
            for file in self._sidecars.without_paired_raws(list(find_pictures(root))):
                if closed := closed_above(file if file.is_symlink() else file.parent) - asked_for:
                    skipped |= closed
                elif (identity := _identity(file)) not in files or files[identity][0].is_symlink():
                    files[identity] = file, root
        if skipped:
            named = ", ".join(sorted(map(str, skipped))[:_MOST_NAMED])
            logger.warning("Not searched, as bins, libraries or copies set aside: %s. Name one to search it.", named)
        if not files:
            raise InputError(f"There are no pictures in {', '.join(map(str, folders))}. Check the path.")
        return files

    def _bins(self, path: Path) -> set[Path]:
        """Those among a path and the folders above it, wherever its links lead."""
        real = Path(os.path.realpath(path))
        return set(filter(self._is_bin, (real, *real.parents)))


def _identity(file: Path) -> Hashable:
    try:
        status = file.stat()
    except OSError:  # such as a dangling link, which the loader will name
        return str(file)
    return (status.st_dev, status.st_ino) if status.st_ino else str(file.resolve())  # some network drives give 0

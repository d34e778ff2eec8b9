"""Put files into a folder under names that are free, as copies, as links, or by moves that can be undone."""

import contextlib
import functools
import itertools
import os
import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from lookalike.batch import transfers
from lookalike.batch.journal import Entry, Placed, journalled
from lookalike.batch.transfers import TransferError, sha256_of
from lookalike.errors import InputError

Action: TypeAlias = Literal["copy", "link", "move"]

_LONGEST_NAME = 255  # bytes
_TRANSFERS = {"copy": transfers.copy, "link": transfers.link, "move": transfers.move}


@dataclass(frozen=True)
class Placement:
    source: Path
    target: Path
    """Below the folder. If the name is taken, a number is added to it."""
    sha256: str
    """Of the file as it was compared. One that differs by now is left where it is."""
    kept: tuple[Path, str] | None = None
    """The file that this one is a copy of, and its SHA-256. Unless that is still so, this one stays."""


def check_destination(folder: Path) -> None:
    """Refuse a folder that cannot be filled, before the work that decides what goes into it."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder. Name a folder, new or not, for the files to go into.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} may not be written to. Check its permissions, or name another folder.")


def place_files(
    placements: Sequence[Placement], folder: Path, *, action: Action = "move", dry_run: bool = False
) -> Iterator[Placed]:
    """Carry out each placement as the result is iterated, and yield what became of it, in order.

    A full disk raises `InputError`, with every file whole in its old place or its new one. A copy or a link that an
    earlier run made is not made again.

    Args:
        placements: What goes where.
        folder: Made if need be. Nothing is put outside it, and a move keeps its journal there.
        action: What to do with each file.
        dry_run: Choose the names, and touch nothing.
    """
    check_destination(folder)
    if dry_run or not placements:
        for placement, (target, _) in zip(placements, _Names(folder, action).choose_all(placements), strict=True):
            yield Placed(str(placement.source), str(folder / target))
        return
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with transfers.holding(folder):
            chosen = _Names(folder, action).choose_all(placements)
            with _journal(folder, placements, chosen, is_new) if action == "move" else contextlib.nullcontext():
                for placement, (target, is_there) in zip(placements, chosen, strict=True):
                    placed = Placed(str(placement.source), str(folder / target))
                    yield placed if is_there else _place(placement, folder, folder / target, action)
    except OSError as error:
        cause = (
            "The disk is full" if transfers.is_disk_full(error) else f"{folder} cannot be written ({error.strerror})"
        )
        way_back = f", or go back with: {shlex.join(['lookalike', 'undo', str(folder)])}" if action == "move" else "."
        raise InputError(f"{cause}. No file is lost. Put that right and run this again{way_back}") from error


def _journal(
    folder: Path, placements: Sequence[Placement], chosen: list[tuple[Path, bool]], is_new: bool
) -> contextlib.AbstractContextManager[None]:
    entries = [
        Entry(str(placement.source.parent.resolve() / placement.source.name), target.as_posix(), placement.sha256)
        for placement, (target, _) in zip(placements, chosen, strict=True)
    ]
    parents = {parent for target, _ in chosen for parent in target.parents}
    new_folders = sorted(parent for parent in parents if is_new or not os.path.lexists(folder / parent))
    return journalled(folder, entries, new_folders, copies=any(placement.kept for placement in placements))


def _place(placement: Placement, folder: Path, target: Path, action: Action) -> Placed:
    source = placement.source
    try:
        if not target.parent.resolve().is_relative_to(folder.resolve()):
            raise TransferError(f"would go through the link {target.parent}, out of {folder}")
        if placement.kept:
            kept, sha256 = placement.kept
            if kept.resolve() == source.resolve() or sha256_of(kept) != sha256:
                raise TransferError(f"may be the last copy, since {kept} is not as it was")
        target.parent.mkdir(parents=True, exist_ok=True)
        _TRANSFERS[action](source, target, placement.sha256)
    except TransferError as error:
        return Placed(str(source), None, f"{source} {error}. It was left where it is.")
    except OSError as error:
        if transfers.is_disk_full(error):
            raise
        return Placed(
            str(source), None, f"{source} cannot be put at {target} ({error.strerror}). It was left where it is."
        )
    return Placed(str(source), str(target))


class _Names:
    """Gives out a.jpg, a-2.jpg and so on, in time that does not grow with the number of files of one name."""

    def __init__(self, folder: Path, action: Action) -> None:
        self._folder, self._reuses = folder, action != "move"
        self._given: set[str] = set()
        self._next: dict[Path, Iterator[Path]] = {}
        self._namesakes = functools.cache(self._list_namesakes)
        self._present: dict[tuple[Path, str | None], list[Path]] = defaultdict(list)

    def choose_all(self, placements: Sequence[Placement]) -> list[tuple[Path, bool]]:
        """A target for each, and whether the file is there already."""
        return [self._choose(placement) for placement in placements]

    def _choose(self, placement: Placement) -> tuple[Path, bool]:
        wanted = placement.target
        if wanted.anchor or ".." in wanted.parts:
            raise InputError(f"{wanted} does not lie below {self._folder}.")
        if wanted not in self._next:
            self._next[wanted] = _numbered(wanted)
            if self._reuses:
                for name in self._namesakes(wanted.parent).get(wanted.name, []):
                    self._present[wanted, sha256_of(self._folder / name)].append(name)
        present = self._present.get((wanted, placement.sha256), [])
        while present:
            if self._claim(name := present.pop(0)):
                return name, True
        return next(name for name in self._next[wanted] if not self._exists(name) and self._claim(name)), False

    def _list_namesakes(self, parent: Path) -> dict[str, list[Path]]:
        """A folder's files, each under its own name and under the name that it may have been numbered from."""
        namesakes = defaultdict(list)
        for file in sorted((self._folder / parent).glob("*"), key=lambda file: (len(file.name), file.name)):
            for name in {file.name, re.sub(r"-\d+$", "", file.stem) + file.suffix}:
                namesakes[name].append(parent / file.name)
        return namesakes

    def _exists(self, name: Path) -> bool:
        return os.path.lexists(self._folder / name)

    def _claim(self, name: Path) -> bool:
        is_free = folded(str(name)) not in self._given
        self._given.add(folded(str(name)))
        return is_free


def folded(name: str) -> str:
    """Equal for two names that Windows or macOS would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def shortened(name: str, length: int) -> str:
    """Cut to a number of bytes, between characters."""
    while len(os.fsencode(name)) > length:
        name = name[:-1]
    return name


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        ending = f"-{number}{path.suffix}"
        yield path.with_name(shortened(path.stem, max(0, _LONGEST_NAME - len(os.fsencode(ending)))) + ending)

"""The one piece of code that files users' photos in a folder: as copies, as links, or by moves that can be undone."""

import contextlib
import errno
import functools
import itertools
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from lookalike.batch.journal import Entry, Placed, journalled
from lookalike.batch.owners import Owners
from lookalike.core.sampling import grouped
from lookalike.errors import InputError
from lookalike.files import transfers
from lookalike.files.disk import sha256_of
from lookalike.files.names import folded, shortened
from lookalike.files.transfers import TransferError
from lookalike.files.writing import check_folder

Action: TypeAlias = Literal["copy", "link", "move"]

_LONGEST_NAME = 255  # bytes


@dataclass(frozen=True)
class Placement:
    source: Path
    into: Path
    """A subfolder. The file keeps its name there, with a number added if that is taken."""
    sha256: str
    """Of the file as it was read. One that differs by now is left where it is."""
    sidecars: Mapping[Path, bool] = field(default_factory=dict)
    """They go with it. True for one that another picture needs too, which is copied and never moved."""
    kept: Mapping[Path, str | None] = field(default_factory=dict)
    """For a duplicate: the files that make it needless, with their SHA-256. Unless that is still so, it stays."""


def place_files(
    placements: Sequence[Placement],
    folder: Path,
    *,
    action: Action = "move",
    dry_run: bool = False,
    searched: Sequence[Path] = (),
) -> Iterator[Placed]:
    """Carry out each placement as the result is iterated, and yield what became of it, in order.

    A full disk raises `InputError`, with every file whole in its old place or its new one. A copy or a link that an
    earlier run made is not made again.

    Args:
        placements: What goes where. Of several with one source, only the last is a move, and the others are copies.
        folder: Made if need be. Nothing is put outside it, and a move keeps its journal there.
        action: What to do with each file.
        dry_run: Choose the names, and touch nothing.
        searched: The folders that the files were found in. A file that a link in them leads to is not moved.
    """
    check_folder(folder)
    is_new, is_idle = not folder.exists(), dry_run or not placements
    try:
        with contextlib.ExitStack() as stack:
            if not is_idle:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(transfers.holding(folder))
            steps = _plan(placements, folder, action, Owners([*searched, folder] if action == "move" else []))
            entries = [entry for step in steps for entry in step.entries()] if action == "move" else []
            if entries and not is_idle:
                are_copies = any(placement.kept for placement in placements)
                stack.enter_context(journalled(folder, entries, is_new=is_new, copies=are_copies))
            for step in steps:
                yield step.carry_out(folder, dry_run)
    except OSError as error:
        cause = "The disk is full" if _is_disk_full(error) else f"{folder} cannot be written ({error.strerror})"
        way_back = f", or go back with: {shlex.join(['lookalike', 'undo', str(folder)])}" if action == "move" else "."
        raise InputError(f"{cause}. No file is lost. Put that right and run this again{way_back}") from error


@dataclass(frozen=True)
class _Step:
    placement: Placement
    action: Action
    target: Path
    """Below the folder."""
    is_there: bool
    reason_to_stay: str | None
    staying: frozenset[Path]
    """The sidecars that something left behind needs."""

    @functools.cached_property
    def sidecars(self) -> list[tuple[Path, Path, str | None]]:
        """Each one's source, target and SHA-256."""
        stems = self.placement.source.stem, self.target.stem
        files = self.placement.sidecars
        return [(file, self.target.with_name(file.name.replace(*stems, 1)), sha256_of(file)) for file in files]

    def entries(self) -> list[Entry]:
        photo = self.target.as_posix()
        entries = [Entry(_absolute(self.placement.source), photo, self.placement.sha256)]
        entries += [Entry(_absolute(file), to.as_posix(), sha256, photo) for file, to, sha256 in self.sidecars]
        return [] if self.is_there or self.reason_to_stay else entries

    def carry_out(self, folder: Path, dry_run: bool) -> Placed:
        source, target = self.placement.source, folder / self.target
        try:
            if self.reason_to_stay:
                raise TransferError(self.reason_to_stay)
            if not target.parent.resolve().is_relative_to(folder.resolve()):
                raise TransferError(f"would go through the link {target.parent}, out of {folder}")
            for kept, sha256 in self.placement.kept.items():
                if kept.resolve() == source.resolve() or sha256_of(kept) != sha256:
                    raise TransferError(f"may be the last copy, since {kept} is not as it was")
            if not (dry_run or self.is_there):
                self._transfer(folder)
        except (TransferError, OSError) as error:
            if isinstance(error, OSError) and _is_disk_full(error):
                raise
            reason = f"cannot be put at {target} ({error.strerror})" if isinstance(error, OSError) else error
            return Placed(str(source), None, f"{source} {reason}. It was left where it is.")
        return Placed(str(source), str(target))

    def _transfer(self, folder: Path) -> None:
        """Sidecars arrive before their photo and leave after it, so that no interruption parts them."""
        source, target, is_move = self.placement.source, folder / self.target, self.action == "move"
        if self.sidecars or self.action == "link":
            transfers.check(source, self.placement.sha256)
        target.parent.mkdir(parents=True, exist_ok=True)
        for file, to, sha256 in self.sidecars:
            if not os.path.lexists(folder / to):  # a shared one may have come with another picture
                _reproduce(file, folder / to, sha256, self.action)
        if is_move:
            transfers.move(source, target, self.placement.sha256)
        else:
            _reproduce(source, target, self.placement.sha256, self.action)
        for file, to, _ in self.sidecars:
            if is_move and file not in self.staying and sha256_of(file) == (sha256_of(folder / to) or ""):
                file.unlink()


def _reproduce(source: Path, target: Path, sha256: str | None, action: Action) -> None:
    if action == "link":
        target.symlink_to(source.resolve())
    else:
        transfers.copy(source, target, sha256, durably=action == "move")


def _plan(placements: Sequence[Placement], folder: Path, action: Action, owners: Owners) -> list[_Step]:
    names = _Names(folder)
    homes = [(folder / placement.into).resolve() == placement.source.parent.resolve() for placement in placements]
    last = {placement.source: number for number, placement in enumerate(placements)}
    settled = {placement.source for placement in itertools.compress(placements, homes)}
    steps = []
    for number, (placement, is_home) in enumerate(zip(placements, homes, strict=True)):
        source = placement.source
        if placement.into.anchor or ".." in placement.into.parts:
            raise InputError(f"{placement.into} does not lie below {folder}.")
        is_move = action == "move" and last[source] == number and source not in settled
        own_action: Action = "copy" if action == "move" and not is_move else action
        present = placement.into / source.name if is_home else None if is_move else names.earlier_copy(placement)
        reason = owners.reason_to_stay(source) if is_move else None
        staying = frozenset(f for f, is_shared in placement.sidecars.items() if is_shared or owners.reason_to_stay(f))
        steps.append(_Step(placement, own_action, present or names.free(placement), bool(present), reason, staying))
    return steps


class _Names:
    """Gives out a.jpg, a-2.jpg and so on, in time that does not grow with the number of files of one name."""

    def __init__(self, folder: Path) -> None:
        self._files = functools.cache(lambda into: sorted((folder / into).glob("*"), key=lambda f: (len(f.name), f)))
        self._taken = functools.cache(lambda into: {stem for f in self._files(into) for stem in _stems(f.name)})
        self._copies = functools.cache(self._list_copies)
        self._namesakes = functools.cache(self._list_namesakes)
        self._numbers: dict[tuple[Path, str], Iterator[int]] = defaultdict(lambda: itertools.count(1))
        self._given: dict[tuple[Path, Path], str] = {}

    def free(self, placement: Placement) -> Path:
        """A whole stem is taken at a time, or a photo could come to lie beside another one's sidecars."""
        source, into = placement.source, placement.into
        if (family := (into, source.with_suffix(""))) not in self._given:
            longest = max(len(os.fsencode(file.name)) for file in (source, *placement.sidecars))
            room = _LONGEST_NAME - longest + len(os.fsencode(source.stem))
            endings = (f"-{number}" * (number > 1) for number in self._numbers[into, source.stem])
            stems = (shortened(source.stem, room - len(ending)) + ending for ending in endings)
            self._given[family] = next(stem for stem in stems if folded(stem) not in self._taken(into))
            self._taken(into).update(_stems(self._given[family] + source.suffix))
        return into / (self._given[family] + source.suffix)

    def earlier_copy(self, placement: Placement) -> Path | None:
        """A file in the subfolder with this one's content, and its name with or without a number."""
        copies = self._copies(placement.into, placement.source.name).get(placement.sha256)
        return placement.into / copies.pop(0).name if copies else None

    def _list_copies(self, into: Path, name: str) -> dict[str | None, list[Path]]:
        return grouped((sha256_of(file), file) for file in self._namesakes(into).get(name, []))

    def _list_namesakes(self, into: Path) -> dict[str, list[Path]]:
        unnumbered = {file: re.sub(r"-\d+$", "", file.stem) + file.suffix for file in self._files(into)}
        return grouped((name, file) for file, plain in unnumbered.items() for name in {file.name, plain})


def _stems(name: str) -> list[str]:
    """Those of the photos that a file could be or belong to: a.jpg.xmp gives a, a.jpg and itself."""
    return [folded(name[: end.start()]) for end in re.finditer(r"\.|$", name)]


def _absolute(file: Path) -> str:
    return str(file.parent.resolve() / file.name)


def _is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

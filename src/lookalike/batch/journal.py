"""The record of a run's moves, and undoing them.

A journal is written whole before the first move, and never added to: the files themselves show how far the run came.
So neither a kill nor a full disk can leave it behind the truth. Its suffix says whether the run ended, was
interrupted, or has been undone but for a few files.
"""

import contextlib
import functools
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lookalike.core.sampling import grouped
from lookalike.errors import InputError
from lookalike.files import transfers
from lookalike.files.disk import flush, sha256_of
from lookalike.files.transfers import PARTIAL, TransferError
from lookalike.reports.record import Record

FORMAT_VERSION = 2
JOURNALS = ".lookalike-journal"
_FINISHED, _INTERRUPTED, _LEFT_OVER = ".jsonl", ".unfinished", ".left"


@dataclass(frozen=True)
class Entry:
    source: str
    """Absolute."""
    target: str
    """Below the journal's folder, which may then be renamed."""
    sha256: str | None
    photo: str | None = None
    """For a sidecar, the target of its photo. Format 1 has none."""


@dataclass(frozen=True)
class Placed(Record):
    """What became of one file."""

    path: str
    to: str | None
    """None if it was left where it is."""
    error: str | None = None


@contextlib.contextmanager
def journalled(folder: Path, entries: Sequence[Entry], *, is_new: bool, copies: bool) -> Iterator[None]:
    """Put the journal on the disk, and mark it as finished if the block ends without an exception.

    Args:
        folder: What the files are moved into. The caller holds it.
        entries: The moves that the block will try, each photo before its sidecars.
        is_new: Whether the run made the folder, so that undoing takes it away again.
        copies: Whether the files are set aside as copies of others.
    """
    parents = {parent for entry in entries for parent in Path(entry.target).parents}
    new_folders = sorted(parent.as_posix() for parent in parents if is_new or not os.path.lexists(folder / parent))
    number = max((int(journal.stem) for journal in _journals(folder)), default=0) + 1
    journal = folder / JOURNALS / f"{number:06}{_INTERRUPTED}"
    _write(journal, {"copies": copies, "new_folders": new_folders}, entries)
    yield
    journal.rename(journal.with_suffix(_FINISHED))


def holds_copies(folder: Path) -> bool:
    """Whether copies were set aside in this folder, so that a search for duplicates must keep out of it."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        for journal in _journals(folder):
            with journal.open("rb") as stream:
                if json.loads(stream.readline())["copies"]:
                    return True
    return False


def undo(folder: str | os.PathLike[str], *, dry_run: bool = False) -> list[Placed]:
    """Put back the files that the last run moved into a folder, with those of the interrupted runs that it continued.

    A photo that has changed, or whose old place is taken, stays with its sidecars and is reported. The next call tries
    it again, and if it still cannot go back, undoes the run before.

    Args:
        folder: What `sort` or `duplicates` moved the files into.
        dry_run: Only say what would be put back.
    """
    folder = Path(folder)
    journals, undoing = _journals(folder), _Undoing(folder, dry_run)
    if not journals:
        raise InputError(f"There is nothing to undo in {folder}. Name the folder that the files were moved into.")
    with contextlib.nullcontext() if dry_run else transfers.holding(folder):
        while journals:
            run = [journals.pop()]
            while journals and journals[-1].suffix == _INTERRUPTED:
                run.append(journals.pop())
            undoing.undo(run)
            if run[0].suffix != _LEFT_OVER or any(placed.to for placed in undoing.results.values()):
                break
    for new in sorted(undoing.new_folders, reverse=True) if not dry_run else ():
        _remove_if_empty(folder / new)
    return list(undoing.results.values())


class _Undoing:
    def __init__(self, folder: Path, dry_run: bool) -> None:
        self._folder, self._dry_run = folder, dry_run
        self.results: dict[str, Placed] = {}
        self.new_folders = {JOURNALS}

    def undo(self, journals: list[Path]) -> None:
        """Undo one run's journals, newest first. Those of its entries that must wait stay in a journal."""
        read, left = [_read(journal) for journal in journals], list[Entry]()
        for header, entries in read:
            self.new_folders.update(header["new_folders"])
            for _, family in itertools.groupby(entries, lambda entry: entry.photo or entry.target):
                first, *sidecars = family
                if self._put_back(first):
                    left += [sidecar for sidecar in sidecars if not self._put_back(sidecar)]
                else:
                    left += [first, *sidecars]
        if self._dry_run:
            return
        if left:
            header = read[0][0] | {"new_folders": sorted(self.new_folders)}
            _write(journals[0].with_suffix(_LEFT_OVER), header, list(dict.fromkeys(left)))
        for journal in reversed(journals):  # oldest first, so that a kill cannot split them
            if not left or journal.suffix != _LEFT_OVER:
                journal.unlink()

    def _put_back(self, entry: Entry) -> bool:
        """False if it is to be tried again."""
        source, target = Path(entry.source), self._folder / entry.target
        for place in (source, target) if not self._dry_run else ():
            with contextlib.suppress(OSError):
                place.with_name(PARTIAL).unlink()
        if not os.path.lexists(target) and not os.path.lexists(source):  # naming a group renames its folder
            namesakes = self._by_name.get(target.name, [])
            target = next((file for file in namesakes if sha256_of(file) == entry.sha256), target)
        if not os.path.lexists(target):
            if not os.path.lexists(source) and not (self._dry_run and entry.source in self.results):
                self._report(entry, target, "is gone")
            return True
        try:
            sha256, sha256_at_source = sha256_of(target), sha256_of(source)
            if sha256 != entry.sha256 and sha256_at_source == entry.sha256:
                return True  # it never left, and what has its new name is another file or an edited copy
            if sha256 != entry.sha256 and not entry.photo:  # an edited sidecar still belongs beside its photo
                raise TransferError("has changed since it was moved")
            if os.path.lexists(source) and (sha256_at_source != sha256 or source.resolve() == target.resolve()):
                raise TransferError(f"would overwrite {source}")
            if not self._dry_run and os.path.lexists(source):  # a copy, of a file that is in its place
                target.unlink()
            elif not self._dry_run:
                source.parent.mkdir(parents=True, exist_ok=True)
                transfers.move(target, source, sha256)
        except (TransferError, OSError) as error:
            self._report(entry, target, f"cannot be moved ({error.strerror})" if isinstance(error, OSError) else error)
            return False
        self.results.setdefault(entry.source, Placed(str(target), entry.source))
        return True

    def _report(self, entry: Entry, target: Path, reason: object) -> None:
        self.results[str(target)] = Placed(
            str(target), None, f"{target} {reason}, so it is not back at {entry.source}."
        )

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        return grouped((file.name, file) for file in self._folder.rglob("*"))


def _journals(folder: Path) -> list[Path]:
    files = (folder / JOURNALS).glob("*")
    return sorted(f for f in files if f.stem.isdecimal() and f.suffix in (_FINISHED, _INTERRUPTED, _LEFT_OVER))


def _write(journal: Path, header: dict[str, Any], entries: Sequence[Entry]) -> None:
    lines = itertools.chain([header | {"format_version": FORMAT_VERSION}], map(asdict, entries))
    journal.parent.mkdir(exist_ok=True)
    partial = journal.with_name(PARTIAL)
    try:
        with partial.open("w", encoding="ascii") as stream:
            stream.writelines(json.dumps(line) + "\n" for line in lines)
        flush(partial)
        partial.replace(journal)
    finally:
        partial.unlink(missing_ok=True)
        _remove_if_empty(journal.parent)
    flush(journal.parent)
    flush(journal.parent.parent)


def _read(journal: Path) -> tuple[dict[str, Any], list[Entry]]:
    try:
        header, *lines = map(json.loads, journal.read_bytes().splitlines())
        if header["format_version"] <= FORMAT_VERSION:
            entries = [Entry(**line) for line in lines]
            below = [Path(path) for path in (*header["new_folders"], *(entry.target for entry in entries))]
            if any(path.anchor or ".." in path.parts for path in below):
                raise ValueError("a path leads out of its folder")
            return header, entries
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The journal {journal} is damaged ({error}). Its lines say where each file was.") from error
    raise InputError(f"The journal {journal} was written by a newer lookalike. Upgrade to undo it.")


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()

"""The record of a run's moves, and undoing them.

A journal is written whole before the first move, and never added to: the files themselves show how far the run came.
So neither a kill nor a full disk can leave it behind the truth, and undoing needs no space for it.
"""

import contextlib
import functools
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from lookalike.batch import transfers
from lookalike.batch.transfers import TransferError, sha256_of
from lookalike.errors import InputError

FORMAT_VERSION = 1
JOURNALS = ".lookalike-journal"
_FINISHED, _UNFINISHED = ".jsonl", ".unfinished"


@dataclass(frozen=True)
class Entry:
    source: str
    """Absolute."""
    target: str
    """Below the journal's folder, which may then be renamed."""
    sha256: str


@dataclass(frozen=True)
class Placed:
    """What became of one file."""

    path: str
    to: str | None
    """None if it was left where it is."""
    error: str | None = None


@contextlib.contextmanager
def journalled(folder: Path, entries: Sequence[Entry], new_folders: Sequence[Path], *, copies: bool) -> Iterator[None]:
    """Put the journal on the disk, and mark it as finished if the block ends without an exception.

    Args:
        folder: What the files are moved into. The caller holds it.
        entries: The moves that the block will try.
        new_folders: Those that the run makes, below `folder`, for undoing to take away again.
        copies: Whether the files are set aside as copies of others.
    """
    journals = folder / JOURNALS
    journals.mkdir(exist_ok=True)
    number = max((int(journal.stem) for journal in _journals(folder)), default=0) + 1
    partial, journal = journals / transfers.PARTIAL, journals / f"{number:06}{_UNFINISHED}"
    header = {
        "format_version": FORMAT_VERSION,
        "copies": copies,
        "new_folders": [new.as_posix() for new in new_folders],
    }
    try:
        with partial.open("w", encoding="ascii") as stream:
            stream.writelines(json.dumps(line) + "\n" for line in itertools.chain([header], map(asdict, entries)))
            stream.flush()
            os.fsync(stream.fileno())
        partial.rename(journal)
    finally:
        partial.unlink(missing_ok=True)
        _remove_if_empty(journals)
    transfers.sync_folder(journals)
    transfers.sync_folder(folder)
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

    A file that has changed, or whose old place is taken, stays and is reported; a later call tries it again.

    Args:
        folder: What `sort` or `duplicates` moved the files into.
        dry_run: Only say what would be put back.
    """
    folder = Path(folder)
    journals = _journals(folder)
    if not journals:
        raise InputError(f"There is nothing to undo in {folder}. Name the folder that the files were moved into.")
    continued = itertools.takewhile(lambda journal: journal.suffix == _UNFINISHED, reversed(journals[:-1]))
    results: dict[str, Placed] = {}  # by source, since a run lists again what an interrupted one did not reach
    with contextlib.nullcontext() if dry_run else transfers.holding(folder):
        runs = [(journal, *_read(journal)) for journal in (journals[-1], *continued)]
        by_name = functools.cache(lambda: _files_by_name(folder))
        is_settled = True
        for _, _, entries in runs:
            for entry in reversed(entries):
                if entry.source not in results or (results[entry.source].to and not dry_run):
                    placed, may_retry = _put_back(folder, entry, by_name, dry_run)
                    results |= {entry.source: placed} if placed else {}
                    is_settled &= not may_retry
        new_folders = sorted({new for _, new_folders, _ in runs for new in new_folders}, reverse=True)
        if is_settled and not dry_run:
            for new in new_folders:
                _remove_if_empty(folder / new)
            for journal, _, _ in reversed(runs):  # oldest first, so that a kill cannot split them
                journal.unlink()
            _remove_if_empty(folder / JOURNALS)
    if is_settled and not dry_run and "." in new_folders:
        _remove_if_empty(folder)
    return list(reversed(results.values()))


def _put_back(
    folder: Path, entry: Entry, by_name: Callable[[], dict[str, list[Path]]], dry_run: bool
) -> tuple[Placed | None, bool]:
    """What happened, or None if the file is in its old place already; and whether to try again later."""
    source, target = Path(entry.source), folder / entry.target
    if not dry_run:
        for partial in (target.with_name(transfers.PARTIAL), source.with_name(transfers.PARTIAL)):
            with contextlib.suppress(OSError):
                partial.unlink()
    if not os.path.lexists(target):
        if os.path.lexists(source):
            return None, False
        # Naming a group renames its folder.
        found = next((file for file in by_name()[target.name] if sha256_of(file) == entry.sha256), None)
        if found is None:
            return Placed(str(target), None, f"{target} is gone, so it cannot be put back at {source}."), False
        target = found
    try:
        if sha256_of(target) != entry.sha256:
            if sha256_of(source) == entry.sha256:  # it was never moved, and another file has taken its name since
                return None, False
            raise TransferError("has changed since it was moved")
        if not os.path.lexists(source):
            if not dry_run:
                source.parent.mkdir(parents=True, exist_ok=True)
                transfers.move(target, source, entry.sha256)
        elif sha256_of(source) != entry.sha256 or source.samefile(target):
            raise TransferError(f"would overwrite {source}")
        elif not dry_run:  # a move between drives was stopped with both copies whole
            target.unlink()
    except (TransferError, OSError) as error:
        reason = f"cannot be moved ({error.strerror})" if isinstance(error, OSError) else error
        return Placed(str(target), None, f"{target} {reason}, and was left. It belongs at {source}."), True
    return Placed(str(target), str(source)), False


def _journals(folder: Path) -> list[Path]:
    files = (folder / JOURNALS).glob("*")
    return sorted(file for file in files if file.stem.isdecimal() and file.suffix in (_FINISHED, _UNFINISHED))


def _read(journal: Path) -> tuple[list[str], list[Entry]]:
    try:
        header, *lines = map(json.loads, journal.read_bytes().splitlines())
        if header["format_version"] <= FORMAT_VERSION:
            new_folders, entries = header["new_folders"], [Entry(**line) for line in lines]
            below = [Path(path) for path in (*new_folders, *(entry.target for entry in entries))]
            if any(path.anchor or ".." in path.parts for path in below):
                raise ValueError("a path leads out of its folder")
            return new_folders, entries
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The journal {journal} is damaged ({error}). Its lines say where each file was.") from error
    raise InputError(f"The journal {journal} was written by a newer lookalike. Upgrade to undo it.")


def _files_by_name(folder: Path) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for parent, _, names in os.walk(folder):
        for name in names:
            files[name].append(Path(parent, name))
    return files


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()

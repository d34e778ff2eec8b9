"""Watch a folder, and hand over each picture or video once, when it is completely written."""

import contextlib
import hashlib
import os
import re
import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from lookalike.errors import InputError, PictureError
from lookalike.images import is_clutter, is_video, kind_of, load_picture
from lookalike.images.video import Interval, read_frames

_TICK_MS = 50
_LARGEST_BURST = 64  # so that a backlog is answered with the newest examples, and Ctrl-C is heard
# The folder is also listed now and then, since a network share reports nothing that another machine writes.
_LEAST_SECONDS_BETWEEN_LISTINGS, _MOST_SHARE_FOR_LISTING = 3.0, 0.02
# Seconds that a file must rest: if no program is writing it, if that cannot be told, and if one is or it does not read.
_REST_CLOSED, _REST_UNSURE, _REST_UNREADABLE = 0.1, 1.0, 10.0
_UNFINISHED = re.compile(r".*(\.(part|partial|filepart|tmp|temp|crdownload|download|opdownload)|~)", re.I | re.S)

# A temporary database, which spills to disk, so that memory stays flat however many files come.
_LEDGER = """
PRAGMA cache_size = -512;
PRAGMA journal_mode = OFF;
CREATE TABLE waiting (path BLOB PRIMARY KEY, stamp TEXT, resting_since REAL, due REAL) WITHOUT ROWID;
CREATE INDEX waiting_by_turn ON waiting (due);
CREATE TABLE answered (path BLOB PRIMARY KEY, stamp TEXT, content BLOB) WITHOUT ROWID;
"""


def watch_folder(folder: Path, stop: threading.Event) -> Iterator[list[str]]:
    """Yield the files that are ready, those already there first, until `stop` is set.

    A file comes again only if its picture is replaced by another. One that never becomes readable comes after ten
    seconds, for the loader to name.
    """
    with contextlib.closing(sqlite3.connect("", isolation_level=None)) as ledger:
        arrivals, next_listing = _Arrivals(folder, ledger), 0.0
        for changes in _changes(folder.resolve(), stop):
            if not folder.is_dir():
                raise InputError(f"The watched folder {folder} is gone. Put it back, and run this again.")
            # The first listing follows the start of the watch, so that no file slips in between the two.
            if changes is None or time.monotonic() > next_listing:
                started = time.monotonic()
                arrivals.notice_all(folder)
                pause = (time.monotonic() - started) / _MOST_SHARE_FOR_LISTING
                next_listing = time.monotonic() + max(_LEAST_SECONDS_BETWEEN_LISTINGS, pause)
            for path, is_new in changes or ():
                arrivals.notice(Path(path), is_new=is_new)
            if ready := arrivals.take_ready():
                yield ready


def _changes(folder: Path, stop: threading.Event) -> Iterator[list[tuple[str, bool]] | None]:
    """Many times a second, the paths that have changed and whether each is new; or None if some were missed."""
    import watchfiles
    from watchfiles._rust_notify import WatchfilesRustInternalError

    has_missed = False
    while not stop.is_set():
        try:
            # With a timeout of one step, a look returns at once when nothing is happening.
            for changes in watchfiles.watch(
                folder,
                watch_filter=None,
                debounce=_TICK_MS,
                step=_TICK_MS // 5,
                rust_timeout=_TICK_MS // 5,
                yield_on_timeout=True,
                stop_event=stop,
                ignore_permission_denied=True,
            ):
                if has_missed:
                    yield None
                has_missed = False
                yield sorted((path, change == watchfiles.Change.added) for change, path in changes)
        except (WatchfilesRustInternalError, FileNotFoundError):  # a name that is not UTF-8 ends the library's watch
            has_missed = True
            yield []
            stop.wait(_REST_CLOSED)


class _Arrivals:
    def __init__(self, folder: Path, ledger: sqlite3.Connection) -> None:
        self._folder, self._real_folder, self._ledger = folder, folder.resolve(), ledger
        ledger.executescript(_LEDGER)

    def notice(self, reported: Path, *, is_new: bool) -> None:
        """Take note of a change. Events come merged and out of order, so the file itself says what happened."""
        below = reported.relative_to(self._real_folder)
        path = self._folder / below
        if any(map(is_clutter, below.parts)):
            return
        if not path.is_dir():
            self._wait_if_changed(path)
        elif is_new:  # a folder that is moved in brings no events for its files
            self.notice_all(path)

    def notice_all(self, folder: Path) -> None:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:  # it may be gone again
            for entry in entries:
                if is_clutter(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    self.notice_all(folder / entry.name)
                else:
                    self._wait_if_changed(folder / entry.name)

    def take_ready(self) -> list[str]:
        query = "SELECT path, stamp, resting_since FROM waiting WHERE due <= ? ORDER BY due LIMIT ?"
        due = self._ledger.execute(query, [time.monotonic(), _LARGEST_BURST]).fetchall()
        return [os.fsdecode(key) for key, *seen in due if self._is_ready(Path(os.fsdecode(key)), *seen)]

    def _wait_if_changed(self, file: Path) -> None:
        query = "SELECT stamp FROM waiting WHERE path = ?1 UNION ALL SELECT stamp FROM answered WHERE path = ?1"
        seen = self._ledger.execute(query, [os.fsencode(file)]).fetchone()
        if seen != (_stamp(file),) and not _UNFINISHED.fullmatch(file.name):
            self._wait_for(file)

    def _wait_for(self, file: Path) -> bool:
        now = time.monotonic()
        row = [os.fsencode(file), _stamp(file), now, now + _REST_CLOSED]
        self._ledger.execute("INSERT OR REPLACE INTO waiting VALUES (?, ?, ?, ?)", row)
        return False

    def _is_ready(self, file: Path, stamp: str | None, resting_since: float) -> bool:
        key, now = os.fsencode(file), time.monotonic()
        is_open, rested = _is_open_for_writing(file) if stamp else False, now - resting_since
        if _stamp(file) != stamp:
            return self._wait_for(file)
        if stamp is None:
            return self._forget(key)
        # Not for ever: on some network shares every file seems to be open.
        if rested < {False: 0, None: _REST_UNSURE, True: _REST_UNREADABLE}[is_open]:
            return self._put_off(key, now + _REST_CLOSED)
        try:
            is_wanted = kind_of(file) in ("picture", "video")
            content = _content(file) if is_wanted else b""
        except OSError:  # it has just gone
            return self._wait_for(file)
        if _stamp(file) != stamp:
            return self._wait_for(file)
        if content is None and (is_open or rested < _REST_UNREADABLE):
            return self._put_off(key, now + _REST_UNREADABLE if is_open else resting_since + _REST_UNREADABLE)
        before = self._ledger.execute("SELECT content FROM answered WHERE path = ?", [key]).fetchone()
        self._ledger.execute("INSERT OR REPLACE INTO answered VALUES (?, ?, ?)", [key, stamp, content])
        self._ledger.execute("DELETE FROM waiting WHERE path = ?", [key])
        return is_wanted and before != (content,)

    def _put_off(self, key: bytes, due: float) -> bool:
        self._ledger.execute("UPDATE waiting SET due = ? WHERE path = ?", [due, key])
        return False

    def _forget(self, key: bytes) -> bool:
        self._ledger.execute("DELETE FROM waiting WHERE path = ?", [key])
        # With whatever lay below it, if it was a folder. The separator's successor bounds those paths.
        below = [key, key + os.fsencode(os.sep), key + bytes([ord(os.sep) + 1])]
        self._ledger.execute("DELETE FROM answered WHERE path = ? OR (path > ? AND path < ?)", below)
        return False


def _stamp(file: Path) -> str | None:
    """Changes whenever the file is written to. None for what is not, or no longer, an ordinary file."""
    with contextlib.suppress(OSError):
        if file.is_file():
            status = file.stat()
            return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return None


def _content(file: Path) -> bytes | None:
    """A digest of what the file shows, which new tags and times leave alone. None if it does not read to its end."""
    try:
        if is_video(file):
            pictures = [frame.image for frame in read_frames(str(file), Interval.parse("3600s"))]
        else:
            pictures = [load_picture(file, at_least=256)]
    except PictureError:
        return None
    length = file.stat().st_size if is_video(file) else 0
    return hashlib.sha256(b"".join([b"%d" % length, *(picture.tobytes() for picture in pictures)])).digest()[:16]


def _is_open_for_writing(file: Path) -> bool | None:
    """None where it cannot be told. Linux refuses the owner of a local file a read lease while it has a writer."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with file.open("rb") as stream:
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's usual signal would end the process
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False

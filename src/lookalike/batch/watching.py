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
from lookalike.images import find_pictures, is_clutter, is_video, kind_of, load_picture
from lookalike.images.video import Interval, read_frames

_TICK_MS = 50
_LARGEST_BURST = 64  # so that a backlog is answered with the newest examples, and Ctrl-C is heard
# Seconds that a file must rest: if no program has it open for writing, if that cannot be told, and if it does not read.
_REST_CLOSED, _REST_UNSURE, _REST_UNREADABLE = 0.1, 1.0, 10.0
_UNFINISHED = re.compile(r".*(\.(part|partial|filepart|tmp|temp|crdownload|download|opdownload)|~)", re.I | re.S)

# A temporary database, which spills to disk, so that memory stays flat however many files come.
_LEDGER = """
PRAGMA cache_size = -512;
PRAGMA journal_mode = OFF;
CREATE TABLE waiting (path BLOB PRIMARY KEY, stamp TEXT, resting_since REAL, due REAL) WITHOUT ROWID;
CREATE INDEX waiting_by_turn ON waiting (due);
CREATE TABLE answered (path BLOB PRIMARY KEY, content BLOB) WITHOUT ROWID;
"""


def watch_folder(folder: Path, stop: threading.Event) -> Iterator[list[str]]:
    """Yield the files that are ready, those already there first, until `stop` is set.

    A file comes again only if its picture is replaced by another. One that never becomes readable comes after ten
    seconds, for the loader to name.
    """
    import watchfiles

    with contextlib.closing(sqlite3.connect("", isolation_level=None)) as ledger:
        arrivals = _Arrivals(folder, ledger)
        # With a timeout of one step, a look returns at once when nothing is happening.
        looks = watchfiles.watch(
            folder.resolve(),
            watch_filter=None,
            debounce=_TICK_MS,
            step=_TICK_MS // 5,
            rust_timeout=_TICK_MS // 5,
            yield_on_timeout=True,
            stop_event=stop,
            ignore_permission_denied=True,
        )
        for turn, changes in enumerate(looks):
            if not folder.is_dir():
                raise InputError(f"The watched folder {folder} is gone. Put it back, and run this again.")
            if turn == 0:  # only now, so that no file slips in between the listing and the watching
                arrivals.notice_all(folder)
            for change, path in sorted(changes, key=lambda change: change[1]):
                arrivals.notice(Path(path), is_new=change == watchfiles.Change.added)
            if ready := arrivals.take_ready():
                yield ready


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
            self._wait_for(path)
        elif is_new:  # a folder that is moved in brings no events for its files
            with contextlib.suppress(InputError):  # gone again
                self.notice_all(path)

    def notice_all(self, folder: Path) -> None:
        for file in find_pictures(folder, videos=True):
            self._wait_for(file)

    def take_ready(self) -> list[str]:
        query = "SELECT path, stamp, resting_since FROM waiting WHERE due <= ? ORDER BY due LIMIT ?"
        due = self._ledger.execute(query, [time.monotonic(), _LARGEST_BURST]).fetchall()
        return [os.fsdecode(key) for key, *seen in due if self._is_ready(Path(os.fsdecode(key)), *seen)]

    def _wait_for(self, file: Path) -> None:
        key, now = os.fsencode(file), time.monotonic()
        if not _UNFINISHED.fullmatch(file.name):
            row = [key, _stamp(file), now, now + _REST_CLOSED]
            self._ledger.execute("INSERT OR REPLACE INTO waiting VALUES (?, ?, ?, ?)", row)

    def _is_ready(self, file: Path, stamp: str | None, resting_since: float) -> bool:
        key, rested = os.fsencode(file), time.monotonic() - resting_since
        is_open = _is_open_for_writing(file) if stamp else False
        if is_open or _stamp(file) != stamp:
            self._wait_for(file)
            return False
        if is_open is None and rested < _REST_UNSURE:
            return self._put_off(key, resting_since + _REST_UNSURE)
        if stamp is None or kind_of(file) not in ("picture", "video"):
            self._ledger.execute("DELETE FROM waiting WHERE path = ?", [key])
            # With whatever lay below it, if it was a folder. The separator's successor bounds those paths.
            below = [key, key + os.fsencode(os.sep), key + bytes([ord(os.sep) + 1])]
            self._ledger.execute("DELETE FROM answered WHERE path = ? OR (path > ? AND path < ?)", below)
            return False
        content = _content(file)
        if _stamp(file) != stamp:
            self._wait_for(file)
            return False
        if content is None and rested < _REST_UNREADABLE:
            return self._put_off(key, resting_since + _REST_UNREADABLE)
        self._ledger.execute("DELETE FROM waiting WHERE path = ?", [key])
        is_news = "INSERT INTO answered VALUES (?1, ?2) ON CONFLICT DO UPDATE SET content = ?2 WHERE content IS NOT ?2"
        return bool(self._ledger.execute(is_news, [key, content]).rowcount)

    def _put_off(self, key: bytes, due: float) -> bool:
        self._ledger.execute("UPDATE waiting SET due = ? WHERE path = ?", [due, key])
        return False


def _stamp(file: Path) -> str | None:
    """Changes whenever the file is written to. None for what is not, or no longer, an ordinary file."""
    with contextlib.suppress(OSError):
        if file.is_file():
            status = file.stat()
            return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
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

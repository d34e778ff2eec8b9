"""Watch a folder, and hand over each picture or video once, when it is completely written.

The folder is listed again and again, since systems report no changes behind a link or on a network share.
"""

import contextlib
import hashlib
import itertools
import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from lookalike.core.text import counted
from lookalike.errors import InputError, PictureError
from lookalike.files.ledger import Ledger
from lookalike.images import is_clutter, is_video, kind_of, load_picture
from lookalike.images.video import Interval, read_frames

logger = logging.getLogger(__name__)

_TICK = 0.05  # seconds
_MOST_SHARE_FOR_LISTING = 0.1  # of one core
_LARGEST_BURST = 64  # so that a backlog is answered with the newest examples, and Ctrl-C is heard
# Seconds that a file must rest: if no program is writing it, if that cannot be told, and if one is or it does not read.
_REST_CLOSED, _REST_UNSURE, _REST_UNREADABLE = 0.1, 1.0, 10.0
_UNFINISHED = re.compile(r".*(\.(part|partial|filepart|tmp|temp|crdownload|download|opdownload)|~)", re.I | re.S)


def watch_folder(folder: Path, stop: threading.Event, question: str = "") -> Iterator[list[str]]:
    """Yield the files that are ready, those already there first, until `stop` is set.

    A file comes again only if its picture is replaced by another. One that never becomes readable comes after ten
    seconds, for the loader to name.

    Args:
        question: What is asked about the files. Those that an earlier watch answered with the same one do not come.
    """
    with Ledger(f"watched {folder.resolve()} {question}") as ledger:
        arrivals, next_listing = _Arrivals(folder, ledger), time.monotonic()
        if earlier := arrivals.list_folder():
            logger.info("Passing over %s that an earlier watch answered.", counted(earlier, "file"))
        while not stop.is_set():
            if (started := time.monotonic()) >= next_listing:
                arrivals.list_folder()
                next_listing = started + (time.monotonic() - started) / _MOST_SHARE_FOR_LISTING
            if ready := dict(itertools.islice(arrivals.ready(), _LARGEST_BURST)):
                yield [str(folder / name) for name in ready]
                for name, note in ready.items():  # only now, so that a crash leaves no file unanswered
                    ledger.put(name, note)
            else:
                stop.wait(_TICK)


class _Arrivals:
    """Files go by their paths below the folder. The ledger holds each answered one's stamp and content."""

    def __init__(self, folder: Path, ledger: Ledger) -> None:
        self._folder, self._ledger = folder, ledger
        self._stamps: dict[str, int] = {}
        self._waiting: dict[str, tuple[float, float]] = {}  # when each last changed, and when to look at it next

    def list_folder(self) -> int:
        """Take note of new and changed files, and return how many of them are answered already."""
        if not self._folder.is_dir():
            raise InputError(f"The watched folder {self._folder} is gone. Put it back, and run this again.")
        stamps, answered = dict(_walk(self._folder, "", ())), 0
        for name in self._stamps.keys() - stamps.keys():
            self._waiting.pop(name, None)
            self._ledger.forget(name)
        for name in sorted(name for name, stamp in stamps.items() if stamp != self._stamps.get(name)):
            if (self._ledger.get(name) or "").startswith(f"{stamps[name]} "):
                answered += 1
            else:
                self._waiting[name] = time.monotonic(), 0
        self._stamps = stamps
        return answered

    def ready(self) -> Iterator[tuple[str, str]]:
        """Yield each file to be answered, with its note for the ledger."""
        rests = {False: _REST_CLOSED, None: _REST_UNSURE, True: _REST_UNREADABLE}  # on some shares all seem open
        for name, (changed_at, due) in list(self._waiting.items()):
            if (now := time.monotonic()) < due:
                continue
            file, rested = self._folder / name, now - changed_at
            with contextlib.suppress(OSError):  # it has just gone
                if rested < rests[is_open := _is_open_for_writing(file)]:
                    continue
                is_wanted = kind_of(file) in ("picture", "video")
                content = _content(file) if is_wanted else ""
                self._waiting[name] = changed_at, now + _REST_UNREADABLE  # decoding is too dear to repeat often
                is_whole = content is not None or (rested >= _REST_UNREADABLE and not is_open)
                if is_whole and _stamp(file.stat()) == self._stamps[name]:
                    del self._waiting[name]
                    if is_wanted and not (self._ledger.get(name) or "").endswith(f" {content}"):
                        yield name, f"{self._stamps[name]} {content}" if content else ""


def _walk(folder: Path, prefix: str, ancestors: tuple[Path, ...]) -> Iterator[tuple[str, int]]:
    """Each file's name and stamp. Links are followed as `find_pictures` follows them."""
    real = Path(os.path.realpath(folder))
    if any(ancestor.is_relative_to(real) for ancestor in ancestors):
        return
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in (entry for entry in entries if not is_clutter(entry.name)):
            with contextlib.suppress(OSError):
                if entry.is_dir():
                    yield from _walk(folder / entry.name, f"{prefix}{entry.name}/", (*ancestors, real))
                elif entry.is_file() and not _UNFINISHED.fullmatch(entry.name):
                    yield prefix + entry.name, _stamp(entry.stat())


def _stamp(status: os.stat_result) -> int:
    """Changes whenever the file is written to."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _content(file: Path) -> str | None:
    """A digest of what the file shows, which new tags and times leave alone. None if it does not read to its end."""
    try:
        if is_video(file):
            pictures = [frame.image for frame in read_frames(str(file), Interval.parse("3600s"))]
        else:
            pictures = [load_picture(file, at_least=256)]
    except PictureError:
        return None
    length = file.stat().st_size if is_video(file) else 0
    return hashlib.sha256(b"".join([b"%d" % length, *(picture.tobytes() for picture in pictures)])).hexdigest()[:32]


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

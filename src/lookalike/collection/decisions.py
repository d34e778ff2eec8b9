"""The log of decisions: a JSON line for each answer, which several processes may append to."""

import contextlib
import json
import mmap
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any

import filelock

from lookalike.collection.collection import Collection
from lookalike.errors import LookalikeError, PictureError
from lookalike.images import ImageSource, Region, digest_of, read_once, whole_of

_LINE_START = b'{"time": "'
_SNIFFED_BYTES = 1024


class LogError(LookalikeError):
    """A log that cannot be written. The answer that it was for must not be given."""

    code = "log"


def answered_by(examples: Collection) -> dict[str, str]:
    """What a line says of a gallery or an inspector. Call it just before asking."""
    return {"revision": examples.stored_state().revision, "model": examples.model.name}


def with_checksums(images: Iterable[ImageSource], note: Callable[[str | None], None]) -> Iterator[ImageSource]:
    """Yield each picture as the very bytes whose SHA-256 `note` was just given, since a camera may overwrite a file."""
    last: Any = None
    content: Any = None
    for image in images:
        if (whole := whole_of(image)) is not last:
            last, content, digest = whole, whole, None
            with contextlib.suppress(PictureError):  # the loader meets the same fault, and reports it
                digest = digest_of(content := read_once(whole))
        note(digest)
        yield Region(content, image.box) if isinstance(image, Region) else content


class DecisionLog:
    """The file is opened anew for each line, so it may be rotated at any time. Making a log checks that it can be."""

    def __init__(self, file: str | os.PathLike[str]) -> None:
        self._file = Path(file).absolute()
        with self._opened() as stream:
            if os.fstat(stream.fileno()).st_size:
                stream.seek(0)
                if b"\0" in stream.read(_SNIFFED_BYTES):  # such as a gallery or a picture
                    raise LogError(f"{file} is not a text file, so it cannot take the log. Choose another name.")

    def write(self, answer: Mapping[str, Any], sha256: str | None, source: Mapping[str, str]) -> None:
        """Append a line, or raise `LogError` and leave no part of it.

        Args:
            answer: As `--json` prints it. Its `time`, the place in a video, is logged as `video_time`.
            sha256: The picture's.
            source: As `answered_by` gives it.
        """
        fields = {"video_time" if name == "time" else name: value for name, value in answer.items()}
        with self._opened() as stream:
            _end_last_line(stream)
            time = datetime.now(UTC).isoformat(timespec="milliseconds")
            line = json.dumps({"time": time, **fields, "sha256": sha256, **source}).encode() + b"\n"
            try:
                while line:  # a disk that fills takes a part, and only the next write says why
                    line = line[stream.write(line) :]
            except OSError:
                _end_last_line(stream)
                raise

    @contextlib.contextmanager
    def _opened(self) -> Iterator[FileIO]:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with FileIO(self._file, "a+") as stream:
                filelock.lock_descriptor(stream.fileno(), poll_interval=0.001)  # until it is closed
                yield stream
        except OSError as error:
            advice = "Make room, or choose another --log."
            raise LogError(f"The log {self._file} cannot be written ({error.strerror}). {advice}") from error


def _end_last_line(stream: FileIO) -> None:
    """Drop a line of ours that was cut short, whose answer was never given. Anyone else's only gets its line break."""
    if not (size := os.fstat(stream.fileno()).st_size):  # also of a pipe
        return
    with mmap.mmap(stream.fileno(), size, access=mmap.ACCESS_READ) as content:
        start = content.rfind(b"\n") + 1
        last = content[start:]
    if last and _LINE_START.startswith(last[: len(_LINE_START)]) and not _is_json(last):
        stream.truncate(start)
    elif last:
        stream.write(b"\n")


def _is_json(line: bytes) -> bool:
    with contextlib.suppress(ValueError):
        return bool(json.loads(line))
    return False

"""The frames of a video, as a player shows them, with their times."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL import Image

from lookalike.core.text import counted
from lookalike.errors import InputError, PictureError, require
from lookalike.images.opening import naming
from lookalike.images.video.display import as_shown
from lookalike.images.video.truncation import is_partial, is_truncated

# An allow-list, since FFmpeg also reads playlists, which open other files and addresses.
_FORMATS = "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,ogg,mxf,h264,hevc,m4v,ivf,mjpeg,jpeg_pipe"


@dataclass(frozen=True)
class Interval:
    """How far apart the frames that are read lie: so many frames, or so many seconds."""

    step: Fraction = Fraction(1)
    in_seconds: bool = True

    @classmethod
    def parse(cls, text: str) -> "Interval":
        """Read "10" as every tenth frame, and "0.5s" as every half second."""
        number = text.strip().lower()
        with contextlib.suppress(ValueError):
            if number.endswith("s") and 1e-6 <= (seconds := float(number[:-1])) < math.inf:
                return cls(Fraction(str(seconds)), in_seconds=True)
            if int(number) > 0:
                return cls(Fraction(int(number)), in_seconds=False)
        raise InputError(f'--every is "{text}". Give a number of frames, such as 10, or of seconds, such as 0.5s.')


@dataclass(frozen=True)
class Frame:
    number: int
    """Counted from 0."""
    time: float
    """Seconds since the first frame."""
    image: Image.Image


def read_frames(path: str, every: Interval) -> Iterator[Frame]:
    """Yield the first frame of each interval, holding one at a time.

    If the file is truncated or damaged, its readable frames are followed by a `PictureError` that counts them.
    """
    count, start, elapsed, last_interval, is_damaged = 0, None, Fraction(0), -1, False
    with naming(path):
        for frame, stream in _decoded(Path(path)):
            if frame is None or frame.is_corrupt:
                is_damaged |= count > 0  # a recording may begin between key frames
                continue
            # Fractions, since in floats the frame at 0.3 s falls short of three intervals of 0.1 s.
            stamp = count / Fraction(stream.guessed_rate or 25) if frame.pts is None else frame.pts * stream.time_base
            start = stamp if start is None else start
            elapsed = stamp - start
            if (interval := (elapsed if every.in_seconds else count) // every.step) != last_interval:
                last_interval = interval
                yield Frame(count, round(float(elapsed), 3), as_shown(frame, stream.sample_aspect_ratio))
            count += 1
        if is_damaged or not count or is_truncated(Path(path)):
            read = f"{counted(count, 'frame')} could be read, up to {float(elapsed):.1f} seconds"
            raise PictureError(f"is damaged or truncated: {read}. Save or copy it again.")


def _decoded(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield each frame with its stream. None stands for what cannot be decoded; like a player, this then goes on."""
    av = require("av", "video", "Reading a video")
    with path.open("rb") as file:  # FFmpeg would take a name such as "tcp:1.mp4" for an address
        try:
            with av.open(file, container_options={"format_whitelist": _FORMATS}, metadata_errors="replace") as video:
                stream = video.streams.best("video")
                if stream is None or stream.codec_context is None:
                    raise PictureError("holds no video that can be decoded. Save it as H.264 in MP4.")
                stream.thread_type = "AUTO"
                packets = (packet for packet in video.demux(stream) if packet.size)
                for packet, following in itertools.pairwise(itertools.chain(packets, [None, None])):  # None flushes
                    try:
                        is_cut = packet and not following and is_partial(packet, path)
                        yield from ((frame, stream) for frame in ([None] if is_cut else stream.decode(packet)))
                    except av.FFmpegError:
                        yield None, None
        except (av.FFmpegError, OSError):
            yield None, None

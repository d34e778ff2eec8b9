"""The frames of a video, upright and with their times."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL import Image

from lookalike.errors import InputError, MissingExtraError, PictureError, require
from lookalike.images.formats import check_size

# An allow-list, since FFmpeg also reads playlists, which open other files and addresses.
_CONTAINERS = "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,ogg,mxf,dv,h264,hevc,m4v,ivf,yuv4mpegpipe,mjpeg"
_LEAST_SHARE_OF_DURATION = 0.9  # some containers only estimate theirs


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

    Raises `PictureError` where the video stops being readable, after the frames before that point.
    """
    try:
        av = require("av", "video", "Reading a video")
        # Opened here, since FFmpeg would take a name such as "tcp:1.mp4" for an address.
        with (
            Path(path).open("rb") as file,
            av.open(file, container_options={"format_whitelist": _CONTAINERS}, metadata_errors="replace") as container,
        ):
            yield from _sampled(container, every)
    except PictureError as error:
        raise PictureError(f"{path} {error}") from None
    except MissingExtraError as error:
        raise PictureError(f"{path} cannot be read. {error}") from None
    except FileNotFoundError:
        raise PictureError(f"{path} does not exist. Check the path.") from None
    except PermissionError:
        raise PictureError(f"{path} may not be read. Check its permissions.") from None
    except (av.FFmpegError, OSError) as error:
        raise PictureError(f"{path} is damaged or truncated ({error.strerror}). Save or copy it again.") from error


def _sampled(container: Any, every: Interval) -> Iterator[Frame]:
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None:
        raise PictureError("holds no video that can be decoded. Save it as H.264 in MP4.")
    stream.thread_type = "AUTO"
    start, last_interval = None, -1
    for number, frame in enumerate(_decoded(container, stream)):
        # Fractions, since in floats the frame at 0.3 s falls short of three intervals of 0.1 s.
        stamp = number / Fraction(stream.guessed_rate or 25) if frame.pts is None else frame.pts * frame.time_base
        start = stamp if start is None else start
        interval = (stamp - start if every.in_seconds else number) // every.step
        if interval != last_interval:
            last_interval = interval
            yield Frame(number, round(float(stamp - start), 3), _as_shown(frame, stream.sample_aspect_ratio))
    if start is None:
        raise PictureError("has no frames. Save or copy it again.")


def _decoded(container: Any, stream: Any) -> Iterator[Any]:
    """Every frame. A file that was cut short simply ends, so its length is checked against its header."""
    reached = None
    for packet in container.demux():
        if packet.pts is not None:
            reached = max(reached or 0, (packet.pts + (packet.duration or 0)) * packet.time_base)
        if packet.stream is stream:
            yield from packet.decode()
    promised = (container.duration or 0) / 1e6
    if reached is not None and reached + 0.5 < _LEAST_SHARE_OF_DURATION * promised:
        raise PictureError(f"is truncated: it ends at {float(reached):.1f} of {promised:.1f} seconds. Copy it again.")


def _as_shown(frame: Any, pixel_shape: Fraction | None) -> Image.Image:
    width = max(1, round(frame.width * (pixel_shape or 1)))
    check_size((width, frame.height))
    return frame.to_image(width=width, height=frame.height).rotate(frame.rotation, expand=True)

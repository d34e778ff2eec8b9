"""One stream of pictures from files, videos, boxes and piped paths, and the answer to each."""

import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from lookalike.errors import InputError, PictureError
from lookalike.images import Box, ImageSource, Region, WholePicture, is_video, picture_size
from lookalike.images.video import Interval, read_frames

T = TypeVar("T")

_EDGE = re.compile(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*(%?)\s*")
_BOX_ADVICE = (
    '--box is "{}". Give four whole numbers of pixels, such as 10,20,210,180, '
    "or four percentages up to 100, such as 5%,10%,50%,100%."
)
_LONGEST_PATH = 1 << 17


@dataclass(frozen=True)
class BoxSpec:
    """A box as the user wrote it: left, top, right and bottom, in pixels or in percent of the picture."""

    edges: tuple[float, ...]
    in_percent: bool

    @classmethod
    def parse(cls, text: str) -> "BoxSpec":
        matches = [_EDGE.fullmatch(part) for part in text.split(",")]
        edges = [float(match[1]) for match in matches if match]
        units = {match[2] for match in matches if match and float(match[1])}  # 0 is 0 in either
        if not len(edges) == len(matches) == 4 or units not in ({""}, {"%"}) or (units == {"%"} and max(edges) > 100):
            raise InputError(_BOX_ADVICE.format(text))
        if units == {""} and not all(edge.is_integer() for edge in edges) and max(edges) <= 1:  # meant as fractions
            raise InputError(_BOX_ADVICE.format(text))
        if edges[0] >= edges[2] or edges[1] >= edges[3]:
            raise InputError(f'--box is "{text}". Give left,top,right,bottom, with left < right and top < bottom.')
        return cls(tuple(edges), units == {"%"})

    def on(self, picture: WholePicture) -> Region:
        """Raises `PictureError` if a percentage needs the size of a picture that cannot be read."""
        scales = [side / 100 for side in picture_size(picture) * 2] if self.in_percent else [1] * 4
        left, top, right, bottom = (round(edge * scale) for edge, scale in zip(self.edges, scales, strict=True))
        right, bottom = max(right, 1), max(bottom, 1)  # a thin box on a small picture keeps one pixel
        return Region(picture, (min(left, right - 1), min(top, bottom - 1), right, bottom))


@dataclass(frozen=True)
class Input:
    """One thing to answer: a picture file, a frame of a video, or a box of either."""

    path: str
    image: ImageSource | None
    """None once a frame has been let go, or for what could not be opened."""
    box: Box | None = None
    frame: int | None = None
    time: float | None = None

    def place(self) -> dict[str, Any]:
        """What a row needs to lead back to it."""
        fields = {"path": self.path, "time": self.time, "frame": self.frame, "box": self.box}
        return {name: value for name, value in fields.items() if value is not None}

    def name(self) -> str:
        return self.path if self.time is None else f"{self.path} at {self.time:g} s"


def inputs_of(path: str, boxes: Sequence[BoxSpec], every: Interval) -> Iterator[tuple[Input, PictureError | None]]:
    """Yield each frame and box of a file. One that comes with an error is the last."""
    try:
        if is_video(path):
            wholes: Iterable[Input] = (Input(path, f.image, None, f.number, f.time) for f in read_frames(path, every))
        else:
            wholes = [Input(path, path)]
        for whole in wholes:
            if not boxes:
                yield whole, None
            for region in [box.on(whole.image) for box in boxes]:  # type: ignore[arg-type]
                yield replace(whole, image=region, box=region.box), None
    except PictureError as error:
        yield Input(path, None), error


def answer_inputs(
    inputs: Iterable[tuple[Input, PictureError | None]],
    ask: Callable[[Iterable[ImageSource]], Iterable[T | PictureError]],
    *,
    keep_frames: bool,
) -> Iterator[tuple[Input, T | PictureError]]:
    """Pair each input with its outcome, in order, however far `ask` reads ahead.

    Args:
        inputs: As `inputs_of` yields them.
        ask: Gives an outcome for each picture, in order.
        keep_frames: Whether a frame's pixels stay in its `Input` while it waits.
    """
    waiting: deque[tuple[Input, PictureError | None]] = deque()

    def pictures() -> Iterator[ImageSource]:
        for item, error in inputs:
            waiting.append((item if keep_frames or item.frame is None else replace(item, image=None), error))
            if item.image is not None:
                yield item.image

    def failed() -> Iterator[tuple[Input, PictureError]]:
        while waiting and (error := waiting[0][1]):
            yield waiting.popleft()[0], error

    for outcome in ask(pictures()):
        yield from failed()
        item = waiting.popleft()[0]
        if isinstance(outcome, PictureError) and item.frame is not None:
            outcome = PictureError(str(outcome).replace("The picture", item.name(), 1))
        yield item, outcome
    yield from failed()


def piped_paths(stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """Yield the paths that have arrived so far, without waiting for more. They end in line breaks, or in NUL."""
    rest, separator = b"", b"\n"
    while chunk := stream.read1(1 << 16):
        separator = b"\0" if b"\0" in chunk else separator
        *lines, rest = (rest + chunk).split(separator)
        if len(rest) > _LONGEST_PATH or (lines and not _is_text(lines[0])):
            raise InputError("Standard input is not a list of paths. Give one path a line, in UTF-8.")
        yield _paths(lines, separator)
    yield _paths([rest], separator)


def _is_text(line: bytes) -> bool:
    """False for the start of a picture, or of a list in UTF-16."""
    return not line.startswith((b"\xff", b"\x89PNG", b"\xfe\xff"))


def _paths(lines: list[bytes], separator: bytes) -> list[str]:
    if separator == b"\n":  # lists saved on Windows
        lines = [line.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\r") for line in lines]
    return [os.fsdecode(line) for line in lines if line.strip()]

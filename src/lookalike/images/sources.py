"""The forms in which a picture can be given, and its identity by content."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import InputError, PictureError

MAX_FILE_BYTES = 2**31

WholePicture: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]


@dataclass(frozen=True)
class Region:
    """The part of a picture that matters, usable wherever a picture is.

    `box` is (left, top, right, bottom) in pixels of the upright picture.
    """

    image: WholePicture
    box: tuple[int, int, int, int]

    def __post_init__(self) -> None:
        if len(self.box) != 4 or not (0 <= self.box[0] < self.box[2] and 0 <= self.box[1] < self.box[3]):
            raise InputError(f"The box {self.box} is not left,top,right,bottom with left < right and top < bottom.")


ImageSource: TypeAlias = WholePicture | Region


def path_of(source: ImageSource) -> str | None:
    """The file that a picture comes from, if it comes from one."""
    whole = source.image if isinstance(source, Region) else source
    return os.fspath(whole) if isinstance(whole, str | os.PathLike) else None


def checked_file(path: str) -> Path:
    """Refuse what is not an ordinary file of a sane size, before anything reads it. The caller names it."""
    file = Path(path)
    if not file.is_file():
        reason = "is not a picture file" if file.exists() else "does not exist"
        raise PictureError(f"{reason}. Check the path.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise PictureError(f"is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Save a smaller copy.")
    return file


def file_digest(path: str) -> str:
    with checked_file(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

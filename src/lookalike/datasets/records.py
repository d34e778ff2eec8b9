"""What the readers of folders, lists and annotations give."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from lookalike.images import Box, ImageSource, NamedBytes, Region, digest_of, encode, load_picture, path_of, read_once


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    label: str
    group: str | None = None
    """The list's group column, or the top folder where labels are nested (Omniglot's alphabet)."""
    box: Box | None = None
    """The part that the label is for, in upright pixels. None for the whole picture."""
    details: dict[str, str] = field(default_factory=dict, hash=False)
    """What a list's other columns say about the label."""
    content: bytes | None = field(default=None, repr=False)
    """The file of a picture that was given in memory. `path` then only names it."""

    @classmethod
    def of(cls, image: ImageSource, label: str, name: str | None = None) -> "LabelledPicture":
        """Pixels are kept as a PNG. Raises `PictureError` if they cannot be."""
        whole, box = (image.image, image.box) if isinstance(image, Region) else (image, None)
        if isinstance(whole, str | os.PathLike):
            return cls(Path(whole), label, box=box)
        if not isinstance(content := read_once(whole), bytes):
            content = encode(load_picture(whole).copy(), compress_level=1)
        name = name or path_of(whole)
        named = NamedBytes(content, name) if name else content
        return cls(Path(name or f"picture {digest_of(content)[:12]}"), label, box=box, content=named)

    @property
    def whole(self) -> Path | bytes:
        return self.path if self.content is None else self.content

    @property
    def image(self) -> Path | bytes | Region:
        """What to load."""
        return Region(self.whole, self.box) if self.box else self.whole


@dataclass(frozen=True)
class AnnotatedPhoto:
    path: Path
    boxes: list[tuple[str, Box]]
    """Labels and their boxes, in upright pixels. Empty for a photo that shows none of the things."""
    difficult: list[tuple[str, Box]] = field(default_factory=list)
    """Those of `boxes` that count neither when they are found nor when they are missed."""
    crowds: list[tuple[str | None, Box]] = field(default_factory=list)
    """Regions of many things, within which a find does not count. None stands for any label."""

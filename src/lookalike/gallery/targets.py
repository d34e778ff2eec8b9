"""A photo that is to be searched, read once."""

from dataclasses import dataclass, field
from typing import Self, cast

from lookalike.images import Box, ImageSource, Region, WholePicture, digest_of, picture_size, read_once


@dataclass(frozen=True)
class Target:
    photo: WholePicture = field(compare=False)
    digest: str
    width: int
    height: int
    area: Box
    """The part to look through."""

    @classmethod
    def of(cls, image: ImageSource) -> Self:
        photo = cast(WholePicture, read_once(image.image if isinstance(image, Region) else image))
        size = picture_size(photo)
        return cls(photo, digest_of(photo), *size, image.box if isinstance(image, Region) else (0, 0, *size))

    @property
    def source(self) -> ImageSource:
        return self.photo if self.area == (0, 0, self.width, self.height) else Region(self.photo, self.area)

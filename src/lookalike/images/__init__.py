"""The one way in for pictures: finding them, decoding them, and keeping small copies."""

from lookalike.images.copies import COPY_SIDE, encode_copy, media_type
from lookalike.images.decoding import digest_of, load_picture
from lookalike.images.finding import find_pictures
from lookalike.images.formats import MAX_PIXELS
from lookalike.images.sources import ImageSource, Region, path_of

__all__ = [
    "COPY_SIDE",
    "MAX_PIXELS",
    "ImageSource",
    "Region",
    "digest_of",
    "encode_copy",
    "find_pictures",
    "load_picture",
    "media_type",
    "path_of",
]

"""The one way in for pictures: finding them, decoding them, and keeping small copies."""

from lookalike.images.copies import COPY_SIDE, encode_copy, media_type
from lookalike.images.decoding import digest_of, load_picture, picture_size, read_once
from lookalike.images.finding import find_pictures
from lookalike.images.formats import MAX_PIXELS
from lookalike.images.sources import ImageSource, NamedBytes, Region, as_many, path_of, snapshot

__all__ = [
    "COPY_SIDE",
    "MAX_PIXELS",
    "ImageSource",
    "NamedBytes",
    "Region",
    "as_many",
    "digest_of",
    "encode_copy",
    "find_pictures",
    "load_picture",
    "media_type",
    "path_of",
    "picture_size",
    "read_once",
    "snapshot",
]

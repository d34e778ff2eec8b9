"""The one way in for pictures: finding them, decoding them, and keeping small copies."""

from lookalike.images.copies import COPY_SIDE, data_uri, encode, encode_copy, media_type
from lookalike.images.decoding import box_digest, digest_of, load_boxes, load_picture, picture_size, read_once
from lookalike.images.finding import find_pictures, is_clutter, is_video, kind_of
from lookalike.images.formats import MAX_PIXELS
from lookalike.images.sources import (
    Box,
    ImageSource,
    NamedBytes,
    Region,
    WholePicture,
    as_many,
    path_of,
    snapshot,
    whole_of,
)

"""Whole pictures that a store keeps besides its small copies: a box's surroundings, and good parts in full detail."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from lookalike.collection.stores.records import EncodedPhoto, StoredPicture
from lookalike.collection.stores.store import Store
from lookalike.images import digest_of, encode, load_picture, picture_size, read_once
from lookalike.images.sources import Box, WholePicture


@dataclass(frozen=True)
class Keeping:
    """Which pictures are kept whole, and in how much detail."""

    side: int | None = 1536
    """The longer side at most, or None for every pixel."""
    box_side: int = 128
    """`side` gives way, so that no box is reduced to less than this on its longer side."""
    quality: int = 92
    """Of the JPEG."""
    unboxed: bool = False
    """Whether pictures without a box are kept too."""


@dataclass(frozen=True)
class Photo:
    """A stored picture with its surroundings."""

    image: Image.Image
    """Upright RGB. Boxes on one photo share it, so do not draw on it."""
    box: Box | None
    """In pixels of `image`. None if the picture is all of it."""
    digest: str
    """The same for all boxes on one photo."""
    scale: float
    """Pixels of the original for each pixel of `image`. It is 1 where only the small copy is kept."""


def encode_photo(source: WholePicture, boxes: Sequence[Box], keeping: Keeping) -> EncodedPhoto:
    """Return a picture ready to store, upright and without its metadata.

    Args:
        source: The whole picture.
        boxes: Those that are drawn on it, in its upright pixels.
        keeping: How much detail to keep.
    """
    whole = read_once(source)
    width, height = picture_size(whole)  # type: ignore[arg-type]
    box_shares = (keeping.box_side / max(right - left, bottom - top) for left, top, right, bottom in boxes)
    share = min(1, max([keeping.side / max(width, height), *box_shares])) if keeping.side else 1
    size = max(1, round(width * share)), max(1, round(height * share))
    picture = load_picture(whole, at_least=min(size) if share < 1 else None).resize(size, Image.Resampling.LANCZOS)
    return EncodedPhoto(digest_of(whole), width, height, max(size), encode(picture, quality=keeping.quality))


def paint_out(store: Store, erased: Sequence[StoredPicture]) -> None:
    """Cover erased boxes on the photos that other examples still need, sparing what lies within those examples."""
    ids = {picture.id for picture in erased}
    for digest in {picture.photo for picture in erased if picture.photo and picture.box}:
        sharing = store.select("photo = ?", digest)
        if all(picture.id in ids for picture in sharing):
            continue
        photos = [(p.id in ids, photo) for p, photo in zip(sharing, read_photos(store, sharing), strict=True) if photo]
        image = photos[0][1].image
        mask = Image.new("1", image.size)
        for is_erased, photo in sorted(photos, key=lambda pair: not pair[0]):
            if photo.box or not is_erased:
                mask.paste(is_erased, photo.box or (0, 0, *image.size))
        if mask.getbbox():
            image.paste("grey", mask=mask)
            store.execute("UPDATE photos SET content = ? WHERE digest = ?", [encode(image, quality=98), digest])


def read_photos(store: Store, pictures: Sequence[StoredPicture]) -> Iterator[Photo | None]:
    """Yield each picture in its surroundings, holding one photo in memory at a time.

    A picture whose whole photo is not kept comes as its small copy. One that was added as a vector, or has been
    removed meanwhile, comes as None.

    Args:
        store: Where they are.
        pictures: Of any role. Neighbours that share a photo cost one decoding.
    """
    encoded, image = None, None
    for picture in pictures:
        if picture.photo and not (encoded and encoded.digest == picture.photo):
            encoded = store.photo(picture.photo)
            image = load_picture(encoded.content) if encoded else None
        if picture.photo and encoded and image:
            scale = max(encoded.width, encoded.height) / encoded.kept_side
            yield Photo(image, _reduced(picture.box, scale, image.size) if picture.box else None, picture.photo, scale)
        else:
            copy = store.copies([picture.id]).get(picture.id)
            yield Photo(load_picture(copy), None, picture.digest, 1.0) if copy else None


def _reduced(box: Box, scale: float, size: tuple[int, int]) -> Box:
    left, top, right, bottom = (edge / scale for edge in box)
    return (
        min(int(left), size[0] - 1),
        min(int(top), size[1] - 1),
        min(math.ceil(right), size[0]),
        min(math.ceil(bottom), size[1]),
    )

"""What a file holds beside the 8-bit pixels of its first frame, and how those were compressed."""

import functools
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageSequence, IptcImagePlugin, JpegImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from lookalike.images.mending import jpeg_end
from lookalike.images.opening import with_picture
from lookalike.images.orientation import orientation_of, upright_size, xmp_of

_PHOTOSHOP_LAYERS, _GEOTIFF = 37724, (33922, 34264)
_EXIF_WORDS = (Base.ImageDescription, Base.UserComment, Base.Artist, Base.Copyright, *range(Base.XPTitle, 0x9CA0))
_EXIF_FACTS = (Base.DateTimeOriginal, Base.Model, Base.Rating, *_GEOTIFF)
# XMP that programs write about the file itself. Any other property may be somebody's work.
_XMP_PLUMBING = re.compile(
    r"\{.*/(tiff/1\.0/|xap/1\.0/mm/|sType/Resource\w+#)\}.*|.*\}(about|lang|parseType|xmptk|format|CreatorTool"
    r"|(Create|Modify|Metadata)Date|Pixel[XY]Dimension|ColorSpace|ColorMode|ICCProfile|LegacyIPTCDigest)"
)
_PNG_PLUMBING = re.compile(r"Software|Creation Time|XML:|Raw profile|(date|exif|png|tiff|jpeg|icc|xmp):")
_SIGNED_BY_PROGRAM = re.compile(r"CREATOR: gd|Lavc|Created with|File written by|Optimized by|LEAD Tech|Screenshot$")
_VIDEO_WITHIN = re.compile(rb"ftyp(mp4[12]|isom|qt  )")
_SMALLEST_TRAILER = 1024  # phones append a few bytes of their own


@dataclass(frozen=True)
class Metadata:
    size: tuple[int, int]
    bytes: int
    extras: frozenset[str]
    """A name for each thing that would be lost with the file, unless the kept one has the same."""
    tags: int = 0
    """How much other metadata it has, such as the camera's settings."""
    jpeg: dict[str, Any] | None = None
    """Pillow's options that compress as this file was compressed."""
    is_lossless: bool = True
    orientation: int = 1


def metadata_of(path: str, digest: str) -> Metadata:
    return with_picture(path, functools.partial(_read, content=Path(path).read_bytes(), digest=digest))


def _read(picture: Any, content: bytes, digest: str) -> Metadata:
    size = upright_size(picture.size, orientation := orientation_of(picture))
    if picture.format == "RAW" or "dicom" in picture.info:  # other files are made from these
        return Metadata(size, len(content), frozenset([digest]))
    jpeg, extras, tags = None, set(_after_the_picture(picture, content)), 0
    if tables := getattr(picture, "quantization", None):
        steps = [[min(step, 255) for step in table] for table in tables.values()]
        jpeg = {"format": "JPEG", "qtables": steps, "subsampling": JpegImagePlugin.get_sampling(picture)}
    is_lossy = picture.format in ("HEIF", "AVIF", "JPEG2000") or "jpeg" in str(picture.info.get("compression"))
    is_lossy |= picture.format == "WEBP" and b"VP8L" not in content[:4096]
    try:
        extras.update([digest] * _has_more_than_pillow_gives(picture, content))
        if picture.format == "PNG":
            picture.load()  # its text may follow its pixels
        exif = picture.getexif()
        tags = len(exif.get_ifd(IFD.Exif)) + bool(picture.info.get("icc_profile"))
        extras.update(_facts(picture, exif), _unseen_pixels(picture))
    except Exception:  # what cannot be read here may still matter
        extras.add(digest)
    return Metadata(size, len(content), frozenset(extras), tags, jpeg, not (jpeg or is_lossy), orientation)


def _has_more_than_pillow_gives(picture: Any, content: bytes) -> bool:
    """Colour of more than 8 bits, a HEIC's depth map, or a TIFF's layers and further levels."""
    tags, info = getattr(picture, "tag_v2", {}), picture.info
    depths = [info.get("bit_depth", 8), *tags.get(Base.BitsPerSample, ()), *content[24:25] * (picture.format == "PNG")]
    is_deep = max(depths) > 8 and not picture.mode.startswith(("I", "F"))
    return bool(is_deep or info.get("depth_images") or info.get("aux") or {_PHOTOSHOP_LAYERS, Base.SubIFDs} & {*tags})


def _after_the_picture(picture: Image.Image, content: bytes) -> Iterator[str]:
    """A motion photo's video, a second view, or anything else that is appended."""
    if picture.format in ("JPEG", "MPO"):
        trailer = content[jpeg_end(content) :]
    elif picture.format == "PNG":
        trailer = content.partition(b"IEND\xaeB`\x82")[2]
    else:
        trailer = content[video.start() :] if (video := _VIDEO_WITHIN.search(content, 16)) else b""
    if len(trailer.strip(b"\0\xff")) >= _SMALLEST_TRAILER:
        yield hashlib.sha256(trailer).hexdigest()


def _unseen_pixels(picture: Image.Image) -> Iterator[str]:
    """A digest of all the samples, if there are later frames, deep greys, a printer's inks or transparent parts."""
    is_clear = picture.has_transparency_data and np.asarray(picture.convert("RGBA"))[..., 3].min() < 255
    has_frames = picture.format != "MPO" and getattr(picture, "n_frames", 1) > 1
    if is_clear or has_frames or picture.mode.startswith(("I", "F", "CMYK")):
        pixels = hashlib.sha256()
        for frame in ImageSequence.Iterator(picture):
            pixels.update((frame.convert("RGBA") if frame.mode == "P" else frame).tobytes())
        yield pixels.hexdigest()


def _facts(picture: Any, exif: Image.Exif) -> Iterator[str]:
    """Its date, place and camera, and what people wrote. Words count as the same in whichever field they stand."""
    fields, gps = {**exif, **exif.get_ifd(IFD.Exif)}, exif.get_ifd(IFD.GPSInfo)
    yield from (f"{tag} {fields[tag]}" for tag in _EXIF_FACTS if fields.get(tag))
    for tag in (tag for tag in (GPS.GPSLatitude, GPS.GPSLongitude) if gps.get(tag)):
        yield f"{tag.name} {sum(float(part) / 60**n for n, part in enumerate(np.atleast_1d(gps[tag]))):.4f}"
    words = [picture.info.get("comment"), *map(fields.get, _EXIF_WORDS)]
    words += [text for key, text in getattr(picture, "text", {}).items() if not _PNG_PLUMBING.match(key)]
    for (record, number), value in (IptcImagePlugin.getiptcinfo(picture) or {}).items():
        words += (value if isinstance(value, list) else [value]) if record == 2 and number else []  # 0 is its version
    if xmp := xmp_of(picture).strip(b"\0 \r\n"):
        words += _xmp_words(ElementTree.fromstring(xmp))
    for word in filter(None, words):
        text = word.decode(errors="replace") if isinstance(word, bytes) else str(word)
        text = re.sub(r"^(ASCII|UNICODE)\0|\0", "", text).strip()
        if text and not _SIGNED_BY_PROGRAM.match(text):
            yield f"words {text}"


def _xmp_words(element: ElementTree.Element) -> Iterator[str]:
    """A property is an attribute or an element. The items of a list go by their words alone."""
    for name, value in (*element.items(), (element.tag, (element.text or "").strip())):
        if value and not _XMP_PLUMBING.fullmatch(name):
            yield value if name.endswith(("}li", "}UserComment")) else f"{name} {value}"
    for child in element:
        if not _XMP_PLUMBING.fullmatch(child.tag):
            yield from _xmp_words(child)

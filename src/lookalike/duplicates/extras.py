"""What a file holds beside the 8-bit pixels of its first frame, which are all that is compared."""

import contextlib
import functools
import hashlib
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence, IptcImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from lookalike.images.mending import jpeg_end
from lookalike.images.opening import with_picture
from lookalike.images.orientation import orientation_of, upright_size, xmp_of

_PHOTOSHOP_LAYERS, _GEOTIFF = 37724, (33922, 34264)
_EXIF_WORDS = (Base.ImageDescription, Base.UserComment, Base.Artist, Base.Copyright, *range(Base.XPTitle, 0x9CA0))
_EXIF_FACTS = (Base.DateTimeOriginal, Base.Rating, *_GEOTIFF)
_IPTC_WORDS = (5, 25, 80, 90, 101, 105, 116, 120)  # title, keywords, author, city, country, headline, rights, caption
_XMP_WORDS = re.compile(
    r"<(dc:(?:title|description|subject|creator|rights)|lr:hierarchicalSubject)\b[^>]*>(?P<list>.*?)</\1>"
    r"""|[ <\n]\w+(?:-rs)?:(?P<name>Rating|Label|Name|Headline|City|GPSL\w+ude)(?:=["']|>)(?P<value>[^<"']+)""",
    re.S,
)
_PNG_PLUMBING = re.compile(r"Software|Creation Time|XML:|Raw profile|(date|exif|png|tiff|jpeg|icc|xmp):")
_SIGNED_BY_PROGRAM = re.compile(
    r"CREATOR: gd|Lavc|Created with|File written by|Optimized by|LEAD Tech|Intel\(R|Screenshot$"
)
_VIDEO_WITHIN = re.compile(rb"ftyp(mp4[12]|isom|qt  )")
_SMALLEST_TRAILER = 1024  # phones append a few bytes of their own


@dataclass(frozen=True)
class Contents:
    size: tuple[int, int]
    extras: frozenset[str]
    """A name for each thing that would be lost with the file, unless the kept one has the same."""
    tags: int
    """How much other metadata it has, such as the camera's settings."""
    is_master: bool
    """A raw or DICOM file, which other files are made from."""
    steps: tuple[int, ...] | None
    """A JPEG's quantisation of brightness. Empty for a lossless format, and None for another lossy one."""


def contents_of(path: str, digest: str) -> Contents:
    return with_picture(path, functools.partial(_read, path=path, digest=digest))


def _read(picture: Image.Image, path: str, digest: str) -> Contents:
    size = upright_size(picture.size, orientation_of(picture))
    if picture.format == "RAW" or "dicom" in picture.info:
        return Contents(size, frozenset([digest]), 0, True, ())
    content = Path(path).read_bytes()
    steps, extras, tags = _steps(picture, content), set(_beyond_pixels(picture, content)), 0
    if _has_more_than_pillow_gives(picture, content):
        extras.add(digest)
    try:
        if picture.format == "PNG":
            picture.load()  # its text may follow its pixels
        exif = picture.getexif()
        tags = len(exif.get_ifd(IFD.Exif)) + (Base.Model in exif) + bool(picture.info.get("icc_profile"))
        extras.update(_metadata(picture, exif), _unseen_pixels(picture))
    except Exception:  # what cannot be read here may still matter
        extras.add(digest)
    return Contents(size, frozenset(extras), tags, False, steps)


def _has_more_than_pillow_gives(picture: Any, content: bytes) -> bool:
    """Colour of more than 8 bits, or a TIFF's layers and further levels."""
    tags = getattr(picture, "tag_v2", {})
    depths = [picture.info.get("bit_depth", 8), *tags.get(Base.BitsPerSample, ())]
    depths += [content[24]] if content.startswith(b"\x89PNG") else []
    is_deep = max(depths) > 8 and not picture.mode.startswith(("I", "F"))
    return is_deep or _PHOTOSHOP_LAYERS in tags or Base.SubIFDs in tags


def _steps(picture: Any, content: bytes) -> tuple[int, ...] | None:
    if tables := getattr(picture, "quantization", None):
        return tuple(tables[min(tables)])
    is_lossless_webp = picture.format == "WEBP" and b"VP8L" in content[:4096]
    is_lossless = picture.format in ("PNG", "BMP", "PPM", "TIFF") and "jpeg" not in str(picture.info.get("compression"))
    return () if is_lossless or is_lossless_webp else None


def _beyond_pixels(picture: Image.Image, content: bytes) -> Iterator[str]:
    """A motion photo's video, a second view, a depth map, or anything else that follows the picture."""
    end = len(content)
    if picture.format in ("JPEG", "MPO"):
        end = jpeg_end(content)
    elif picture.format == "PNG" and b"IEND\xaeB`\x82" in content:
        end = content.index(b"IEND\xaeB`\x82") + 8
    elif video := _VIDEO_WITHIN.search(content, 16):
        end = video.start()
    elif picture.info.get("depth_images") or picture.info.get("aux"):
        end = 0
    if len(content[end:].strip(b"\0\xff")) >= _SMALLEST_TRAILER:
        yield hashlib.sha256(content[end:]).hexdigest()


def _unseen_pixels(picture: Image.Image) -> Iterator[str]:
    """Later frames, deep grey samples, a printer's inks, and a picture that is hidden where it is transparent."""
    is_hiding = False
    if picture.mode == "CMYK":
        yield "inks"
    if picture.has_transparency_data and not picture.mode.startswith("I"):
        samples = np.asarray(picture.convert("RGBA"))
        if samples[..., 3].min() < 255:
            yield "transparency"
            hidden = samples[samples[..., 3] == 0][:, 1]
            is_hiding = picture.format != "WEBP" and hidden.size > 0 and np.ptp(np.percentile(hidden, (25, 75))) > 8
    has_frames = picture.format != "MPO" and getattr(picture, "n_frames", 1) > 1
    if has_frames or is_hiding or picture.mode.startswith(("I", "F")):
        pixels = hashlib.sha256()
        for frame in ImageSequence.Iterator(picture):
            pixels.update((frame.convert("RGBA") if frame.mode == "P" else frame).tobytes())
        yield pixels.hexdigest()


def _metadata(picture: Image.Image, exif: Image.Exif) -> Iterator[str]:
    """When and where it was taken, and what people wrote. Words count as the same in whichever field they stand."""
    fields, gps = {**exif, **exif.get_ifd(IFD.Exif)}, exif.get_ifd(IFD.GPSInfo)
    yield from (f"{tag} {fields[tag]}" for tag in _EXIF_FACTS if fields.get(tag))
    for tag in (GPS.GPSLatitude, GPS.GPSLongitude):
        if gps.get(tag):
            yield f"{tag.name} {sum(float(part) / 60**n for n, part in enumerate(np.atleast_1d(gps[tag]))):.4f}"
    words = [picture.info.get("comment"), *map(fields.get, _EXIF_WORDS)]
    words += [text for key, text in getattr(picture, "text", {}).items() if not _PNG_PLUMBING.match(key)]
    with contextlib.suppress(SyntaxError, OSError, TypeError):
        for (record, number), value in (IptcImagePlugin.getiptcinfo(picture) or {}).items():  # type: ignore[arg-type]
            words += (value if isinstance(value, list) else [value]) if record == 2 and number in _IPTC_WORDS else []
    for found in _XMP_WORDS.finditer(xmp_of(picture).decode(errors="replace")):
        words += map(html.unescape, re.split(r"<[^>]*>", found["list"] or ""))
        words += [f"{found['name']} {found['value']}"] if found["value"] not in (None, "0") else []
    for word in filter(None, words):
        text = word.decode(errors="replace") if isinstance(word, bytes) else str(word)
        text = re.sub(r"^(ASCII|UNICODE)\0|\0", "", text).strip()
        if text and not _SIGNED_BY_PROGRAM.match(text):
            yield f"words {text}"

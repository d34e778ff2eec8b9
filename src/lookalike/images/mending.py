"""Rewrap a file that a decoder refuses for its wrapping, not its pixels. No missing pixel is ever made up."""

import io
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

from PIL import JpegImagePlugin

from lookalike.images.formats import PILLOW_SIGNATURE, XMP_ORIENTATION, check_size

_PNG, _JPEG, _JPEG_END = b"\x89PNG\r\n\x1a\n", b"\xff\xd8", b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.S)  # its marker and its length
_MOST_LEADING_BYTES = 1024  # such as a byte-order mark, or the headers of a download
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_MOST_XMP_BYTES, _MOST_TEXT_BYTES = 2**26, 2**20
_KEPT_SEGMENTS = (b"JFIF", b"Adobe", b"Exif")  # they say what the colours mean, and which way is up


def mended(content: bytes) -> bytes | None:
    """The same pixels in a plain wrapping, or None if some are missing or nothing can be mended."""
    start = PILLOW_SIGNATURE.search(content, 0, _MOST_LEADING_BYTES)
    if not start or b"\0" in content[: start.start()].lstrip(b"\0"):  # a thumbnail within another format
        return None
    content = content[start.start() :]
    for signature, mend in ((_PNG, _png), (_JPEG, _jpeg), (b"RIFF", _webp)):
        if content.startswith(signature):
            return mend(content)
    return content if start.start() else None


def png_chunks(stream: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk's kind and length, with the stream at its data."""
    position = len(_PNG)
    while stream.seek(position) and len(head := stream.read(8)) == 8 and head[4:].isalpha() and head[4:] != b"IEND":
        length = int.from_bytes(head[:4])
        yield head[4:], length
        position += length + 12


def _png(content: bytes) -> bytes:
    """Keep the pixels and the orientation. The pixels have a checksum of their own, so the chunks' are made anew."""
    stream, kept = io.BytesIO(content), []
    for kind, length in png_chunks(stream):
        data = stream.read(length)
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            kept += _orientation_text(kind, data)
        elif kind in _PIXEL_CHUNKS or (kind == b"eXIf" and len(data) == length):
            kept.append((kind, data))
    chunks = (
        struct.pack(">I4s", len(data), kind) + data + zlib.crc32(kind + data).to_bytes(4)
        for kind, data in (*kept, (b"IEND", b""))
    )
    return _PNG + b"".join(chunks)


def _orientation_text(kind: bytes, data: bytes) -> list[tuple[bytes, bytes]]:
    keyword, _, text = data.partition(b"\0")
    is_xmp = keyword == b"XML:com.adobe.xmp"
    if not (is_xmp or keyword in (b"Raw profile type exif", b"Raw profile type APP1")):
        return []
    is_compressed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
    text = text[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else text[kind == b"zTXt" :]
    try:
        if is_compressed:
            text = zlib.decompressobj().decompress(text, _MOST_XMP_BYTES if is_xmp else _MOST_TEXT_BYTES)
    except zlib.error:
        return []
    if is_xmp:
        text = found[0] if (found := XMP_ORIENTATION.search(text)) else b""
    return [(b"tEXt", keyword + b"\0" + text[:_MOST_TEXT_BYTES])]


def _jpeg(content: bytes) -> bytes | None:
    """Drop the metadata, and add the end marker if only that is missing."""
    kept, position = [_JPEG], 2
    while found := _SEGMENT.search(content, position):
        if found[1] == b"\xda":
            plain = b"".join(kept) + content[found.start() :]
            if content.find(_JPEG_END, found.start()) >= 0:
                return plain
            plain = plain.removesuffix(b"\xff")
            return plain + _JPEG_END if _has_every_scan(plain, sum(map(len, kept))) and _ends_itself(plain) else None
        position = found.start(2) + max(2, int.from_bytes(found[2]))
        if found[1] < b"\xe0" or (content.startswith(_KEPT_SEGMENTS, found.end()) and position - found.end() >= 12):
            kept.append(content[found.start() : position])
    return None


def jpeg_end(content: bytes) -> int:
    """Where the first picture of a JPEG file ends. Thumbnails within its metadata have end markers too."""
    position = 2
    while (found := _SEGMENT.search(content, position)) and found[1] != b"\xda":
        position = found.start(2) + max(2, int.from_bytes(found[2]))
    end = content.find(_JPEG_END, position)
    return len(content) if end < 0 else end + len(_JPEG_END)


def _has_every_scan(jpeg: bytes, first_scan: int) -> bool:
    """Whether every coefficient of every component reaches its last bit. A progressive file can end between scans."""
    complete: dict[int, set[int]] = defaultdict(set)
    for scan in re.compile(rb"\xff\xda\0(?=(.{1,14}))", re.S).finditer(jpeg, first_scan):
        header = scan[1].ljust(13, b"\xff")
        count = min(header[1], 4)
        first, last, bits = header[2 + 2 * count : 5 + 2 * count]
        for component in header[2 : 2 + 2 * count : 2]:
            complete[component].update(() if bits & 15 else range(first, last + 1))
    components = JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg)).layers
    return sum(len(coefficients) == 64 for coefficients in complete.values()) >= components


def _ends_itself(jpeg: bytes) -> bool:
    """A decoder fills in what is missing without a word. But then the picture depends on what follows the data."""
    decodings = []
    for filler in (b"", bytes(range(7, 250)), bytes(range(249, 6, -1))):
        picture = JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg + filler + _JPEG_END))
        check_size(picture.size)
        decodings.append(zlib.crc32(picture.tobytes()))
    # A cut at a restart marker hides the filler, and leaves the rest mid-grey.
    is_cut_at_restart = b"\xff\xdd\0\4" in jpeg and picture.getpixel((-1, -1)) in (128, (128, 128, 128))
    return len(set(decodings)) == 1 and not is_cut_at_restart


def _webp(content: bytes) -> bytes:
    """Keep the chunks that are whole, and correct the size in the header."""
    end = 12
    while len(head := content[end : end + 8]) == 8:
        length = int.from_bytes(head[4:], "little")
        if end + 8 + length > len(content):
            break
        end += 8 + length + length % 2
    return b"RIFF" + (end - 8).to_bytes(4, "little") + content[8:end].ljust(end - 8, b"\0")

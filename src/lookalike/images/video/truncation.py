"""Whether a video file ends before its container says that it should.

FFmpeg takes most such files for whole, and the durations that it reports are often estimates. So this follows the
lengths in bytes that the container gives its own chunks.
"""

import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

_HEAD_BYTES = 512


def _mp4_box(head: bytes) -> int:
    size = int.from_bytes(head[:4])
    if head[4:8] == b"sidx":  # it lists the sizes of the fragments that follow it
        gap, first = (head[28:36], 40) if head[8] else (head[24:28], 32)
        sizes = (int.from_bytes(head[at : at + 4]) % 2**31 for at in range(first, min(size, _HEAD_BYTES - 4), 12))
        return size + int.from_bytes(gap) + sum(sizes)
    return int.from_bytes(head[8:16]) if size == 1 else size


def _avi_chunk(head: bytes) -> int:
    size = int.from_bytes(head[4:8], "little")
    is_entered = head.startswith(b"RIFF") or (head.startswith(b"LIST") and size in (0, 2**32 - 1))  # unknown in a pipe
    return 12 if is_entered else 8 + size + size % 2


def _matroska_element(head: bytes) -> int:
    """An identifier and a size, each as long as its leading zero bits say. A live recording's sizes are all ones."""
    start = 9 - head[0].bit_length()
    width = 9 - head[start].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(head[start : start + width]) & unknown
    return start + width + (0 if size == unknown else size)


def _flv_tag(head: bytes) -> int:
    if not head.startswith(b"FLV"):
        return 15 + int.from_bytes(head[1:4])
    file_size = re.search(rb"\x08filesize\0(.{8})", head, re.S)  # absent or 0 in a live recording
    return max(13, int(struct.unpack(">d", file_size[1])[0]) if file_size else 0)


def _mxf_partition(head: bytes) -> int:
    """The header partition says where the footer begins."""
    value = 17 + max(0, head[16] - 0x80)
    return int.from_bytes(head[value + 24 : value + 32])


def _mpeg_packet(head: bytes) -> int:
    if head[3] == 0xBA:  # a pack header, of MPEG-2 or MPEG-1
        return 14 + head[13] % 8 if head[4] & 0x40 else 12
    return 6 + int.from_bytes(head[4:6])


# How each container's file begins, how its chunks begin, and a chunk's length from its first bytes.
_CONTAINERS: list[tuple[bytes, bytes, Callable[[bytes], int]]] = [
    (rb".{4}(ftyp|styp|moov|mdat|wide|free)", rb".{4}(?!mfra)[a-z]{4}", _mp4_box),
    (rb"RIFF", rb"RIFF|LIST|JUNK|\d\d[a-z]{2}", _avi_chunk),
    (rb"\x1aE\xdf\xa3", rb"[\x10-\x1f][A-T]|[\xa0\xa3\xa7\xab\xbf\xe7\xec]", _matroska_element),
    (rb"FLV", rb"FLV|[\x08\x09\x12]", _flv_tag),
    (rb"0&\xb2u", rb"[06]&\xb2u", lambda head: int.from_bytes(head[16:24], "little")),  # ASF
    (rb"OggS", rb"OggS", lambda head: 27 + head[26] + sum(head[27 : 27 + head[26]])),
    (rb"\x06\x0e\+4", rb"\x06\x0e\+4.{6}\x02\x01\x01\x02", _mxf_partition),
    (rb"\0\0\x01\xba", rb"\0\0\x01[\xba-\xff]", _mpeg_packet),
    (rb"G.{187}G", rb"G", lambda head: 188),  # a transport stream
    (rb".{4}G.{191}G", rb".{4}G", lambda head: 192),  # a camcorder's, with a time before each packet
]


def is_truncated(path: Path) -> bool:
    """Bytes that are no chunk, such as padding or a phone's own trailer, end the search."""
    size, position = path.stat().st_size, 0
    with path.open("rb") as file:
        first = head = file.read(_HEAD_BYTES)
        for signature, chunk, length_of in _CONTAINERS:
            while position < size and re.match(signature, first, re.S):
                file.seek(position)
                head = file.read(_HEAD_BYTES).ljust(_HEAD_BYTES, b"\1")  # a length that is itself cut is then not 0
                if not re.match(chunk, head, re.S) or not (length := length_of(head)):
                    return False
                position += length
    return position > size or head[4:8] == b"moof"  # an MP4 fragment's header, without its frames


def is_partial(last_packet: Any, path: Path) -> bool:
    """Whether a video's last packet holds only a part of its frame. FFmpeg marks that in some formats only."""
    container = last_packet.stream.container.format.name
    if container in ("mjpeg", "jpeg_pipe"):
        return b"\xff\xd9" not in bytes(last_packet)
    return last_packet.is_corrupt or (container in ("mpeg", "mpegts") and is_truncated(path))

"""Graphs that are built once and kept in the cache folder."""

import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from lookalike.core.settings import cache_folder
from lookalike.errors import ModelError
from lookalike.models.manifest import ENCODER

logger = logging.getLogger(__name__)

# An ONNX model's `doc_string` field, 14 bytes long. Protocol buffers let a field be appended to a finished message.
_CHECKSUM_FIELD = b"\x32\x0ecrc32 "
_CHECKSUM_BYTES = len(_CHECKSUM_FIELD) + 8


def cached_graph(name: str, build: Callable[[], bytes]) -> Path:
    """Return the graph's file, building it if it is absent or damaged: zeroed weights would still run."""
    file = cache_folder() / "models" / name / ENCODER
    if file.exists():
        if _is_whole(file.read_bytes()):
            return file
        logger.warning("%s is damaged, and is built again.", file)
    graph = build()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=file.parent) as staging:
            with (staged := Path(staging, ENCODER)).open("wb") as stream:
                stream.writelines([graph, _checksum(graph)])
            staged.replace(file)
    except OSError as error:
        raise ModelError(
            f"{file} cannot be written ({error.strerror}). Free some space, or set LOOKALIKE_CACHE to another folder."
        ) from error
    return file


def _checksum(graph: bytes | memoryview) -> bytes:
    return _CHECKSUM_FIELD + b"%08x" % zlib.crc32(graph)


def _is_whole(content: bytes) -> bool:
    return content[-_CHECKSUM_BYTES:] == _checksum(memoryview(content)[:-_CHECKSUM_BYTES])

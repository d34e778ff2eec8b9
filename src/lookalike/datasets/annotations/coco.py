"""COCO: one JSON file of images, categories and annotations, whose boxes are a corner and a size in pixels."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lookalike.datasets.annotations.drawn import Drawn, Pictures
from lookalike.datasets.boxes import edges_of
from lookalike.datasets.tables import read_bytes
from lookalike.errors import InputError

_PARTS = ("images", "annotations", "categories")


def read_coco(file: Path, pictures: Pictures) -> Iterator[Drawn]:
    """Yield nothing for JSON of another kind. Crowds are left out, since one box there holds many things."""
    content = read_bytes(file)
    if not all(f'"{part}"'.encode() in content.replace(b"\0", b"") for part in _PARTS[:2]):
        return
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON ({error}). Export it again.") from None
    if isinstance(document, dict) and all(part in document for part in _PARTS):
        yield from _photos(document, file, pictures).values()


def _photos(document: dict[str, Any], file: Path, pictures: Pictures) -> dict[str, Drawn]:
    entry: Any = None
    labels, photos = {}, {}
    try:
        for entry in document["categories"]:
            labels[str(entry["id"])] = str(entry["name"])
        for entry in document["images"]:
            name, size = entry["file_name"], (float(entry.get("width") or 0), float(entry.get("height") or 0))
            photos[str(entry["id"])] = Drawn(file, pictures.named(name, file) or file.parent / name, size, [])
        for entry in document["annotations"]:
            if not int(entry.get("iscrowd") or 0):
                box = edges_of(entry["bbox"], "corner and size")
                photos[str(entry["image_id"])].boxes.append((labels[str(entry["category_id"])], box))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"there is no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not valid COCO ({cause}) at {json.dumps(entry)[:200]}. Export it again.") from None
    return photos

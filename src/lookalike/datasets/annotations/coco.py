"""COCO: one JSON file of images, categories and annotations, whose boxes are a corner and a size in pixels."""

import json
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from lookalike.datasets.annotations.drawn import Drawn, Pictures, Shape
from lookalike.datasets.boxes import Edges, edges_of, turned


def is_coco(document: Any) -> bool:
    """Whether it is for detection. The files of other tasks, such as captions, have neither boxes nor outlines."""
    if not (isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys()):
        return False
    return not document["annotations"] or any("bbox" in one or "segmentation" in one for one in document["annotations"])


def read_coco(document: dict[str, Any], file: Path, pictures: Pictures) -> list[Drawn]:
    labels, names = _by_id(document, "categories", "name"), _by_id(document, "images", "file_name")
    paths, photos = pictures.each_named(names.values(), file), {}
    for image in document["images"]:
        size = float(image.get("width") or 0), float(image.get("height") or 0)
        photos[_id(image["id"])] = Drawn(file, paths[names[_id(image["id"])]], size, [])
    for entry in document["annotations"]:
        try:
            photos[_id(entry["image_id"])].shapes.append(_shape(entry, labels[_id(entry["category_id"])]))
        except (KeyError, ValueError, TypeError) as error:
            cause = f"there is no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{cause}, at {json.dumps(entry)[:200]}") from None
    if 0 < max((max(shape.edges) for photo in photos.values() for shape in photo.shapes), default=0) <= 2:
        raise ValueError("its boxes are fractions of the picture, where COCO has pixels")
    return list(photos.values())


def _id(written: Any) -> str:
    return str(written).removesuffix(".0")


def _by_id(document: dict[str, Any], part: str, key: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for entry in document[part]:
        name = entry.get(key, entry.get("coco_url"))  # LVIS has only the address
        if not isinstance(name, str | int) or name == "":
            raise ValueError(f'there is no "{key}" in {json.dumps(entry)[:200]}')
        if (first := names.setdefault(_id(entry["id"]), str(name))) != str(name):
            raise ValueError(f'the {part} "{first}" and "{name}" have the same id, {entry["id"]}')
    return names


def _shape(entry: dict[str, Any], label: str) -> Shape:
    outline, attributes = entry.get("segmentation"), entry.get("attributes")
    attributes = attributes if isinstance(attributes, dict) else {}  # CVAT's addition to the format
    if not outline:
        edges = turned(edges_of(entry["bbox"], "corner and size"), float(attributes.get("rotation") or 0))
    elif any(entry.get("bbox") or ()):
        edges = edges_of(entry["bbox"], "corner and size")
    else:
        edges = _round_runs(outline) if isinstance(outline, dict) else edges_of(chain.from_iterable(outline))
    # CVAT sets iscrowd on every thing that was drawn as a mask, only to say that it is run-length coded.
    is_cvat_mask = isinstance(outline, dict) and "occluded" in attributes
    if int(entry.get("iscrowd") or 0) and not is_cvat_mask:
        return Shape(label, edges, "crowd")
    return Shape(label, edges, "difficult" if int(entry.get("ignore") or 0) else "thing")


def _round_runs(mask: dict[str, Any]) -> Edges:
    """The box round a mask whose runs go down its columns, outside and inside it by turns."""
    height, counts = mask["size"][0], mask["counts"]
    ends, points = list(accumulate(_unpacked(counts) if isinstance(counts, str) else counts)), list[int]()
    for start, stop in zip(ends[::2], ends[1::2], strict=False):
        if start < stop:
            (left, top), (right, bottom) = divmod(start, height), divmod(stop - 1, height)
            points += (left, top, right + 1, bottom + 1) if left == right else (left, 0, right + 1, height)
    return edges_of(points or [0, 0])


def _unpacked(text: str) -> list[int]:
    """Each count is signed, in characters of five bits; from the fourth on, it is added to the last but one."""
    counts: list[int] = []
    count = bits = 0
    for code in (ord(character) - 48 for character in text):
        count, bits = count | (code & 31) << bits, bits + 5
        if bits > 64:
            raise ValueError("a run of the mask is too long")
        if not code & 32:
            counts.append(count - (1 << bits if code & 16 else 0) + (counts[-2] if len(counts) > 2 else 0))
            count = bits = 0
    return counts

"""Scenes in the formats that labelling tools and detectors read."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Any

from lookalike.core.text import printable
from lookalike.finding.records import Scene


def shareable_path(path: str | None) -> str:
    """A path within a data set. Of an absolute one only the name is kept, since its folders tell of the user."""
    steps = [step for step in re.split(r"[/\\]|(?<=^[a-zA-Z]):", printable(path or "")) if step.strip(". ")]
    return "/".join(steps[-1:] if PureWindowsPath(path or "").anchor else steps) or "photo"


def coco_document(scenes: Iterable[Scene], labels: Sequence[str]) -> dict[str, Any]:
    """Return a COCO data set, ready for `json.dump`. Each annotation also has its confidence, as "score".

    Args:
        scenes: Each one's `path` becomes its "file_name", as `shareable_path` gives it.
        labels: The categories, which are numbered from 1. They must include every thing's label.
    """
    numbers = {label: number for number, label in enumerate(labels, 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for scene in scenes:
        name = shareable_path(scene.path)
        images.append({"id": len(images) + 1, "file_name": name, "width": scene.width, "height": scene.height})
        for thing in scene.things:
            if thing.label is None:
                continue
            left, top, right, bottom = thing.box
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": len(images),
                    "category_id": numbers[thing.label],
                    "bbox": [left, top, right - left, bottom - top],
                    "area": (right - left) * (bottom - top),
                    "segmentation": [],
                    "iscrowd": 0,
                    "score": thing.confidence,
                }
            )
    return {
        "info": {"description": "Boxes found by lookalike"},
        "licenses": [],
        "categories": [{"id": number, "name": label, "supercategory": ""} for label, number in numbers.items()],
        "images": images,
        "annotations": annotations,
    }


def yolo_lines(scene: Scene, labels: Sequence[str]) -> str:
    """Return one photo's `labels/NAME.txt`: a label's number, then the centre and size as shares of the photo.

    Args:
        scene: What was found in the photo.
        labels: Numbered from 0. They must include every thing's label.
    """
    lines = []
    for thing in scene.things:
        if thing.label is None:
            continue
        left, top, right, bottom = (
            e / side for e, side in zip(thing.box, (scene.width, scene.height) * 2, strict=True)
        )
        shares = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        lines.append(f"{labels.index(thing.label)} {' '.join(f'{share:.6f}' for share in shares)}\n")
    return "".join(lines)


def yolo_description(labels: Sequence[str]) -> str:
    """Return the `data.yaml` that lies beside the folders `images/` and `labels/`.

    Args:
        labels: As given to `yolo_lines`.
    """
    import yaml

    description = {"train": "images", "val": "images", "nc": len(labels), "names": list(labels)}
    return yaml.safe_dump(description, allow_unicode=True, sort_keys=False)

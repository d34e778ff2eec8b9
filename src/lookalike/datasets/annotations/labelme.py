"""LabelMe: a JSON file for each picture, whose shapes are points in pixels."""

import math
from itertools import chain
from pathlib import Path
from typing import Any

from lookalike.datasets.annotations.drawn import Drawn, Pictures, Shape, joined
from lookalike.datasets.boxes import Edges, edges_of, round_line


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document and not {"imagePath", "imageData"}.isdisjoint(document)


def read_labelme(document: dict[str, Any], file: Path, pictures: Pictures) -> list[Drawn]:
    parts = [(one.get("group_id"), _shape(one)) for one in document["shapes"] if one["label"] != "_background_"]
    size = float(document.get("imageWidth") or 0), float(document.get("imageHeight") or 0)
    return [Drawn(file, pictures.described_by(file, document.get("imagePath") or ""), size, joined(parts))]


def _shape(entry: dict[str, Any]) -> Shape:
    if not isinstance(label := entry["label"], str | int):
        raise ValueError("a shape has no label")
    edges = _edges(entry.get("shape_type") or "polygon", list(chain.from_iterable(entry["points"])))
    if label == "__ignore__":
        return Shape(None, edges, "crowd")
    return Shape(str(label), edges, "difficult" if entry.get("difficult") else "thing")


def _edges(kind: str, points: list[float]) -> Edges:
    match kind:
        case "rectangle" | "polygon" | "oriented_rectangle" | "rotation" | "point" | "points":
            return edges_of(points)
        case "line" | "linestrip":
            return round_line(points)
        case "circle":  # its centre, and a point on it
            diameter = 2 * math.dist(points[:2], points[2:])
            return edges_of([*points[:2], diameter, diameter], "centre and size")
        case "mask":  # its first and its last pixel
            left, top, right, bottom = map(int, edges_of(points))
            return left, top, right + 1, bottom + 1
    raise ValueError(f'the shape type "{kind}" is not known')

"""Pascal VOC: an XML file for each picture, whose boxes count pixels from 1 and include their last."""

from pathlib import Path
from xml.etree.ElementTree import Element

from lookalike.datasets.annotations.drawn import Drawn, Pictures, Shape
from lookalike.datasets.boxes import edges_of, turned
from lookalike.datasets.text import read_text


def is_voc(root: Element) -> bool:
    return root.tag == "annotation"


def read_voc(root: Element, file: Path, pictures: Pictures) -> list[Drawn]:
    width, height = (float(_text(root, f"size/{side}") or 0) for side in ("width", "height"))
    shapes = [_shape(thing) for thing in root.iterfind("object") if _text(thing, "deleted") != "1"]
    return [Drawn(file, pictures.described_by(file, _text(root, "filename")), (width, height), shapes)]


def split_files(split: Path, root: Path) -> list[Path]:
    """The annotation files that a list under `ImageSets/` names. In a list for one class, -1 marks those without it."""
    lines = (line.strip() for line in read_text(split).splitlines())
    names = (line.removesuffix(" 1").removesuffix(" 0").strip() for line in lines if line and not line.endswith(" -1"))
    return [root / "Annotations" / f"{name}.xml" for name in names]


def _shape(thing: Element) -> Shape:
    corners = [_text(thing, f"bndbox/{corner}") for corner in ("xmin", "ymin", "xmax", "ymax")]
    outline = [_text(point, axis) for point in thing.iterfind("polygon/pt") for axis in "xy"]  # as MIT's LabelMe has
    if not (_text(thing, "name") and (all(corners) or outline)):
        raise ValueError("an object lacks its name or its bndbox")
    left, top, right, bottom = edges = edges_of(corners if all(corners) else outline)
    if all(corners):
        cvat_angle = float(_text(thing, "attributes/attribute[name='rotation']/value") or 0)
        edges = turned((left - 1, top - 1, right, bottom), cvat_angle)
    is_difficult = _text(thing, "difficult").lower() in ("1", "1.0", "true")
    return Shape(_text(thing, "name"), edges, "difficult" if is_difficult else "thing")


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()

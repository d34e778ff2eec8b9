"""Pascal VOC: an XML file for each picture, whose boxes count pixels from 1 and include their last."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from lookalike.datasets.annotations.drawn import Drawn, Pictures
from lookalike.datasets.boxes import Edges, edges_of
from lookalike.datasets.tables import read_text
from lookalike.errors import InputError


def read_voc(file: Path, pictures: Pictures) -> Iterator[Drawn]:
    """Yield nothing for XML of another kind."""
    with file.open("rb") as stream:
        if b"<annotation" not in stream.read(2048).replace(b"\0", b"").replace(b"<annotations", b""):
            return
    try:
        root = ElementTree.fromstring(read_text(file).lstrip())
        if root.tag != "annotation":
            return
        width, height = (float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
        boxes = [_box(thing) for thing in root.iterfind("object")]
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{file} is not valid Pascal VOC ({error}). Export it again.") from None
    # Files are often renamed in pairs after labelling, which leaves the name inside stale.
    written = (root.findtext("filename") or "").strip()
    is_current = Path(written).stem == file.stem
    picture = pictures.named(written, file) if is_current else None
    picture = picture or pictures.named_like(file) or (pictures.named(written, file) if written else None)
    yield Drawn(file, picture or file.parent / (written or f"{file.stem}.jpg"), (width, height), boxes)


def _box(thing: ElementTree.Element) -> tuple[str, Edges]:
    name, *corners = (
        thing.findtext(tag) for tag in ("name", *(f"bndbox/{c}" for c in ("xmin", "ymin", "xmax", "ymax")))
    )
    if not (name and all(corners)):
        raise ValueError("an object lacks its name or its bndbox")
    left, top, right, bottom = edges_of([float(corner or 0) for corner in corners], "corners")
    return name, (left - 1, top - 1, right, bottom)

"""CVAT's own XML: one file, with the shapes of each image, or with tracks of shapes through a video's frames."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from lookalike.datasets.annotations.drawn import Drawn, Pictures, Shape, joined
from lookalike.datasets.boxes import Edges, edges_of, round_line, turned
from lookalike.errors import InputError


def is_cvat(root: Element) -> bool:
    return root.tag == "annotations" and any(part.tag == "track" or "name" in part.attrib for part in root)


def read_cvat(root: Element, file: Path, pictures: Pictures) -> list[Drawn]:
    images = [(_in_subset(image, image.attrib["name"]), image) for image in root.iterfind("image")]
    paths, drawn = pictures.each_named(dict(images), file), []
    for name, image in images:
        shapes = [one for one in image if one.tag != "tag"]  # a tag is about the whole image
        # Grouped outlines are the parts of one thing. Grouped boxes are things that belong together.
        groups = [one.get("group_id") if one.tag in ("polygon", "mask") else None for one in shapes]
        parts = zip(groups, (Shape(one.attrib["label"], _edges(one)) for one in shapes), strict=True)
        size = float(image.get("width", 0)), float(image.get("height", 0))
        drawn.append(Drawn(file, paths[name], size, joined(parts)))
    return drawn + (_read_tracks(root, file, pictures) if root.find("track") is not None else [])


def _in_subset(element: Element, name: str) -> str:
    """A project's pictures lie in a folder for each subset."""
    return f"{element.attrib['subset']}/{name}" if element.get("subset") else name


def _read_tracks(root: Element, file: Path, pictures: Pictures) -> list[Drawn]:
    stems = {int(stem[6:]): stem for stem in pictures.by_stem if re.fullmatch(r"frame_\d+", stem)}
    if not (frames := sorted(stems)):
        raise InputError(f'{file} has tracks, but there are no frames beside it. Export it with "Save images".')
    width, height = (float(root.findtext(f"meta//original_size/{side}") or 0) for side in ("width", "height"))
    shapes: dict[str, list[Shape]] = {}
    for track in root.iterfind("track"):
        if _in_subset(track, stems[frames[0]]) not in shapes:  # frames that no track passes through show nothing
            shapes |= {_in_subset(track, stems[frame]): [] for frame in frames}
        for frame, edges in _course(track, frames):
            shapes[_in_subset(track, stems[frame])].append(Shape(track.attrib["label"], edges))
    paths = {name: pictures.named(name, file) or file for name in shapes}
    return [Drawn(file, paths[name], (width, height), own) for name, own in shapes.items()]


def _course(track: Element, frames: list[int]) -> Iterator[tuple[int, Edges]]:
    """The track's box on each of these frames that shows it. Between two given frames, it moves evenly."""
    given = sorted(((int(one.attrib["frame"]), one) for one in track if "frame" in one.attrib), key=lambda p: p[0])
    for (start, shape), (stop, following) in zip(given, given[1:] + given[-1:], strict=True):
        if shape.get("outside") != "1":
            ends, length = list(zip(_edges(shape), _edges(following), strict=True)), max(stop - start, 1)
            for frame in frames[bisect_left(frames, start) : bisect_left(frames, start + length)]:
                yield frame, edges_of(first + (last - first) * (frame - start) / length for first, last in ends)


def _edges(shape: Element) -> Edges:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    angle = float(shape.get("rotation", 0))
    match shape.tag:
        case "box":
            return turned(edges_of(numbers("xtl", "ytl", "xbr", "ybr")), angle)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return turned((x - across, y - down, x + across, y + down), angle, ellipse=True)
        case "mask":
            return edges_of(numbers("left", "top", "width", "height"), "corner and size")
        case "cuboid":
            return edges_of(numbers(*(a + c + f for f in "12" for c in ("tl", "tr", "bl", "br") for a in "xy")))
        case "polygon" | "points" | "polyline":
            return (round_line if shape.tag == "polyline" else edges_of)(re.split("[,;]", shape.attrib["points"]))
        case "skeleton":
            joints = [_edges(joint) for joint in shape.iterfind("points") if joint.get("outside") != "1"]
            return edges_of([edge for joint in joints for edge in joint] or [0, 0])
    raise ValueError(f'the shape "{shape.tag}" is not known')

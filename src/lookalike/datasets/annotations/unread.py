"""Recognise boxes in formats that are not read, so that whole pictures are not taught in their place."""

import re
from collections.abc import Iterable, Set
from pathlib import Path

from lookalike.datasets.annotations.drawn import MASKS_OR_ANNOTATIONS
from lookalike.datasets.lists import lists_boxes
from lookalike.datasets.tables import LIST_SUFFIXES
from lookalike.datasets.text import peek
from lookalike.errors import InputError
from lookalike.images.formats import SUFFIX

FORMATS = "COCO, YOLO, Pascal VOC, LabelMe or CVAT"
UNKNOWN = "an unknown format"
_BY_NAME = {"TFRecord": r"\.(tfrecords?|record)$", "ImageJ": r"\.roi$", "Cityscapes": "_gt(fine|coarse)_"}
_STRUCTURED = (".json", ".jsonl", ".ndjson", ".geojson", ".manifest", ".odgt", ".xml")
_SUFFIXES = (*_STRUCTURED, *LIST_SUFFIXES, ".dat")
_OPAQUE = ("", ".mat", ".npy", ".npz", ".pkl", ".h5")  # annotations, if named after a picture in a folder of such
_KEYS = {
    "Label Studio": r'"(rectangle|polygon|brush|ellipse)labels"',
    "VIA": r'shape_attributes|"xy"\s*:\s*\[\s*\d',
    "Supervisely": r'"(classTitle|exterior)"\s*:',
    "CreateML": r'"coordinates"\s*:\s*\{\s*"(x|y|width|height)"',
    "COCO panoptic": r'"segments_info"',
}
_ANY_KEY = re.compile(
    r'"(\w*(box|boxes|box_?2d|polygons?|rects?|rectangle)|points|segmentation|vertices)"\s*:\s*[\[{]\s*[^\s\]}]'
    r'|"(x_?min|xtl|left|x1)"\s*:\s*-?\d|"type"\s*:\s*"(multi)?polygon"|<(bndbox|b?box|polygon|vertex|coords)[\s>]',
    re.I,
)
_NUMBER = r"-?\d[\d.]*(?:[eE][-+]?\d+)?"
_FOUR_NUMBERS = rf"(?:{_NUMBER}[\s,;]+){{3}}{_NUMBER}(?![^\s,;])"
# How the text file of one picture starts.
_ROWS = {
    "DOTA": rf"(?:\w+:.*\n)*(?:{_NUMBER} +){{8}}[a-zA-Z]",
    "KITTI": rf"[a-zA-Z]\S*(?: +{_NUMBER}){{14}}",
    UNKNOWN: rf"(?:\d+\s*\n)?(?:[^\d\s,;][^\n,;]{{0,50}}?[ \t,;]+)?{_FOUR_NUMBERS}"
    r"|(?s:.{0,500}?)(?:\s0?\.\d+(?:\s\S+)??){3}",  # YOLO's fractions, in a damaged row or below a heading
}
_PICTURE = re.compile(SUFFIX.pattern.removesuffix("$") + r"\b", re.I)
# A picture and four numbers, in a list with no header.
_FIRST_ROW = re.compile(rf"(?=.{{1,1000}}?{_PICTURE.pattern}).{{1,1000}}?[\s,;]{_FOUR_NUMBERS}", re.I)


def may_hold_boxes(file: Path) -> bool:
    is_opaque = file.suffix.lower() in _OPAQUE and any(map(MASKS_OR_ANNOTATIONS.fullmatch, file.parts[-3:-1]))
    return bool(is_opaque or file.suffix.lower() in _SUFFIXES or _format_by_name(file)) and file.is_file()


def refuse_unread(files: Iterable[Path], stems: Set[str]) -> None:
    """Raise `InputError` if a file has boxes.

    Args:
        files: Those beside the pictures that no reader took.
        stems: The pictures' names, without their suffixes.
    """
    for file in files:
        if name := _format_of(file, stems):
            advice = "Give that file in place of the folder" if name == "a list" else f"Export them as {FORMATS}"
            raise InputError(
                f"{file} has boxes in {name}, which is not read here. {advice}. To use whole pictures, move it away."
            )


def _format_by_name(file: Path) -> str | None:
    return next((name for name, mark in _BY_NAME.items() if re.search(mark, file.name, re.I)), None)


def _format_of(file: Path, stems: Set[str]) -> str | None:
    suffix = file.suffix.lower()
    if name := _format_by_name(file):
        return name
    if suffix in _OPAQUE:
        return UNKNOWN if file.stem in stems else None
    text = peek(file, 2**24 if suffix in _STRUCTURED else 2**16).lstrip()  # boxes may follow a long list of pictures
    if name := next((name for name, keys in _KEYS.items() if re.search(keys, text)), None):
        return name
    is_sidecar = not stems.isdisjoint((file.stem, file.stem.removeprefix("gt_"), Path(file.stem).stem))
    if is_sidecar and suffix == ".txt":
        return next((name for name, row in _ROWS.items() if re.match(row, text)), None)
    if suffix == ".txt" and re.search("bounding.?box", file.stem, re.I):
        return UNKNOWN
    if re.fullmatch("gt|ground.?truth.*", file.stem, re.I) and re.match(_FOUR_NUMBERS, text):  # a tracker's, by frame
        return UNKNOWN
    # Numbers under common names are boxes only in a file that is about these pictures.
    if not (is_sidecar or _PICTURE.search(text) or not stems.isdisjoint(re.split(r'[\n,;"]', text[: 2**16]))):
        return None
    if suffix in _STRUCTURED:
        return UNKNOWN if _ANY_KEY.search(text) else None
    return "a list" if lists_boxes(file) else UNKNOWN if _FIRST_ROW.match(text) or _ANY_KEY.search(text) else None

"""Mask files: a picture for each photo, whose pixels are class numbers or colours. Each connected region is a thing."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from lookalike.core.sampling import evenly_spaced, grouped
from lookalike.datasets.annotations.descriptions import Classes, nearest_classes
from lookalike.datasets.annotations.drawn import (
    MASKS_OR_ANNOTATIONS,
    UNLABELLED_FOLDER,
    Drawn,
    Shape,
    is_label_folder,
    nearest,
)
from lookalike.datasets.boxes import Edges
from lookalike.datasets.tables import column_key, read_table
from lookalike.datasets.text import read_text
from lookalike.errors import InputError, PictureError
from lookalike.images import load_picture
from lookalike.images.opening import with_picture

_MASK_MARK = re.compile(r"^(mask|gt)[-_]|[-_.](mask|gt|seg|segmentation|labels?|anno|annotation)(_\d+)?$", re.I)
_BACKGROUND = re.compile(r"_*(background|unlabell?ed|void)_*", re.I)
_WHITE = 255  # among class numbers, it marks pixels that are left out
_FEW_VALUES = 8  # more, up to white, are the smoothed edges of a black and white mask
_LEAST_FLAT = 0.9  # of a mask's pixels equal their neighbour. In photos, few do
_MOST_VALUES, _MOST_REGIONS = 256, 10_000
_SAMPLED = 4  # files that are opened to tell masks from photos
_VISIBLE = 16  # grey levels, more than saving in another format changes


def pair_masks(pictures: Sequence[Path], root: Path, beside: Sequence[Path] = ()) -> dict[Path, Path]:
    """The photo of each mask: `NAME_mask.png` anywhere, or `NAME.png` beside its photo or in a folder like `masks/`.

    Args:
        pictures: Those below `root`.
        beside: Those in a folder of masks that lies outside it.
    """

    @cache
    def holds_masks(folder: Path) -> bool:
        return any(map(MASKS_OR_ANNOTATIONS.fullmatch, folder.relative_to(root).parts))

    marked = (file for file in pictures if holds_masks(file.parent) or _MASK_MARK.search(file.stem))
    if not (named_so := dict.fromkeys([*marked, *beside])):
        return _pair_namesakes(pictures)
    photos = grouped((file.stem, file) for file in pictures if file not in named_so)
    namesakes = {file: photos.get(_MASK_MARK.sub("", file.stem)) for file in named_so}
    masks = [file for file in named_so if namesakes[file]] or list(named_so)
    # "mask" may also be a label, of photos that are numbered as those of another label are.
    if not (masks and photos and all(map(_looks_like_mask, evenly_spaced(masks, _SAMPLED)))):
        return _pair_namesakes(pictures)
    is_set = any(UNLABELLED_FOLDER.fullmatch(own[0].parent.name) for own in photos.values())
    if is_set and not namesakes[masks[0]] and (masks[0] in beside or holds_masks(masks[0].parent)):
        raise InputError(f"{masks[0]} is a mask, but no picture has its name. Name each mask after its picture.")
    return {mask: photo for mask in masks if (photo := nearest(namesakes[mask] or [], mask))}


def _pair_namesakes(pictures: Sequence[Path]) -> dict[Path, Path]:
    """`NAME.png` beside `NAME.jpg` may also be the same picture in another format, or another picture."""
    photos = {file.with_suffix(""): file for file in pictures if file.suffix.lower() != ".png"}
    pngs = (file for file in pictures if file.suffix.lower() == ".png")
    pairs = {file: photo for file in pngs if (photo := photos.get(file.with_suffix("")))}
    return pairs if all(_is_mask_of(mask, pairs[mask]) for mask in evenly_spaced(list(pairs), _SAMPLED)) else {}


def _is_mask_of(mask: Path, photo: Path) -> bool:
    with contextlib.suppress(PictureError):
        if _looks_like_mask(mask) and len(np.unique(_values(mask))) <= _MOST_VALUES:
            ours, theirs = (load_picture(file).convert("L") for file in (mask, photo))
            difference = np.asarray(ImageChops.difference(ours, theirs).reduce(8))
            return ours.size == theirs.size and difference.max() > _VISIBLE
    return False


def read_masks(pairs: dict[Path, Path], classes: Classes | None = None) -> Iterator[Drawn]:
    """Where there is a `SegmentationObject/` beside `SegmentationClass/`, it parts things that touch."""
    names_for = cache(lambda folder: _names_by_value(folder) or (classes or nearest_classes(folder)).names)
    seen_in: dict[Path, set[int]] = {}
    for mask, photo in pairs.items():
        if re.fullmatch("Segmentation(Object|Class.).*", mask.parent.name):
            continue
        values = _values(mask, as_colours=(mask.parent.parent / "labelmap.txt").exists())
        names, marks = names_for(mask.parent), set(np.unique(values).tolist())
        labels = {value: name for value, name in names.items() if not _BACKGROUND.fullmatch(name)}
        if len(labels) < 2 and max(marks) == _WHITE and len(marks) > _FEW_VALUES:
            values, marks = (values > _WHITE // 2) * np.int32(_WHITE), {_WHITE}
        seen = seen_in[mask.parent] = seen_in.get(mask.parent, set()) | marks - {0}
        if len(labels) < 2 and len(seen) < 2 and not seen & names.keys():  # black, and one other value
            labels = dict.fromkeys(seen, next(iter(labels.values()), None) or _label_by_folder(mask, photo))
        elif unnamed := marks - {0, _WHITE, *names} if names else seen:
            raise InputError(
                f"The masks in {mask.parent} have the value {min(unnamed)}, which has no name. Save them as class "
                "numbers, and name those from 0 in a classes.txt beside their folder."
            )
        objects = mask.parent.parent / "SegmentationObject" / mask.name
        instances = _values(objects) if objects in pairs else None
        shapes = [Shape(labels[v], box) for v in sorted(marks & {*labels}) for box in _regions(values == v, instances)]
        if len(shapes) > _MOST_REGIONS:
            raise InputError(f"The mask {mask} has over {_MOST_REGIONS:,} regions. Clear it of specks.")
        yield Drawn(mask, photo, (values.shape[1], values.shape[0]), shapes)


def _regions(marked: NDArray[np.bool_], instances: NDArray[np.int32] | None) -> list[Edges]:
    from scipy import ndimage

    if instances is not None and instances.shape == marked.shape:
        numbered = (np.unique(instances, return_inverse=True)[1].reshape(marked.shape) + 1) * marked
    else:
        numbered = ndimage.label(marked, np.ones((3, 3)))[0]
    return [(x.start, y.start, x.stop, y.stop) for y, x in filter(None, ndimage.find_objects(numbered))]


def _label_by_folder(mask: Path, photo: Path) -> str:
    folders = (folder for folder in (mask.parent, photo.parent) if is_label_folder(folder, folder.parent))
    return next((folder.name for folder in folders if not MASKS_OR_ANNOTATIONS.fullmatch(folder.name)), "object")


def _names_by_value(folder: Path) -> dict[int, str]:
    """From Roboflow's `_classes.csv` ("1, nut"), or from CVAT's `labelmap.txt` ("nut:128,0,0::")."""
    if (file := folder / "_classes.csv").is_file():
        return dict(_class_rows(file))
    if (file := folder.parent / "labelmap.txt").is_file():
        rows = re.findall(r"(?m)^([^#\n][^\n]*?):(\d{1,3}),(\d{1,3}),(\d{1,3}):", read_text(file))
        return {int(red) << 16 | int(green) << 8 | int(blue): name for name, red, green, blue in rows}
    return {}


def _class_rows(file: Path) -> Iterator[tuple[int, str]]:
    value, name = 0, 1
    for row in read_table(file, re.compile("pixelvalue|class")).rows():
        if {"pixelvalue", "class"} <= set(keys := list(map(column_key, row.cells))):
            value, name = keys.index("pixelvalue"), keys.index("class")
        elif (number := re.fullmatch(r"(\d{1,9})([.,]0*)?", row.cell(value))) and row.cell(name):
            yield int(number[1]), row.cell(name)


def _values(mask: Path, *, as_colours: bool = False) -> NDArray[np.int32]:
    """Each pixel's grey or palette number, or else its colour as 0xRRGGBB."""

    def decode(picture: Image.Image) -> NDArray[np.int32]:
        if picture.format == "JPEG":  # which blurs the two values of a black and white mask
            return np.asarray(picture.convert("L"), np.int32) // 128
        if len(picture.getbands()) == 1 and not as_colours:
            return np.asarray(picture, np.int32)
        red, green, blue, alpha = np.moveaxis(np.asarray(picture.convert("RGBA"), np.int32), 2, 0)
        is_grey = not as_colours and (red == green).all() and (green == blue).all()
        return (red if is_grey else red << 16 | green << 8 | blue) * (alpha > 0)

    return with_picture(mask, decode)


def _looks_like_mask(file: Path) -> bool:
    def is_flat(picture: Image.Image) -> bool:
        grey = np.asarray(picture.convert("L"))
        if grey.min() == grey.max():
            return not grey.any()
        if picture.format == "JPEG":
            return ((grey < 16) | (grey > 239)).mean() > 0.98 and (grey < 16).mean() > 0.1
        return (grey[:, 1:] == grey[:, :-1]).sum() >= _LEAST_FLAT * grey[:, 1:].size

    try:
        return with_picture(file, is_flat)
    except PictureError:
        return False

"""Write what `find` found, photo by photo: annotated pictures, crops, and data sets in COCO's and YOLO's layouts."""

import io
import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from PIL import Image

from lookalike.batch.filing import label_folders
from lookalike.core.text import printable
from lookalike.errors import InputError
from lookalike.files import check_folder, write_file
from lookalike.files.names import folded, shortened
from lookalike.finding import Scene
from lookalike.finding.exports import coco_document, shareable_path, yolo_description, yolo_lines
from lookalike.finding.painting import painted
from lookalike.images import WholePicture, encode, load_picture, path_of
from lookalike.images.copies import LONGEST_JPEG

_QUALITY = 95
_LONGEST_STEM = 200  # bytes
_LARGEST_ANNOTATED = 4096


@dataclass(frozen=True)
class Folders:
    """Where each kind of file goes, if it is wanted. Each must be new or empty, so that nothing is replaced."""

    annotated: Path | None = None
    crops: Path | None = None
    coco: Path | None = None
    yolo: Path | None = None

    def __post_init__(self) -> None:
        for folder in self.wanted:
            check_folder(folder)
            if folder.is_dir() and any(folder.iterdir()):
                raise InputError(f"{folder} is not empty. Give a new folder, so that nothing in it is replaced.")

    @property
    def wanted(self) -> list[Path]:
        return [folder for folder in vars(self).values() if folder]


class SceneWriter:
    """Use it in a `with` block. The data sets are complete for the photos so far, however the block ends."""

    def __init__(self, folders: Folders, labels: Iterable[str]) -> None:
        self._folders = folders
        self.labels = list(labels)
        """In the order of their numbers and colours. One that is taught during the run is added at the end."""
        self._label_folders = label_folders(self.labels) if folders.crops else {}
        self._stems = _Stems()
        self._listed: list[Scene] = []

    def add(self, scene: Scene, photo: WholePicture, name: str) -> None:
        """Write one photo's files.

        Args:
            scene: What was found in it.
            photo: All of it.
            name: What its files are called, without a suffix. A number is added if that is taken.
        """
        self.labels += [label for label in scene.counts if label not in self.labels]
        if not self._folders.wanted:
            return
        folders, picture, stem = self._folders, load_picture(photo), self._stems.claim(name)
        if folders.crops:
            self._write_crops(folders.crops, scene, picture, stem)
        if folders.coco or folders.yolo:
            suffix = _suffix_for(photo, picture)
            content = _encoded(picture, suffix)
            for folder in filter(None, (folders.coco, folders.yolo)):
                write_file(folder / "images" / f"{stem}{suffix}", content)
            if folders.coco:
                self._listed.append(replace(scene, path=f"images/{stem}{suffix}"))
        if folders.yolo:
            write_file(folders.yolo / "labels" / f"{stem}.txt", yolo_lines(scene, self.labels).encode())
        if folders.annotated:
            picture.thumbnail((_LARGEST_ANNOTATED, _LARGEST_ANNOTATED))
            write_file(folders.annotated / f"{stem}.jpg", _encoded(painted(picture, scene, self.labels), ".jpg"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stems.taken and self._folders.coco:
            write_file(
                self._folders.coco / "annotations.json", json.dumps(coco_document(self._listed, self.labels)).encode()
            )
        if self._stems.taken and self._folders.yolo:
            write_file(self._folders.yolo / "data.yaml", yolo_description(self.labels).encode())

    def _write_crops(self, folder: Path, scene: Scene, picture: Image.Image, stem: str) -> None:
        if not scene.counts.keys() <= self._label_folders.keys():
            self._label_folders = label_folders(self.labels) | self._label_folders
        for number, thing in enumerate(scene.things, 1):
            crop, name = picture.crop(thing.box), self._label_folders[thing.label] if thing.label else ""
            file = folder / name / f"{stem}_{number}{_suffix_for(crop, crop)}"
            write_file(file, _encoded(crop, file.suffix))


def yolo_archive(scenes: Sequence[Scene], labels: Sequence[str]) -> bytes:
    """Return a zip of `data.yaml` and a file in `labels/` for each scene, named after its photo."""
    names = [str(PurePosixPath(shareable_path(scene.path)).with_suffix("")) for scene in scenes]
    stems, content = _Stems(names), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.yaml", yolo_description(labels))
        for scene, name in zip(scenes, names, strict=True):
            archive.writestr(f"labels/{stems.claim(name)}.txt", yolo_lines(scene, labels))
    return content.getvalue()


class _Stems:
    """Gives each photo a name of its own, also where letter case does not count. It spares the names `to_come`."""

    def __init__(self, to_come: Iterable[str] = ()) -> None:
        self._to_come = set(map(folded, to_come))
        self.taken: dict[str, Iterator[int]] = {}
        """With the numbers that are left for each name's repeats."""

    def claim(self, name: str) -> str:
        free = stem = shortened(printable(name).replace("\\", "_"), _LONGEST_STEM)
        while folded(free) in self.taken or (free != stem and folded(free) in self._to_come):
            free = f"{stem}-{next(self.taken[folded(stem)])}"
        self.taken[folded(free)] = itertools.count(2)
        return free


def _suffix_for(photo: WholePicture, picture: Image.Image) -> str:
    suffix = Path(path_of(photo) or "").suffix.lower()
    return ".png" if max(picture.size) > LONGEST_JPEG else suffix if suffix in (".jpeg", ".png") else ".jpg"


def _encoded(picture: Image.Image, suffix: str) -> bytes:
    """Only the upright pixels. A copy of the file would tell where it was taken, and readers differ on its rotation."""
    return encode(picture, quality=None if suffix == ".png" else _QUALITY)

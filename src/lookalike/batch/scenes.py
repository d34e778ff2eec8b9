"""Write what `find` found, photo by photo: annotated pictures, crops, and data sets in COCO's and YOLO's layouts."""

import io
import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from PIL import ExifTags, Image

from lookalike.batch.filing import label_folders
from lookalike.batch.placing import check_destination, folded, shortened
from lookalike.core.text import printable
from lookalike.errors import InputError
from lookalike.finding import Scene
from lookalike.finding.exports import coco_document, yolo_description, yolo_lines
from lookalike.finding.painting import painted
from lookalike.images import WholePicture, load_picture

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
            check_destination(folder)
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
        self._stems: dict[str, int] = {}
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
        folders, picture, stem = self._folders, load_picture(photo), self._free_stem(name)
        if folders.crops:
            self._write_crops(folders.crops, scene, picture, stem)
        if folders.coco or folders.yolo:
            suffix, content = _plain_file(photo, picture)
            for folder in filter(None, (folders.coco, folders.yolo)):
                _write(folder / "images" / f"{stem}{suffix}", content)
            if folders.coco:
                self._listed.append(replace(scene, path=f"images/{stem}{suffix}"))
        if folders.yolo:
            _write(folders.yolo / "labels" / f"{stem}.txt", yolo_lines(scene, self.labels).encode())
        if folders.annotated:
            picture.thumbnail((_LARGEST_ANNOTATED, _LARGEST_ANNOTATED))
            _write(folders.annotated / f"{stem}.jpg", _jpeg(painted(picture, scene, self.labels)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stems and self._folders.coco:
            _write(
                self._folders.coco / "annotations.json", json.dumps(coco_document(self._listed, self.labels)).encode()
            )
        if self._stems and self._folders.yolo:
            _write(self._folders.yolo / "data.yaml", yolo_description(self.labels).encode())

    def _write_crops(self, folder: Path, scene: Scene, picture: Image.Image, stem: str) -> None:
        if not scene.counts.keys() <= self._label_folders.keys():
            self._label_folders = label_folders(self.labels) | self._label_folders
        for number, thing in enumerate(scene.things, 1):
            _write(folder / self._label_folders[thing.label] / f"{stem}_{number}.jpg", _jpeg(picture.crop(thing.box)))

    def _free_stem(self, name: str) -> str:
        stem = shortened(printable(name).replace("\\", "_"), _LONGEST_STEM)
        for number in itertools.count(self._stems.get(folded(stem), 0) + 1):
            if folded(free := f"{stem}-{number}" if number > 1 else stem) not in self._stems:
                break
        self._stems[folded(free)] = 1
        self._stems[folded(stem)] = number
        return free


def _plain_file(photo: WholePicture, picture: Image.Image) -> tuple[str, bytes]:
    """A suffix and content that every reader sees as we do. Many ignore EXIF's rotation, which would move the boxes."""
    if isinstance(photo, str | Path) and (suffix := Path(photo).suffix.lower()) in (".jpg", ".jpeg", ".png"):
        with Image.open(photo) as stored:
            is_upright = stored.getexif().get(ExifTags.Base.Orientation, 1) == 1
            if is_upright and stored.format in ("JPEG", "PNG") and stored.mode in ("RGB", "L"):
                return suffix, Path(photo).read_bytes()
    return ".jpg", _jpeg(picture)


def _jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.info = {}
    picture.save(buffer, "JPEG", quality=_QUALITY, subsampling=0)
    return buffer.getvalue()


def _write(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"{file} cannot be written ({error.strerror}). Make room, or choose another folder."
        ) from error

"""MVTec AD's layout: train/good/, test/good/, test/KIND/ and ground_truth/KIND/NAME_mask.png."""

import glob
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import InputError
from lookalike.images import find_pictures, load_picture
from lookalike.inspection.folders import GOOD, spelled


@dataclass(frozen=True)
class Category:
    """One kind of part."""

    root: Path
    good: list[Path]
    tested: dict[Path, str]
    """Each test part's kind of defect, or "good"."""

    @classmethod
    def read(cls, root: Path) -> "Category":
        good, test = list(find_pictures(root / "train" / GOOD)), root / "test"
        tested = {file: spelled(file.relative_to(test).parts[0]) for file in find_pictures(test)}
        kinds = set(tested.values())
        needed = {"train/good": good, "test/good": GOOD in kinds, "test/KIND, named after a defect": kinds - {GOOD}}
        for folder, content in needed.items():
            if not content:
                raise InputError(f"{root} has no pictures in {folder}. Put some there.")
        return cls(root, good, tested)

    def mask(self, file: Path, size: tuple[int, int]) -> NDArray[np.bool_] | None:
        """Which pixels of a faulty picture of this width and height are defective, or None if no mask says.

        Also read are NAME.png, as in VisA, and a folder NAME of several masks, as in MVTec LOCO AD.
        """
        folder, stem = self.root / "ground_truth" / file.parent.relative_to(self.root / "test"), glob.escape(file.stem)
        found = next(filter(None, (sorted(folder.glob(stem + end)) for end in ("_mask.*", ".*", "/*.png"))), [])
        masks = [np.asarray(load_picture(f).resize(size, Image.Resampling.NEAREST)).max(2) for f in found]
        return np.any([mask > mask.max() / 2 for mask in masks], axis=0) if masks else None


def categories_in(root: Path) -> list[Path]:
    """The folder itself if it has this layout, or else those of its subfolders that do."""

    def has_layout(folder: Path) -> bool:
        return (folder / "train" / GOOD).is_dir() and (folder / "test").is_dir()

    if not root.is_dir():
        return []
    return [root] if has_layout(root) else sorted(filter(has_layout, root.iterdir()))

"""The files that belong to a photo by their name: an editor's .xmp, a live photo's .mov, a JPEG's raw file."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from lookalike.images import kind_of
from lookalike.images.formats import RAW_SUFFIX

# Sidecars that are not named as usual, and what they would be called.
_RENAMED = {
    re.compile(r"(.+?)(\.\w+)(?:\.s[-a-z]*)?(\(\d+\))\.json"): r"\1\3\2.json",  # Takeout's a.jpg(1).json, of a(1).jpg
    re.compile(r"(.+\.MP)$"): r"\1.mp4",  # Takeout's video of the motion photo a.MP.jpg
    re.compile(r"IMG_O(\d+\.AAE)", re.I): r"IMG_\1",  # an iPhone's first edits
    re.compile(r"(.+)_HEVC(\.MOV)$", re.I): r"\1\2",  # a live photo's video, as iCloud's downloads name it
}


class Sidecars:
    """Answers for one run, in which each folder is listed once."""

    def __init__(self) -> None:
        self._by_stem = functools.cache(_by_stem)

    def of(self, photo: Path) -> dict[Path, bool]:
        """Each sidecar, and whether it also belongs to another picture, as a.xmp does to a.jpg and a.png."""
        names = [name for name in self._by_stem(photo.parent).get(photo.stem, []) if name != photo.name]
        pictures = [name for name in names if kind_of(photo.with_name(name)) == "picture"]
        is_raw = RAW_SUFFIX.search
        raws = [name for name in pictures if is_raw(name) and not is_raw(photo.name) and _belongs(name, photo.name)]
        others = set(pictures) - set(raws)
        sharers = [*others, *(raw for raw in raws if any(_belongs(raw, other) for other in others))]
        return {
            photo.with_name(name): any(_belongs(name, other) for other in sharers)
            for name in names
            if name not in others and any(_belongs(name, owner) for owner in (photo.name, *raws))
        }

    def without_paired_raws(self, files: Sequence[Path]) -> list[Path]:
        """A raw file that is the sidecar of one of these pictures goes where that one goes."""
        folders = {file.parent for file in files if RAW_SUFFIX.search(file.name)}
        paired = {sidecar for file in files if file.parent in folders for sidecar in self.of(file)}
        return [file for file in files if file not in paired]


def _by_stem(folder: Path) -> dict[str, list[str]]:
    """A folder's files, each under every part of its name that ends before a dot."""
    names = defaultdict(list)
    for name in sorted(next(os.walk(folder), ("", [], []))[2]):
        for dot in re.finditer(r"\.", usual := _usual(name)):
            names[usual[: dot.start()]].append(name)
    return names


def _belongs(name: str, picture: str) -> bool:
    """a.xmp and a.jpg.xmp belong to a.jpg, and neither a.png.xmp nor a.1.txt does."""
    return Path(_usual(name)).stem == Path(picture).stem or _usual(name).lower().startswith(picture.lower() + ".")


def _usual(name: str) -> str:
    return next((pattern.sub(usual, name) for pattern, usual in _RENAMED.items() if pattern.search(name)), name)

"""What each format's reader gives, and finding the picture that it means."""

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple

from lookalike.core.sampling import grouped
from lookalike.datasets.boxes import Edges, Size, edges_of
from lookalike.datasets.text import find_file
from lookalike.errors import InputError
from lookalike.files.names import folded
from lookalike.images import find_pictures

ANNOTATION_FOLDER = re.compile(r"ann(_dir)?|.*annot(ation)?s?|(.+[\W_])?labels|xmls?|jsons?", re.I)
PICTURE_FOLDER = re.compile(r"(jpeg|png)?images?|imgs?(_dir)?", re.I)
MASK_FOLDER = re.compile(r"seg(s?|mentation.*)|(.*[\W_]|ped)?masks?|ground.?truths?|gt", re.I)
MASKS_OR_ANNOTATIONS = re.compile(f"{MASK_FOLDER.pattern}|{ANNOTATION_FOLDER.pattern}", re.I)
_SPLITS = r"(train(ing)?|val(id(ation)?)?|test(ing)?|images?|imgs?|obj|data)([\W\d_].*)?"
UNLABELLED_FOLDER = re.compile(f"{PICTURE_FOLDER.pattern}|{_SPLITS}", re.I)


class Shape(NamedTuple):
    label: str | None
    """None for a crowd of things of any label."""
    edges: Edges
    role: Literal["thing", "difficult", "crowd"] = "thing"


class Drawn(NamedTuple):
    """One picture's shapes, as a file gives them."""

    file: Path
    picture: Path
    size: Size | None
    """What the shapes were drawn on, if the file says."""
    shapes: list[Shape]


def joined(parts: Iterable[tuple[Hashable, Shape]]) -> list[Shape]:
    """One shape for those of a label that share a group, as the parts of a half-hidden thing do. None is no group."""
    things: dict[Hashable, Shape] = {}
    for number, (group, part) in enumerate(parts):
        key = number if group is None else (group, part.label)
        things[key] = part._replace(edges=edges_of(things[key].edges + part.edges)) if key in things else part
    return list(things.values())


def is_label_folder(folder: Path, root: Path) -> bool:
    """Whether a folder below `root` is named after what its pictures show, not as "train" or "images" are."""
    names = folder.relative_to(root).parts if root in folder.parents else ()
    return bool(names) and not any(map(UNLABELLED_FOLDER.fullmatch, names))


class Pictures:
    """The pictures that annotations may refer to. Tools name them without their folder, or with one that is gone.

    Args:
        folder: Where to look for them.
        found: Its pictures, if they have been listed already.
    """

    def __init__(self, folder: Path, found: Sequence[Path] = ()) -> None:
        self._folder, self._found = folder, found

    def named(self, written: str, file: Path) -> Path | None:
        """The picture that `file` calls `written`, or else one that differs from it only in its suffix."""
        wanted, picture = PureWindowsPath(written), find_file(written, file.parent)  # which takes either slash
        if picture and not (self._found and (wanted.root or ".." in wanted.parts)):
            return picture  # otherwise it may be listed under another spelling
        same_stem = self.by_stem.get(folded(wanted.stem)) or self.by_stem.get(folded(wanted.name), [])
        same_name = [path for path in same_stem if folded(path.name) == folded(wanted.name)]
        return nearest(same_name, file, wanted.parts) or picture or nearest(same_stem, file, wanted.parts)

    def each_named(self, names: Iterable[str], file: Path) -> dict[str, Path]:
        """The pictures that one file lists. One that is missing keeps its name, for the loader to report."""
        names_of: dict[Path, str] = {}
        for name in names:
            picture = self.named(name, file) or file.parent / name
            if names_of.setdefault(picture, name) != name:
                raise InputError(f"{file} lists {names_of[picture]} and {name}, but only {picture} is there. Add both.")
        return {name: picture for picture, name in names_of.items()}

    def described_by(self, file: Path, written: str) -> Path:
        """The picture of a file that describes one. Renaming both after labelling leaves the name inside stale."""
        current = self.named(written, file) if PureWindowsPath(written).stem == file.stem else None
        picture = current or nearest(self.by_stem.get(folded(file.stem), []), file)
        return picture or (written and self.named(written, file)) or file.parent / (written or f"{file.stem}.jpg")

    @cached_property
    def by_stem(self) -> dict[str, list[Path]]:
        return grouped((folded(path.stem), path) for path in self._found or find_pictures(self._folder))


def nearest(candidates: Sequence[Path], file: Path, written: Sequence[str] = ()) -> Path | None:
    """Among namesakes, the one whose folders best match what was written, then the annotation file's own path."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    words = {*file.parts, *re.split(r"[\W_]", file.stem)}

    def rank(path: Path) -> tuple[int, bool, bool, int]:
        folders, is_mask = {*path.parent.parts}, bool(MASK_FOLDER.fullmatch(path.parent.name))
        return len(folders & {*written}), path.parent == file.parent, not is_mask, len(folders & words)

    best, second = sorted(candidates, key=rank, reverse=True)[:2]
    if rank(best) == rank(second):
        raise InputError(f"{file} could mean {best} or {second}. Move it beside its pictures, or rename one of them.")
    return best

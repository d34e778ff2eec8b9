"""Which pictures belong together: by a list's group column, a level of folders, or a pattern in file names."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from lookalike.core.text import clean_label
from lookalike.datasets.given import LabelledPictures, as_labelled
from lookalike.datasets.labelled import LabelledPicture, label_from_name
from lookalike.errors import InputError
from lookalike.evaluation.episodes import Grouping


@dataclass(frozen=True)
class Source:
    """Labelled pictures, and the folder or list that they came from."""

    path: Path
    pictures: list[LabelledPicture]

    @classmethod
    def read(cls, data: LabelledPictures) -> "Source":
        return cls(Path(data if isinstance(data, str | os.PathLike) else "the data given"), as_labelled(data))


@dataclass(frozen=True)
class GroupRule:
    grouping: Grouping | None = None
    pattern: str | None = None
    folder: int | None = None

    def __post_init__(self) -> None:
        if self.grouping not in (None, *get_args(Grouping)):
            raise InputError(f'groups is "{self.grouping}"; it must be "within" or "apart".')
        if self.pattern is not None and self.folder is not None:
            raise InputError("Choose one of --group-pattern and --group-folder.")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise InputError(f'The group pattern "{self.pattern}" is not a regular expression: {error}.') from None

    def read(self, source: Source) -> list[LabelledPicture]:
        """A source's pictures, where only those that this rule or a list puts in a group have one."""
        pictures = source.pictures
        if self.pattern is not None:
            return [replace(picture, group=_matched(self.pattern, picture.path)) for picture in pictures]
        if any(picture.box for picture in pictures):  # boxes of one photo share its light, and may overlap
            return [replace(picture, group=picture.group or str(picture.path)) for picture in pictures]
        if not source.path.is_dir():
            if self.folder:
                raise InputError(f'{source.path} is a list, which has no folder levels. Give it a "group" column.')
            return pictures
        if self.folder or self.grouping:
            return [self._by_folder(picture, source.path) for picture in pictures]
        return [replace(picture, group=None) for picture in pictures]

    def grouping_of(self, pictures: list[LabelledPicture]) -> Grouping | None:
        """Groups that were named but not explained are kept apart, since ignoring them would flatter the model."""
        grouped = {(picture.label, picture.group) for picture in pictures if picture.group is not None}
        if self.grouping and not grouped:
            raise InputError('No picture has a group. Add a "group" column to the list, or give --group-pattern.')
        is_within_labels = len(grouped) > len({label for label, _ in grouped})
        return self.grouping or ("apart" if self.pattern is not None or self.folder or is_within_labels else None)

    def _by_folder(self, picture: LabelledPicture, root: Path) -> LabelledPicture:
        folders, level = list(picture.path.relative_to(root).parts[:-1]), self.folder or 1
        if len(folders) < max(level, 1 if self.folder else 2):
            raise InputError(
                f"{picture.path} lies in no group's folder. Lay the pictures out as GROUP/LABEL/picture, or as "
                "LABEL/GROUP/picture with --group-folder 2, or give --group-pattern."
            )
        group = clean_label(folders.pop(level - 1))
        if self.grouping == "within":  # two alphabets may each have a "character01"
            return replace(picture, group=group)
        label = clean_label("/".join(folders)) if folders else label_from_name(picture.path)
        return replace(picture, label=label, group=group)


def _matched(pattern: str, path: Path) -> str:
    if not (match := re.search(pattern, path.name)):
        raise InputError(f'The group pattern "{pattern}" is not found in the name of {path}. Widen it.')
    return repr(match.groups("") or match.group())

"""Pictures laid out as `WRITER/genuine/` beside `WRITER/forged/`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lookalike.core.sampling import grouped
from lookalike.core.text import counted
from lookalike.datasets.labelled import LabelledPicture, read_labelled
from lookalike.errors import InputError

_GENUINE, _FORGED = ("genuine",), ("forged", "forgery", "forgeries")


@dataclass(frozen=True)
class Writers:
    """Every picture's label is the writer whose it claims to be."""

    genuine: list[LabelledPicture]
    forged: list[LabelledPicture]


def read_forged(source: str | os.PathLike[str]) -> dict[str, list[Path]]:
    """The forgeries of each writer: those in `WRITER/forged/`, or where there is no such folder, in `WRITER/`."""
    pictures = read_labelled(source)
    writers = as_writers(pictures)
    return grouped((picture.label, picture.path) for picture in (writers.forged if writers else pictures))


def as_writers(pictures: Sequence[LabelledPicture]) -> Writers | None:
    """Sort pictures by the `genuine` or `forged` in their labels. None if they are not laid out that way."""
    genuine: list[LabelledPicture] = []
    forged: list[LabelledPicture] = []
    strays = []
    for picture in pictures:
        parts = picture.label.split("/")
        place = next((i for i, part in enumerate(parts) if i and part.lower() in _GENUINE + _FORGED), None)
        if place is None:
            strays.append(picture)
        else:
            claimed = replace(picture, label="/".join(parts[:place]), group=None)
            (genuine if parts[place].lower() in _GENUINE else forged).append(claimed)
    if not genuine and not forged:
        return None
    if strays:
        raise InputError(
            f"There is no telling whether {strays[0].path} is genuine or forged ({counted(len(strays), 'picture')} "
            "in all). Move it into WRITER/genuine/ or WRITER/forged/."
        )
    return Writers(genuine, forged)

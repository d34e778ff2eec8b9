"""File pictures into a folder for each label and each group."""

import hashlib
import itertools
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pathvalidate import sanitize_filename

from lookalike.batch.journal import Placed
from lookalike.batch.owners import Owners
from lookalike.batch.placing import Action, Placement, place_files
from lookalike.batch.sidecars import Sidecars
from lookalike.batch.sorting import NO_FACE, Sorted
from lookalike.core.text import printable
from lookalike.errors import InputError
from lookalike.files.disk import sha256_of
from lookalike.files.names import folded, shortened
from lookalike.images import find_pictures, is_clutter

logger = logging.getLogger(__name__)

_GROUP = re.compile(r"(group|unknown)-(\d+)", re.I)
_NO_FACE_FOLDER = "no-face"
_LONGEST_LABEL = 200  # bytes, which leaves room for an ending


def list_unsorted(sources: Sequence[Path], folder: Path, examples: Path | None, action: Action) -> list[Path]:
    """Each picture once, without those that are sorted already, and without the examples.

    Args:
        sources: Folders and files.
        folder: What they are to be sorted into. If it is a source itself, only the files directly in it are taken.
        examples: A folder of examples, which may lie in a source.
        action: What will be done with the files. Other programs' libraries are left out of a move.
    """
    files, owners, libraries = dict[Path, Path](), Owners(), set[Path]()
    for source in sources:
        if not os.path.lexists(source):
            raise InputError(f"{source} does not exist. Check the path.")
        real, others = source.resolve(), [other.resolve() for other in (folder, examples) if other]
        inside = [other for other in others if real in other.parents]
        for file in find_pictures(source):
            parent = file.parent.resolve()
            is_sorted = real == others[0] and parent != real
            if action == "move" and (library := owners.library_of(parent)):
                libraries.add(library)
            elif not is_sorted and not any(map(parent.is_relative_to, inside)):
                files.setdefault(parent / file.name, file)
    for library in sorted(libraries):
        logger.warning("%s is another program's library, so nothing is moved out of it. Copy from it instead.", library)
    if not files:
        raise InputError(f"There are no pictures to sort in {', '.join(map(str, sources))}. Check the path.")
    return Sidecars().without_paired_raws(list(files.values()))


def file_sorted(
    pictures: Sequence[Sorted],
    folder: Path,
    labels: Iterable[str],
    *,
    action: Action,
    dry_run: bool,
    sources: Sequence[Path],
) -> Iterator[tuple[Sorted, Placed]]:
    """Put each picture into its folder as the result is iterated, and yield what became of it, in order.

    Args:
        pictures: As `sort_pictures` gives it for files. A photo may stand here once for each of several labels.
        folder: Holds the folders of the labels and the groups.
        labels: All of the gallery's, so that a label's folder does not depend on what else is sorted.
        action: What to do with each file.
        dry_run: Choose the names, and touch nothing.
        sources: The folders that they came from.
    """
    of_label = label_folders({*labels, *(picture.label for picture in pictures if picture.label)})
    of_group = _group_folders(pictures, folder, "unknown" if of_label else "group")
    of_group[NO_FACE] = _NO_FACE_FOLDER
    sidecars, placements = Sidecars(), []
    for picture in (picture for picture in pictures if not picture.error):
        source, name = Path(picture.path or ""), of_label[picture.label] if picture.label else of_group[picture.group]
        placements.append(Placement(source, Path(name), picture.digest or "", sidecars.of(source)))
    placed = place_files(placements, folder, action=action, dry_run=dry_run, searched=sources)
    for picture in pictures:
        yield picture, Placed(picture.path or "", None, picture.error) if picture.error else next(placed)
    next(placed, None)  # which ends the journal


def label_folders(labels: Iterable[str]) -> dict[str, str]:
    """A different folder name for each label, that every system takes as one plain name."""
    plain = {label: _plain_name(label) for label in labels}
    uses = Counter(map(folded, plain.values()))
    # A label keeps its own spelling before one that was only changed into it does.
    own_uses = Counter(folded(name) for label, name in plain.items() if name == label)
    return {
        label: name
        if (own_uses if name == label else uses)[folded(name)] == 1 and not _is_reserved(name)
        else f"{name}~{hashlib.sha256(label.encode()).hexdigest()[:8]}"
        for label, name in plain.items()
    }


def _is_reserved(name: str) -> bool:
    return bool(_GROUP.fullmatch(name)) or folded(name) == _NO_FACE_FOLDER


def _plain_name(label: str) -> str:
    name = sanitize_filename(shortened(printable(label), _LONGEST_LABEL), "_", platform="universal")
    name = name.rstrip(". ") or "_"  # the library lets ".." through
    return "_" + name + "_" * is_clutter("_" + name) if is_clutter(name) else name  # or no walk would enter it


def _group_folders(pictures: Sequence[Sorted], folder: Path, prefix: str) -> dict[int | None, str]:
    """A group goes where an earlier run put most of its files. A new one gets a number that is not in use."""
    earlier = {path: int(match[2]) for path in sorted(folder.glob("*")) if (match := _GROUP.fullmatch(path.name))}
    holder = {sha256_of(file): path.name for path in earlier for file in path.glob("*")}
    sizes = Counter(picture.group for picture in pictures if picture.group)
    held = Counter((p.group, holder[p.digest]) for p in pictures if p.group and p.digest in holder)
    names: dict[int | None, str] = {}
    taken = set()
    for (group, name), _ in held.most_common():
        if group not in names and name not in taken:
            names[group] = name
            taken.add(name)
    first = max(earlier.values(), default=0) + 1
    digits = max(3, len(str(first + len(sizes) - 1)))
    new_groups = sorted(sizes.keys() - names.keys())
    return names | {group: f"{prefix}-{n:0{digits}}" for group, n in zip(new_groups, itertools.count(first))}

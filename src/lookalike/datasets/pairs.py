"""Lists of same and different pairs: CSV, or the `pairs.txt` of Labeled Faces in the Wild."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lookalike.datasets.tables import LIST_SUFFIXES, ROWS_SEARCHED, Table, column_key, read_table
from lookalike.errors import InputError
from lookalike.images import find_pictures
from lookalike.images.formats import SUFFIX

_PICTURE = "(?:path|file|filename|image|img|picture|photo|signature)"
_FIRST = re.compile(f"{_PICTURE}?(?:first|left|reference){_PICTURE}?|{_PICTURE}[1ax]")
_SECOND = re.compile(f"{_PICTURE}?(?:second|right|questioned|query){_PICTURE}?|{_PICTURE}[2by]")
_SIDES = re.compile(f"{_FIRST.pattern}|{_SECOND.pattern}")
_SAME_COLUMNS = ("same", "issame", "match", "ismatch", "genuine", "label", "target", "decision")
_DIFFERENT_COLUMNS = ("different", "isdifferent", "forged", "isforged", "forgery")
_YES_OR_NO = dict.fromkeys(("1", "true", "yes", "y"), True) | dict.fromkeys(("0", "-1", "false", "no", "n"), False)
_VERDICTS = dict.fromkeys(("same", "genuine", "match"), True) | dict.fromkeys(
    ("different", "forged", "forgery", "mismatch"), False
)
_LFW_HEADING = re.compile(r"\s*(?:(\d+)\s+)?(\d+)\s*")
_LFW_PAIR = re.compile(r"\s*(\S+)\s+(\d+)\s+(?:(\S+)\s+)?(\d+)\s*")


@dataclass(frozen=True)
class Pair:
    first: Path
    second: Path
    same: bool | None = None
    """None where the list does not say."""
    fold: str | None = None


@dataclass(frozen=True)
class _Columns:
    first: int
    second: int
    answer: int | None
    yes_means_same: bool
    fold: int | None
    header: list[str] | None


def is_pair_list(source: str | os.PathLike[str]) -> bool:
    file = Path(source)
    if not file.is_file() or file.suffix.lower() not in LIST_SUFFIXES:
        return False
    table = read_table(file, _SIDES)
    return _is_lfw(table.text) or _find_columns(table) is not None


def read_pairs(source: str | os.PathLike[str], *, answered: bool = False) -> list[Pair]:
    """Read a list of pairs. Relative paths start at the list's own folder.

    Args:
        source: A CSV file with the columns `first`, `second` and optionally `same` and `fold`, or LFW's `pairs.txt`,
            whose pictures lie in `NAME/NAME_0001.jpg` beside it or one folder down.
        answered: Refuse a list that does not say of each pair whether it is the same.
    """
    file = Path(source)
    if not file.is_file():
        raise InputError(f"{file} is not a file. Give a CSV list of pairs, or LFW's pairs.txt.")
    table = read_table(file, _SIDES)
    pairs = list(_lfw_pairs(table.text, file) if _is_lfw(table.text) else _csv_pairs(table, answered))
    if not pairs:
        raise InputError(f"{file} lists no pairs.")
    return pairs


def _csv_pairs(table: Table, answered: bool) -> Iterator[Pair]:
    if (found := _find_columns(table)) is None:
        raise InputError(f'{table.file} has no columns named "first" and "second". Add a header row that names them.')
    start, columns = found
    for row in table.rows():
        if row.number < start or row.cells == columns.header:
            continue
        first, second, answer, fold = map(row.cell, (columns.first, columns.second, columns.answer, columns.fold))
        if not (first and second):
            raise table.fault(row, "lacks a picture. Fill it in or delete the row.")
        word = _word(answer)
        same = _YES_OR_NO[word] == columns.yes_means_same if word in _YES_OR_NO else _VERDICTS.get(word)
        if same is None and (answer or answered):
            said = f'says "{answer}"' if answer else "does not say whether its pictures are the same"
            raise table.fault(row, f'{said}. Put 1 or 0 in a column named "same".')
        yield Pair(table.locate(first), table.locate(second), same, fold or None)


def _word(cell: str) -> str:
    """A spreadsheet may write 1 as 1.00, 1,0 or 1E+00."""
    try:
        return f"{float(cell.replace(',', '.')):g}"
    except ValueError:
        return cell.lower()


def _find_columns(table: Table) -> tuple[int, _Columns] | None:
    """The number of the first row of pairs, and its columns: by a header's names, or else by a row's two pictures."""
    header = None
    for number, row in islice(table.rows(), ROWS_SEARCHED):
        named = [i for side in (_FIRST, _SECOND) for i, cell in enumerate(row) if side.fullmatch(column_key(cell))]
        if len(named) == 2 and "top" not in map(column_key, row):  # a box has a left and a right too
            return number + 1, _columns(named, row, [])
        if len(pictures := [i for i, cell in enumerate(row) if SUFFIX.search(cell)]) == 2:
            columns = _columns(pictures, header, row)
            # A picture with its mask and its label is no pair.
            if columns.answer is not None or sum(map(bool, row)) == 2:
                return number, columns
        if pictures:
            break
        header = row if sum(map(bool, row)) > 1 else header
    return None


def _columns(pictures: list[int], header: list[str] | None, row: list[str]) -> _Columns:
    names = [column_key(cell) for cell in header or []]
    answer = next((names.index(name) for name in _SAME_COLUMNS + _DIFFERENT_COLUMNS if name in names), None)
    yes_means_same = answer is None or names[answer] in _SAME_COLUMNS
    if header is None:
        answer = next((i for i, cell in enumerate(row) if _word(cell) in _YES_OR_NO | _VERDICTS), None)
    elif row and answer is not None and _word("".join(row[answer : answer + 1])) not in _YES_OR_NO | _VERDICTS:
        answer = None
    fold = names.index("fold") if "fold" in names else None
    return _Columns(pictures[0], pictures[1], answer, yes_means_same, fold, header)


def _is_lfw(text: str) -> bool:
    lines = [line for line in text[:4096].splitlines() if line.strip()]
    return len(lines) > 1 and bool(_LFW_HEADING.fullmatch(lines[0]) and _LFW_PAIR.fullmatch(lines[1]))


def _lfw_pairs(text: str, file: Path) -> Iterator[Pair]:
    """The first line gives the folds, if there are several, and how many same pairs each has; as many are different."""
    (_, heading), *lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    *given, each = map(int, heading.split())
    folds = given[0] if given else 1
    if len(lines) != 2 * folds * each:
        raise InputError(f"{file} promises {2 * folds * each:,} pairs but lists {len(lines):,}. Download it again.")
    pictures = _LfwPictures(file, lines[0][1].split()[0])
    for index, (number, line) in enumerate(lines):
        if not (match := _LFW_PAIR.fullmatch(line)):
            raise InputError(f'{file}, line {number}, is neither "NAME 1 2" nor "NAME 1 OTHER 2". Correct it.')
        name, first, other, second = match.groups()
        fold = str(index // (2 * each) + 1) if folds > 1 else None
        yield Pair(pictures.find(name, int(first)), pictures.find(other or name, int(second)), other is None, fold)


class _LfwPictures:
    """Finds `NAME/NAME_0001.jpg`, also where a copy of the set has another suffix."""

    def __init__(self, file: Path, name: str) -> None:
        folders = [file.parent, *sorted(entry for entry in file.parent.iterdir() if entry.is_dir())]
        roots = [folder for folder in folders if os.path.isdir(folder / name)]  # noqa: PTH112 - False if unreadable
        if len(roots) != 1:
            found = " and ".join(map(str, roots)) + " each hold" if roots else f"Nothing beside {file} holds"
            raise InputError(f'{found} a folder "{name}". Put {file.name} into the folder of people that it is for.')
        self.root = roots[0]
        self.people: dict[str, dict[str, Path]] = {}

    def find(self, name: str, number: int) -> Path:
        folder, stem = self.root / name, f"{name}_{number:04d}"
        if name not in self.people:
            self.people[name] = {path.stem: path for path in find_pictures(folder)} if folder.is_dir() else {}
        return self.people[name].get(stem, folder / f"{stem}.jpg")

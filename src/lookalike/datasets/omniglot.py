"""Omniglot (Lake, Salakhutdinov, Tenenbaum 2015): its two halves, its minimal splits and its one-shot runs."""

import contextlib
import logging
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.datasets.labelled import LabelledPicture, read_labelled
from lookalike.errors import InputError

logger = logging.getLogger(__name__)

BACKGROUND, EVALUATION, RUNS = "images_background", "images_evaluation", "all_runs"
MINIMAL_SPLITS = {
    1: ("Balinese", "Early_Aramaic", "Greek", "Korean", "Latin"),
    2: ("Greek", "Japanese_(katakana)", "Latin", "Sanskrit", "Tagalog"),
}
MOST_UNPACKED_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Task:
    """`shots` examples of each class in turn; and queries, with the class of each."""

    examples: Sequence[Any]
    queries: Sequence[Any]
    answers: Sequence[int]
    shots: int = 1


@dataclass(frozen=True)
class Omniglot:
    background: list[LabelledPicture]
    evaluation: list[LabelledPicture]
    runs: list[Task]

    def minimal(self, split: int) -> list[LabelledPicture]:
        """The five background alphabets of minimal split 1 or 2."""
        return [picture for picture in self.background if picture.group in MINIMAL_SPLITS[split]]


@contextlib.contextmanager
def open_omniglot(root: Path) -> Iterator[Omniglot]:
    """Read a folder that holds the official zips, or the folders that they unpack to."""
    with contextlib.ExitStack() as stack:
        background, evaluation, runs = (
            stack.enter_context(unpacked(_find(root, *names))) for names in ([BACKGROUND], [EVALUATION], [RUNS, "runs"])
        )
        yield Omniglot(read_labelled(background), read_labelled(evaluation), read_runs(runs))


def without_test_parts(source: Path) -> Path:
    """Given the whole of Omniglot, its background half: training on the rest would spoil every figure."""
    with contextlib.suppress(InputError):
        source = _find(source, BACKGROUND)
        logger.info("Using only %s, which is Omniglot's training half.", source)
    return source


@contextlib.contextmanager
def unpacked(source: Path) -> Iterator[Path]:
    """A zip's content in a temporary folder, without the folder that wraps it; any other path as it is."""
    if source.suffix.lower() != ".zip" or not source.is_file():
        yield source
        return
    with tempfile.TemporaryDirectory() as temporary:
        extract(source, Path(temporary))
        yield unwrapped(Path(temporary))


def extract(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            if sum(member.file_size for member in opened.infolist()) > MOST_UNPACKED_BYTES:
                raise InputError(f"{archive} unpacks to more than 4 GB. Unpack it yourself, and give the folder.")
            opened.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError) as error:
        raise InputError(f"{archive} cannot be unpacked ({error}). Download or copy it again.") from error


def unwrapped(folder: Path) -> Path:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def read_runs(folder: Path) -> list[Task]:
    """The official runs. Each line of a run's class_labels.txt pairs a query with its example."""
    runs = []
    for answers in sorted(folder.glob("run*/class_labels.txt")):
        pairs = [line.split() for line in answers.read_text(encoding="utf-8").splitlines() if line.strip()]
        if not pairs or any(len(pair) != 2 for pair in pairs):
            raise InputError(f"{answers} must hold two paths a line. Download the runs again.")
        queries, examples = ([folder / path for path in side] for side in zip(*pairs, strict=True))
        runs.append(Task(examples, queries, range(len(pairs))))
    if not runs:
        raise InputError(f"{folder} holds no run01/class_labels.txt. Get the runs with: lookalike download omniglot")
    return runs


def seeded_runs(pictures: Sequence[LabelledPicture], count: int, *, ways: int = 20, seed: int = 0) -> list[Task]:
    """More runs like the official ones: one alphabet, the examples by one drawer and the queries by another."""
    alphabets: dict[str | None, dict[str, dict[str, Path]]] = {}
    for picture in pictures:
        drawer = picture.path.stem.rpartition("_")[2]
        alphabets.setdefault(picture.group, {}).setdefault(picture.label, {})[drawer] = picture.path
    usable = [list(characters.values()) for characters in alphabets.values() if len(characters) >= ways]
    if not usable:
        raise InputError(f"No alphabet has {ways} characters. Is this Omniglot?")
    random, runs = np.random.default_rng(seed), []
    for number in range(count):
        alphabet = usable[number % len(usable)]
        characters = [alphabet[index] for index in random.choice(len(alphabet), ways, replace=False)]
        drawers = sorted(set.intersection(*map(set, characters)))
        examples, queries = ([each[drawer] for each in characters] for drawer in random.choice(drawers, 2, False))
        runs.append(Task(examples, queries, range(ways)))
    return runs


def _find(root: Path, *names: str) -> Path:
    for candidate in (root / f"{name}{suffix}" for name in names for suffix in ("", ".zip")):
        if candidate.exists():
            return candidate
    raise InputError(f"{root} holds no {names[0]} folder or zip. Get it with: lookalike download omniglot")

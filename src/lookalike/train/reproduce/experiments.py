"""Each experiment: who takes part, what they are asked, and what was reported for them."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lookalike.core.sampling import grouped
from lookalike.datasets.labelled import LabelledPicture
from lookalike.datasets.mnist import read_mnist
from lookalike.datasets.omniglot import seeded_runs
from lookalike.datasets.paper import photographed
from lookalike.images import load_picture
from lookalike.train.reproduce.protocols import Accuracy, enrolment_tasks, random_tasks
from lookalike.train.reproduce.recipes import VARIANTS
from lookalike.train.reproduce.systems import System
from lookalike.train.reproduce.workspace import TASK_SEED, Workspace

Measures = Iterator[tuple[str, Accuracy]]
PHOTOGRAPHED_RUNS = 20


@dataclass(frozen=True)
class Experiment:
    title: str
    measure: Callable[[Workspace, System], Measures]
    reported: dict[str, tuple[float, ...]]
    """Each system's published figures in percent, in the order of the measures."""


def _official(workspace: Workspace, system: System) -> Measures:
    yield "400 official trials", system.recognition(workspace.omniglot.runs)


def _within_alphabet(workspace: Workspace, system: System) -> Measures:
    yield from _official(workspace, system)
    yield "5,000 seeded trials", system.recognition(workspace.seeded)


def _photographed(workspace: Workspace, system: System) -> Measures:
    scans, seeds = workspace.seeded[:PHOTOGRAPHED_RUNS], itertools.count()
    yield "Scans", system.recognition(scans)
    photos = [
        replace(task, queries=[photographed(load_picture(q), next(seeds)) for q in task.queries]) for task in scans
    ]
    yield "Photographed queries", system.recognition(photos)


def _across_alphabets(workspace: Workspace, system: System) -> Measures:
    classes = _by_label(workspace.omniglot.evaluation)
    for shots in (1, 5):
        for ways in (5, 20):
            tasks = random_tasks(classes, 5000 // ways, ways=ways, shots=shots, seed=TASK_SEED)
            yield f"{ways}-way {shots}-shot", system.recognition(tasks)


def _verification(workspace: Workspace, system: System) -> Measures:
    held_out = [each for each in workspace.omniglot.background if each.group in system.notes["held_out_groups"]]
    for_threshold = seeded_runs(held_out, 200, ways=10, seed=TASK_SEED)
    yield "10,000 pairs", system.verification(workspace.seeded, for_threshold)


def _mnist(workspace: Workspace, system: System) -> Measures:
    digits, labels = read_mnist(workspace.data / "mnist")
    classes = [list(digits[labels == digit]) for digit in range(10)]
    yield "10-way 1-shot", system.recognition(random_tasks(classes, 400, ways=10, shots=1, seed=TASK_SEED))


def _grocery(workspace: Workspace, system: System) -> Measures:
    examples, queries = (
        _by_label(photo for photo in workspace.grocery.test if photo.path.parent.parent.name == part)
        for part in ("train", "test")
    )
    for shots in (1, 3):
        tasks = enrolment_tasks(examples, queries, 20, shots=shots, seed=TASK_SEED)
        yield f"{len(examples)}-way {shots}-shot", system.recognition(tasks)


def _by_label(pictures: Iterable[LabelledPicture]) -> list[list[Path]]:
    classes = grouped((picture.label, picture.path) for picture in pictures)
    return [classes[label] for label in sorted(classes)]


_WITHIN = "Omniglot, 20-way one-shot within an alphabet"
_OTHERS = ("prototypical", "contrastive", "triplet", "matching", "relation")

EXPERIMENTS = {
    "within-alphabet": Experiment(
        _WITHIN,
        _within_alphabet,
        {"built-in": (98.5,), "siamese": (92.0,), "siamese-koch": (92.0,), **dict.fromkeys(_OTHERS, ())},
    ),
    "published": Experiment(
        f"The papers' own recipes, and ours. {_WITHIN}",
        _official,
        {"koch-published": (92.0,), "conv4-published": (), "siamese": (), "matching-published": (), "matching": ()},
    ),
    "baselines": Experiment(_WITHIN, _within_alphabet, {"pixels": (21.7,), "hausdorff": (61.2,)}),
    "minimal": Experiment(_WITHIN, _within_alphabet, {"minimal-1": (95.8,), "minimal-2": (95.8,)}),
    "across-alphabets": Experiment(
        "Omniglot, classes from any of the evaluation alphabets",
        _across_alphabets,
        {
            "matching-published": (98.1, 93.8),
            "matching": (98.1, 93.8),
            "prototypical": (98.8, 96.0),
            "relation": (99.6, 97.6),
        },
    ),
    "verification": Experiment(
        "Omniglot, same or different within an evaluation alphabet", _verification, {"built-in": (), "siamese": (93.4,)}
    ),
    "mnist": Experiment(
        "MNIST, with no training on digits", _mnist, {"built-in": (), "siamese": (70.3,), "pixels": (26.5,)}
    ),
    "paper": Experiment(f"{_WITHIN}, on simulated photos of paper", _photographed, {"built-in": (), "built-in-2": ()}),
    "comparisons": Experiment(f"{_WITHIN}, one change at a time", _within_alphabet, dict.fromkeys(VARIANTS, ())),
    "grocery": Experiment(
        "Shop photos of products not trained on",
        _grocery,
        dict.fromkeys(("default", "dinov2-small", "grocery-untrained", "grocery"), ()),
    ),
    "handwriting": Experiment(
        f"The built-in model trained afresh. {_WITHIN}", _within_alphabet, {"handwriting": (98.5,)}
    ),
}

"""Each experiment: who takes part, what they are asked, and what was reported for them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lookalike.datasets.labelled import LabelledPicture
from lookalike.datasets.mnist import read_mnist
from lookalike.datasets.omniglot import seeded_runs
from lookalike.train.reproduce.bench import TASK_SEED, Bench, Entrant
from lookalike.train.reproduce.protocols import Accuracy, as_tasks, enrolment_tasks, random_tasks

Measures = Iterator[tuple[str, Accuracy]]


@dataclass(frozen=True)
class Experiment:
    title: str
    measure: Callable[[Bench, Entrant], Measures]
    reported: dict[str, tuple[float | None, ...]]
    """Each entrant's published figures in percent, in the order of the measures."""


def _within_alphabet(bench: Bench, entrant: Entrant) -> Measures:
    yield "400 official trials", entrant.examiner.recognition(bench.official)
    yield "5,000 seeded trials", entrant.examiner.recognition(bench.seeded)


def _across_alphabets(bench: Bench, entrant: Entrant) -> Measures:
    classes = _by_label(bench.omniglot.evaluation)
    for shots in (1, 5):
        for ways in (5, 20):
            tasks = random_tasks(classes, 5000 // ways, ways=ways, shots=shots, seed=TASK_SEED)
            yield f"{ways}-way {shots}-shot", entrant.examiner.recognition(tasks)


def _verification(bench: Bench, entrant: Entrant) -> Measures:
    held_out = [picture for picture in bench.omniglot.background if picture.group in entrant.notes["held_out_groups"]]
    for_threshold = as_tasks(seeded_runs(held_out, 200, ways=10, seed=TASK_SEED))
    yield "10,000 pairs", entrant.examiner.verification(bench.seeded, for_threshold)


def _mnist(bench: Bench, entrant: Entrant) -> Measures:
    digits, labels = read_mnist(bench.data / "mnist")
    classes = [list(digits[labels == digit]) for digit in range(10)]
    yield "10-way 1-shot", entrant.examiner.recognition(random_tasks(classes, 400, ways=10, shots=1, seed=TASK_SEED))


def _grocery(bench: Bench, entrant: Entrant) -> Measures:
    examples, queries = (
        _by_label(photo for photo in bench.grocery.test if photo.path.parent.parent.name == part)
        for part in ("train", "test")
    )
    for shots in (1, 3):
        tasks = enrolment_tasks(examples, queries, 20, shots=shots, seed=TASK_SEED)
        yield f"{len(examples)}-way {shots}-shot", entrant.examiner.recognition(tasks)


def _by_label(pictures: Iterable[LabelledPicture]) -> list[list[Path]]:
    classes: dict[str, list[Path]] = {}
    for picture in pictures:
        classes.setdefault(picture.label, []).append(picture.path)
    return [classes[label] for label in sorted(classes)]


_WITHIN = "Omniglot, 20-way one-shot within an alphabet"
_OTHERS = ("prototypical", "contrastive", "triplet", "matching", "relation")
_VARIANTS = ("base", "l2-distance", "contrastive-loss", "triplet-loss", "unshared", "no-augmentation", "sgd", "muon")

EXPERIMENTS = {
    "within-alphabet": Experiment(
        _WITHIN,
        _within_alphabet,
        {"built-in": (98.5,), "siamese": (92.0,), "siamese-koch": (92.0,), **dict.fromkeys(_OTHERS, ())},
    ),
    "baselines": Experiment(_WITHIN, _within_alphabet, {"pixels": (21.7,), "hausdorff": (61.2,)}),
    "minimal": Experiment(_WITHIN, _within_alphabet, {"minimal-1": (95.8,), "minimal-2": (95.8,)}),
    "across-alphabets": Experiment(
        "Omniglot, classes from any of the evaluation alphabets",
        _across_alphabets,
        {"matching": (98.1, 93.8), "prototypical": (98.8, 96.0), "relation": (99.6, 97.6)},
    ),
    "verification": Experiment(
        "Omniglot, same or different within an evaluation alphabet", _verification, {"built-in": (), "siamese": (93.4,)}
    ),
    "mnist": Experiment(
        "MNIST, with no training on digits", _mnist, {"built-in": (), "siamese": (70.3,), "pixels": (26.5,)}
    ),
    "comparisons": Experiment(f"{_WITHIN}, one change at a time", _within_alphabet, dict.fromkeys(_VARIANTS, ())),
    "grocery": Experiment(
        "Shop photos of products not trained on", _grocery, {"default": (), "grocery-untrained": (), "grocery": ()}
    ),
    "handwriting": Experiment(
        f"The built-in model trained afresh. {_WITHIN}", _within_alphabet, {"handwriting": (98.5,)}
    ),
}

"""Cut examples from some annotated photos, and search the others."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from lookalike.core.progress import Progress, tracked
from lookalike.core.text import counted
from lookalike.datasets.records import AnnotatedPhoto
from lookalike.errors import InputError, PictureError
from lookalike.evaluation.scenes.records import FindingEvaluation, FindingResult, Score
from lookalike.evaluation.scenes.report import write_report
from lookalike.evaluation.scenes.scoring import Matches, match, scores
from lookalike.finding import DEFAULT_MIN_CONFIDENCE
from lookalike.gallery import Gallery
from lookalike.images import Region
from lookalike.models import Model

_LOWEST_CONFIDENCE = 0.01  # average precision needs the unsure finds too
_CONFIDENCES = [percent / 100 for percent in range(5, 95, 5)]
_FEW_THINGS = 50


def evaluate_finding(
    photos: Sequence[AnnotatedPhoto],
    examples: Gallery | Sequence[AnnotatedPhoto] | None = None,
    *,
    shots: Sequence[int] = (1, 3),
    episodes: int = 2,
    max_pictures: int = 100,
    seed: int = 0,
    model: Model | None = None,
    report: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> FindingEvaluation:
    """Measure finding on annotated photos. No photo that an example comes from is searched.

    Args:
        photos: As `lookalike.datasets.annotations.read_annotations` gives them.
        examples: A gallery to measure as it is, or photos to cut examples from. By default, half of `photos`.
        shots: How many boxes of each label are cut. Each number gives a result.
        episodes: How many times they are chosen anew.
        max_pictures: The most photos to search.
        seed: Chooses the photos and the boxes.
        model: For the galleries that are made here.
        report: An HTML page to write, which shows the photos with the most mistakes.
        progress: Called with how many photos are done, and of how many.
    """
    if min(*shots, episodes, max_pictures) < 1 or seed < 0:
        raise InputError("Shots, episodes and the most pictures must be at least 1, and the seed at least 0.")
    rng = np.random.default_rng(seed)
    tested, galleries = _split(photos, examples, shots, episodes, max_pictures, model, rng)
    every = [gallery for group in galleries.values() for gallery in group]
    taught = set.intersection(*({*gallery.labels()} for gallery in every))

    def search(photo: AnnotatedPhoto) -> list[Matches] | PictureError:
        try:  # one gallery after another, so that they share the photo's boxes
            return [match(gallery.find(photo.path, min_confidence=_LOWEST_CONFIDENCE), photo) for gallery in every]
        except PictureError as error:
            return error

    searched, errors = [], []
    for outcome in tracked(every[0].model.map(search, tested), len(tested), progress):
        if isinstance(outcome, PictureError):
            errors.append(str(outcome))
        else:
            searched.append(outcome)
    shown = Counter(label for matches in searched for label, _ in matches[0].true)
    if not (things := {label: shown[label] for label in sorted(taught) if shown[label]}):
        raise InputError(
            errors[0] if errors else "No label has both an example and a box in the searched photos. Check their names."
        )
    by_gallery = zip(*searched, strict=True)
    results = tuple(_result(count, [next(by_gallery) for _ in own], list(things)) for count, own in galleries.items())
    verdict, notes = _verdict(results[0], len(searched)), _notes(results[0], shown, things)
    evaluation = FindingEvaluation(len(searched), things, results, verdict, notes, tuple(errors))
    if report:
        write_report(report, evaluation, [matches[0] for matches in searched])
    return evaluation


def _split(
    photos: Sequence[AnnotatedPhoto],
    examples: Gallery | Sequence[AnnotatedPhoto] | None,
    shots: Sequence[int],
    episodes: int,
    max_pictures: int,
    model: Model | None,
    rng: np.random.Generator,
) -> tuple[list[AnnotatedPhoto], dict[int | None, list[Gallery]]]:
    """The photos to search, and the galleries for each number of shots."""
    shuffled = [photos[index] for index in rng.permutation(len(photos))]
    if examples is None:
        shuffled.sort(key=lambda photo: not photo.boxes)
        boxed = sum(bool(photo.boxes) for photo in photos)
        if boxed < 2:
            raise InputError("At least two photos need boxes: one to cut examples from, and one to search.")
        examples = shuffled[: max((boxed + 1) // 2, boxed - max_pictures)]
    galleries: dict[int | None, list[Gallery]]
    if isinstance(examples, Gallery):
        galleries, sources = {None: [examples]}, [one.path for one in examples.examples() if one.path]
    else:
        model, sources = model or Model.load(), [str(photo.path) for photo in examples]
        galleries = {count: [_gallery(examples, count, model, rng) for _ in range(episodes)] for count in shots}
    used = set(map(os.path.realpath, sources))
    if not (free := [photo for photo in shuffled if os.path.realpath(photo.path) not in used]):
        raise InputError("Examples come from every one of these photos. Annotate others to search.")
    return [free[index] for index in sorted(rng.permutation(len(free))[:max_pictures])], galleries


def _gallery(photos: Sequence[AnnotatedPhoto], shots: int, model: Model, rng: np.random.Generator) -> Gallery:
    """A label's boxes come from different photos, as far as there are enough. Difficult ones come last."""
    ranked = defaultdict(list)
    for photo in (photos[index] for index in rng.permutation(len(photos))):
        taken = Counter[str]()
        for label, box in (photo.boxes[index] for index in rng.permutation(len(photo.boxes))):
            ranked[label].append((((label, box) in photo.difficult, taken[label]), Region(photo.path, box)))
            taken[label] += 1
    chosen = [(label, r) for label, own in ranked.items() for _, r in sorted(own, key=lambda pair: pair[0])[:shots]]
    gallery = Gallery(model=model)
    gallery.add_labelled(sorted(chosen, key=lambda pair: str(pair[1].image)))
    return gallery


def _result(shots: int | None, episodes: Sequence[Sequence[Matches]], labels: Sequence[str]) -> FindingResult:
    default, *others = np.mean([scores(one, labels, [DEFAULT_MIN_CONFIDENCE, *_CONFIDENCES]) for one in episodes], 0)
    by_label = {label: Score(*row) for label, row in zip(labels, default.round(4).tolist(), strict=True)}
    f1, best = max((Score(*table.mean(0)).f1, least) for table, least in zip(others, _CONFIDENCES, strict=True))
    return FindingResult(shots, Score(*default.mean(0).round(4).tolist()), by_label, best, round(float(f1), 4))


def _verdict(result: FindingResult, photos: int) -> str:
    examples = "With these examples" if result.shots is None else f"From {counted(result.shots, 'example')} a label"
    return (
        f"{examples}, it finds {result.mean.recall:.0%} of the things in {counted(photos, 'photo')}, and "
        f"{result.mean.precision:.0%} of its boxes are right, as means over the labels."
    )


def _notes(result: FindingResult, shown: Counter[str], things: dict[str, int]) -> tuple[str, ...]:
    notes = []
    if result.best_f1 > result.mean.f1 + 0.02:
        notes.append(
            f"--min-confidence {result.best_min_confidence:g} would raise F1 on these photos "
            f"from {result.mean.f1:.0%} to {result.best_f1:.0%}."
        )
    if untaught := sorted(shown.keys() - things.keys()):
        notes.append(f'Not scored, for want of an example: {counted(len(untaught), "label")}, such as "{untaught[0]}".')
    if sum(things.values()) < _FEW_THINGS:
        notes.append(f"These figures rest on only {counted(sum(things.values()), 'thing')}, so they are rough.")
    return tuple(notes)

"""`evaluate`: check the arguments, and choose the job that suits the data."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from lookalike.core.calibration import DEFAULT_RATE, check_rate
from lookalike.core.progress import Progress
from lookalike.datasets.forgeries import as_writers
from lookalike.datasets.given import LabelledPictures
from lookalike.datasets.pairs import is_pair_list, read_pairs
from lookalike.errors import InputError
from lookalike.evaluation.episodes import Grouping, Shots
from lookalike.evaluation.recognition.grouping import GroupRule, Source
from lookalike.evaluation.recognition.run import HEADS, OWN_HEAD, evaluate_recognition
from lookalike.evaluation.records import Evaluation
from lookalike.evaluation.request import Request, check_count
from lookalike.evaluation.verification.run import evaluate_pairs, evaluate_writers
from lookalike.models import Model
from lookalike.reports import check_writable

ModelChoice: TypeAlias = Model | str | os.PathLike[str]

MAX_PICTURES = 20_000
_RANGES = {"ways": (2,), "episodes": (2, 20_000), "group_folder": (1,), "max_pictures": (4,)}


def evaluate(
    data: LabelledPictures,
    *,
    queries: LabelledPictures | None = None,
    model: ModelChoice | Sequence[ModelChoice] | None = None,
    head: str | Sequence[str] | None = None,
    ways: int | None = None,
    shots: Shots | Sequence[Shots] | None = None,
    episodes: int | None = None,
    groups: Grouping | None = None,
    group_pattern: str | None = None,
    group_folder: int | None = None,
    false_accept_rate: float | Sequence[float] | None = None,
    seed: int = 0,
    max_pictures: int | None = None,
    report: str | os.PathLike[str] | None = None,
    skip_errors: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """Measure recognition on a labelled folder or CSV list. `results[0]` is the first model's, on the first task.

    Each episode enrols some pictures as examples, and asks about others. On a list of pairs, and on folders of
    `WRITER/genuine/` and `WRITER/forged/`, it measures verification instead, and fills `verifications`.

    Args:
        data: A folder, a CSV list, `(label, path)` pairs, or a dictionary of labels and their paths.
        queries: The same, to ask about in place of the rest of `data`.
        model: One model or several; by default the default model.
        head: One or several of "own", "adaptive", "cosine", "euclidean" and "nearest".
        ways: Labels an episode; by default all.
        shots: Examples a label, or "all". One value or several.
        episodes: How many; by default by the task's size.
        groups: Keep episodes "within" a group, or a group's pictures "apart" from the other side.
        group_pattern: A regular expression that finds the group in a file's name.
        group_folder: Which level of folders names the group; 1 is the top.
        false_accept_rate: The rate that thresholds are set for. Verification reports true accepts at each of several.
        seed: Chooses the episodes.
        max_pictures: A larger set is sampled.
        report: An HTML page to write.
        skip_errors: Leave unreadable pictures out, and name them in `errors`, where they would raise `PictureError`.
        progress: Called with the pictures done and their total.
    """
    counts, heads = _several(shots), _several(head) or [OWN_HEAD]
    for count in counts:
        check_count("shots", 1 if count == "all" else count, 1)
    for name, value in zip(_RANGES, (ways, episodes, group_folder, max_pictures), strict=True):
        if value is not None:
            check_count(name, value, *_RANGES[name])
    check_count("seed", seed, 0)
    if unknown := [name for name in heads if name not in (OWN_HEAD, *HEADS)]:
        raise InputError(f'There is no head "{unknown[0]}". Choose from: {", ".join([OWN_HEAD, *HEADS])}.')
    rates = [check_rate(rate) for rate in _several(false_accept_rate)] or [DEFAULT_RATE]
    rule = GroupRule(groups, group_pattern, group_folder)
    if report is not None:
        check_writable(report)
    models = [each if isinstance(each, Model) else Model.load(each) for each in _several(model) or [None]]
    counts = [count if count == "all" else int(count) for count in counts]
    request = Request(
        models, counts, episodes, rates, seed, max_pictures or MAX_PICTURES, report, skip_errors, progress
    )

    for_recognition = {"queries": queries, "head": head, "ways": ways, "groups": None if rule == GroupRule() else rule}
    if isinstance(data, str | os.PathLike) and is_pair_list(data):
        unused = for_recognition | {"shots": shots, "episodes": episodes, "max-pictures": max_pictures}
        if given := [name for name, value in unused.items() if value is not None]:
            raise InputError(f"{data} lists pairs, which are measured as they are. Leave out --{given[0]}.")
        return evaluate_pairs(request, read_pairs(data, answered=True), Path(data))
    source = Source.read(data)
    is_plain = all(value is None for value in for_recognition.values()) and "all" not in counts
    if is_plain and (writers := as_writers(source.pictures)):
        return evaluate_writers(request, writers, source.path)
    return evaluate_recognition(request, source, None if queries is None else Source.read(queries), rule, heads, ways)


def _several(value: Any) -> list[Any]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return list(dict.fromkeys(value)) if is_many else [] if value is None else [value]

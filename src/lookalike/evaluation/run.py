"""`evaluate`: check the arguments, draw the episodes, embed, measure, and report."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

from lookalike.collection.enrolment import Progress
from lookalike.core.calibration import DEFAULT_RATE, check_rate
from lookalike.datasets.forgeries import as_writers
from lookalike.datasets.given import File, LabelledFiles
from lookalike.datasets.pairs import is_pair_list, read_pairs
from lookalike.errors import InputError, PictureError
from lookalike.evaluation import wording
from lookalike.evaluation.dataset import Dataset
from lookalike.evaluation.episodes import Grouping, Shots
from lookalike.evaluation.figures import Evaluation
from lookalike.evaluation.grouping import GroupRule, Source
from lookalike.evaluation.systems import HEADS, OWN_HEAD, build_systems
from lookalike.evaluation.tasks import Protocol
from lookalike.evaluation.verification.run import VerificationRun
from lookalike.models import Model
from lookalike.reports import check_writable

ModelChoice: TypeAlias = Model | str | os.PathLike[str]

MAX_PICTURES = 20_000
MAX_EPISODES = 20_000
_MORE_SHOTS = 5


def evaluate(
    data: File | LabelledFiles,
    *,
    queries: File | LabelledFiles | None = None,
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
    asked, heads = _several(shots), _several(head) or [OWN_HEAD]
    for count in asked:
        _check_count("shots", None if count == "all" else count, 1)
    _check_count("ways", ways, 2)
    _check_count("episodes", episodes, 2, MAX_EPISODES)
    _check_count("group_folder", group_folder, 1)
    _check_count("max_pictures", max_pictures, 4)
    _check_count("seed", seed, 0)
    if unknown := [name for name in heads if name not in (OWN_HEAD, *HEADS)]:
        raise InputError(f'There is no head "{unknown[0]}". Choose from: {", ".join([OWN_HEAD, *HEADS])}.')
    rates = [check_rate(rate) for rate in _several(false_accept_rate)] or [DEFAULT_RATE]
    rule = GroupRule(groups, group_pattern, group_folder)
    if report is not None:
        check_writable(report)
    models = [each if isinstance(each, Model) else Model.load(each) for each in _several(model) or [None]]
    progress = progress or (lambda done, total: None)

    for_recognition = {"queries": queries, "head": head, "ways": ways, "groups": None if rule == GroupRule() else rule}
    verification = VerificationRun(models, rates, seed, Path(report) if report else None, skip_errors, progress)
    if isinstance(data, str | os.PathLike) and is_pair_list(data):
        unused = for_recognition | {"shots": shots, "episodes": episodes, "max-pictures": max_pictures}
        _refuse(unused, f"{data} lists pairs, which are measured as they are")
        return verification.on_pairs(read_pairs(data, answered=True), Path(data))
    source = Source.read(data)
    is_plain = all(value is None for value in for_recognition.values()) and "all" not in asked
    if is_plain and (writers := as_writers(source.pictures)):
        return verification.on_writers(writers, source.path, asked, episodes, max_pictures or MAX_PICTURES)
    if len(rates) > 1:
        raise InputError("Recognition is measured at one --false-accept-rate. Give it once.")

    dataset = Dataset.read(
        source,
        None if queries is None else Source.read(queries),
        rule,
        most=max_pictures or MAX_PICTURES,
        fewest_per_label=1 + max([count for count in asked if count != "all"], default=_MORE_SHOTS),
        seed=seed,
        progress=progress,
    )
    if dataset.errors and not skip_errors:
        raise PictureError("\n".join(dataset.errors))
    protocol = Protocol(dataset.pool, ways, episodes, rates[0], seed)
    if not asked:
        asked = ["all"] if queries is not None else [1, _MORE_SHOTS] if protocol.allows(_MORE_SHOTS) else [1]
    tasks = [protocol.task(count if count == "all" else int(count)) for count in asked]  # fails before the long part
    systems = build_systems(dataset, models, heads, progress)
    measured = [protocol.measure(task, systems) for task in tasks]
    results = [[each.result for each in task] for task in measured]
    evaluation = Evaluation(
        verdict=wording.verdict(results),
        results=tuple(result for task in results for result in task),
        labels=len(dataset.names),
        pictures=len(dataset.pictures),
        notes=tuple(wording.notes(dataset, protocol, tasks, results[0][0])),
        errors=tuple(dataset.errors),
    )
    if report is not None:
        from lookalike.evaluation.report import Report

        Report(evaluation, dataset, protocol, systems, tasks, measured).write(Path(report), source.path)
    return evaluation


def _several(value: Any) -> list[Any]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return list(dict.fromkeys(value)) if is_many else [] if value is None else [value]


def _refuse(options: dict[str, Any], reason: str) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{reason}. Leave out --{given[0]}.")


def _check_count(name: str, value: Any, least: int, most: int | None = None) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= (most or int(value))):
        bounds = f"from {least} to {most:,}" if most else f"at least {least}"
        raise InputError(f"{name} is {value!r}; it must be a whole number, {bounds}.")

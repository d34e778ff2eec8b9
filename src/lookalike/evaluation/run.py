"""`evaluate`: check the arguments, draw the episodes, embed, measure, and report."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

from lookalike.errors import InputError, PictureError
from lookalike.evaluation import wording
from lookalike.evaluation.dataset import Dataset
from lookalike.evaluation.episodes import Grouping, Shots
from lookalike.evaluation.figures import Evaluation
from lookalike.evaluation.grouping import GroupRule
from lookalike.evaluation.systems import HEADS, OWN_HEAD, build_systems
from lookalike.evaluation.tasks import Protocol
from lookalike.gallery.enrolment import Progress
from lookalike.models import Model
from lookalike.recognition.calibration import DEFAULT_FALSE_ACCEPT_RATE, check_rate
from lookalike.reports import check_writable

ModelChoice: TypeAlias = Model | str | os.PathLike[str]

MAX_PICTURES = 20_000
MAX_EPISODES = 20_000
_MORE_SHOTS = 5


def evaluate(
    data: str | os.PathLike[str],
    *,
    queries: str | os.PathLike[str] | None = None,
    model: ModelChoice | Sequence[ModelChoice] | None = None,
    head: str | Sequence[str] | None = None,
    ways: int | None = None,
    shots: Shots | Sequence[Shots] | None = None,
    episodes: int | None = None,
    groups: Grouping | None = None,
    group_pattern: str | None = None,
    group_folder: int | None = None,
    false_accept_rate: float | None = None,
    seed: int = 0,
    max_pictures: int | None = None,
    report: str | os.PathLike[str] | None = None,
    skip_errors: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """Measure recognition on a labelled folder or CSV list. `results[0]` is the first model's, on the first task.

    Each episode enrols `shots` examples of `ways` labels (by default all), and asks about other pictures: from
    `queries`, if that is given. `model`, `head` and `shots` each take one value or several. `groups` keeps episodes
    "within" a group, or a group's pictures "apart" from the other side. `report` names an HTML page to write.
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
    rate = DEFAULT_FALSE_ACCEPT_RATE if false_accept_rate is None else check_rate(false_accept_rate)
    rule = GroupRule(groups, group_pattern, group_folder)
    if report is not None:
        check_writable(report)
    models = [each if isinstance(each, Model) else Model.load(each) for each in _several(model) or [None]]
    progress = progress or (lambda done, total: None)

    dataset = Dataset.read(
        Path(data),
        None if queries is None else Path(queries),
        rule,
        most=max_pictures or MAX_PICTURES,
        fewest_per_label=1 + max([count for count in asked if count != "all"], default=_MORE_SHOTS),
        seed=seed,
        progress=progress,
    )
    if dataset.errors and not skip_errors:
        raise PictureError("\n".join(dataset.errors))
    protocol = Protocol(dataset.pool, ways, episodes, rate, seed)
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
        pictures=len(dataset.paths),
        notes=tuple(wording.notes(dataset, protocol, tasks, results[0][0])),
        errors=tuple(dataset.errors),
    )
    if report is not None:
        from lookalike.evaluation.report import Report

        Report(evaluation, dataset, protocol, systems, tasks, measured).write(Path(report), Path(data))
    return evaluation


def _several(value: Any) -> list[Any]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return list(dict.fromkeys(value)) if is_many else [] if value is None else [value]


def _check_count(name: str, value: Any, least: int, most: int | None = None) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= (most or int(value))):
        bounds = f"from {least} to {most:,}" if most else f"at least {least}"
        raise InputError(f"{name} is {value!r}; it must be a whole number, {bounds}.")

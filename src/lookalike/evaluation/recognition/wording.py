"""The verdict and the notes."""

from collections.abc import Sequence

import numpy as np

from lookalike.core.text import counted
from lookalike.evaluation.episodes import Shots
from lookalike.evaluation.recognition.dataset import Dataset
from lookalike.evaluation.recognition.tasks import Task
from lookalike.evaluation.records import Result
from lookalike.evaluation.wording import likely_range, share

_LABELS_NAMED = 5
_WIDE_INTERVAL = 0.1
_LOPSIDED = 0.05
_GROUPINGS = {"apart": "No query shares a group with an example", "within": "Each episode stays in a group"}


def examples_given(shots: Shots) -> str:
    return "all the examples" if shots == "all" else f"{counted(shots, 'example')} a label"


def verdict(tasks: Sequence[Sequence[Result]]) -> str:
    """Take each task's results, from the chosen model to the floor."""
    chosen, floor = tasks[0][0], tasks[0][-1]
    sentence = (
        f"With {examples_given(chosen.shots)}, {chosen.model} picks the right one of {chosen.ways:,} labels "
        f"{share(chosen.accuracy)} of the time ({likely_range(chosen.accuracy, chosen.ci95)}), "
    )
    if chosen.accuracy - chosen.ci95 <= chosen.chance:
        sentence += f"which is not clearly better than guessing ({share(chosen.chance)})"
    elif (floor.difference or 0) + (floor.difference_ci95 or 0) >= 0:
        sentence += f"which is not clearly better than comparing raw pixels ({share(floor.accuracy)})"
    else:
        sentence += f"where guessing gets {share(chosen.chance)} and raw pixels {share(floor.accuracy)}"
    if len(tasks) > 1:
        sentence += f"; with {examples_given(tasks[-1][0].shots)} it gets {share(tasks[-1][0].accuracy)}"
    return sentence + "."


def notes(dataset: Dataset, ways: int | None, tasks: Sequence[Task], first: Result) -> list[str]:
    """What the figures leave out, and what would make them surer."""
    pool, said = dataset.pool, list(dataset.notes)
    strangers = np.unique(pool.labels[pool.strangers])
    if len(strangers):
        said.append(f"The queries of {_named(dataset, strangers)} have no examples, so accuracy leaves them out.")
    before = np.empty(0)
    for task in tasks:
        short = np.setdiff1d(np.arange(len(dataset.names)), [*pool.askable(ways, task.shots), *strangers])
        if len(short) and not np.array_equal(short, before):
            lack = "too few pictures or groups" if pool.grouping else "too few pictures"
            said.append(f"With {examples_given(task.shots)}, nothing is asked about {_named(dataset, short)}: {lack}.")
        before = short
    if pool.grouping:
        said.append(f"{_GROUPINGS[pool.grouping]} (there are {pool.groups.max() + 1:,}).")
    if abs(first.accuracy - first.balanced_accuracy) > _LOPSIDED:
        said.append(f"Labels differ in size. With each counted equally, accuracy is {share(first.balanced_accuracy)}.")
    if first.ci95 > _WIDE_INTERVAL:
        said.append(
            f"The interval is wide. More {'groups' if pool.grouping == 'apart' else 'pictures'} would narrow it."
        )
    if (open_set := first.open_set) and open_set.false_accepts > 2 * open_set.false_accept_rate:
        said.append(
            f"{share(open_set.false_accepts)} of unknown pictures were given a label, with "
            f"{share(open_set.false_accept_rate)} asked for. Give `lookalike calibrate` real unknown pictures."
        )
    return said


def _named(dataset: Dataset, labels: np.ndarray) -> str:
    names = ", ".join(f'"{dataset.names[label]}"' for label in labels[:_LABELS_NAMED])
    return f"{counted(len(labels), 'label')} ({names}{', ...' if len(labels) > _LABELS_NAMED else ''})"

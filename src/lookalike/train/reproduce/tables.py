"""Running experiments, and their results as records and as Markdown."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lookalike.errors import InputError
from lookalike.train.reproduce.experiments import EXPERIMENTS
from lookalike.train.reproduce.workspace import Workspace


@dataclass(frozen=True)
class Figure:
    experiment: str
    model: str
    measure: str
    accuracy: float
    ci95: float
    trials: int
    reported: float | None
    trained_on: str
    classes: int | None
    seed: int | None
    seconds: float | None
    hardware: str | None
    steps: int | None


def check_names(experiments: Sequence[str], only: Sequence[str]) -> None:
    if unknown := [name for name in experiments if name not in EXPERIMENTS]:
        raise InputError(f"There is no experiment {unknown[0]!r}. Choose from: {', '.join(EXPERIMENTS)}.")
    models = dict.fromkeys(model for name in experiments for model in EXPERIMENTS[name].reported)
    if unknown := [name for name in only if name not in models]:
        raise InputError(f"No chosen experiment has a model {unknown[0]!r}. Choose from: {', '.join(models)}.")


def run_experiment(name: str, workspace: Workspace, only: Sequence[str] = ()) -> Iterator[Figure]:
    experiment = EXPERIMENTS[name]
    for model, published in experiment.reported.items():
        if only and model not in only:
            continue
        competitor = workspace.competitor(model)
        notes = competitor.notes
        for (measure, result), reported in zip(
            experiment.measure(workspace, competitor), itertools.chain(published, itertools.repeat(None)), strict=False
        ):
            yield Figure(
                name,
                model,
                measure,
                **vars(result),
                reported=reported and round(reported / 100, 3),
                trained_on=competitor.trained_on,
                classes=notes.get("classes", {}).get("training"),
                seed=notes.get("settings", {}).get("seed"),
                seconds=notes.get("seconds"),
                hardware=notes.get("hardware"),
                steps=notes.get("steps"),
            )


def markdown(figures: Sequence[Figure]) -> str:
    """A row a model and a column a measure: percent, the 95% interval, and the reported figure in brackets."""
    measures = list(dict.fromkeys(figure.measure for figure in figures))
    rows = [["Model", *measures, "Trained on", "Seed", "Budget"], ["---"] * (len(measures) + 4)]
    for model, grouped in itertools.groupby(figures, key=lambda figure: figure.model):
        cells = list(grouped)
        first = cells[0]
        data = first.trained_on + (f", {first.classes} classes" if first.classes else "")
        training = [str(first.seed), _budget(first)] if first.seconds else ["", ""]
        rows.append([f"`{model}`", *map(_cell, cells), data, *training])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _budget(figure: Figure) -> str:
    return f"{figure.steps:,} steps in {(figure.seconds or 0) / 60:.3g} min, {figure.hardware}"


def _cell(figure: Figure) -> str:
    reported = f" ({100 * figure.reported:.1f})" if figure.reported else ""
    return f"{100 * figure.accuracy:.1f} ± {100 * figure.ci95:.1f}{reported}"

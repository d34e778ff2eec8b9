"""Running experiments, and their results as JSON records and as Markdown."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from lookalike.errors import InputError
from lookalike.train.reproduce.experiments import EXPERIMENTS
from lookalike.train.reproduce.workspace import Workspace

Figure = dict[str, Any]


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
        system, reported = workspace.system(model), (round(percent / 100, 3) for percent in published)
        for measure, result in experiment.measure(workspace, system):
            yield {
                "experiment": name,
                "model": model,
                "measure": measure,
                **vars(result),
                "reported": next(reported, None),
                "trained_on": system.trained_on,
                "classes": system.notes.get("classes", {}).get("training"),
                "seed": system.notes.get("settings", {}).get("seed"),
                **{key: system.notes.get(key) for key in ("seconds", "hardware", "steps")},
            }


def markdown(figures: Sequence[Figure]) -> str:
    """A row a model and a column a measure: percent, the 95% interval, and the reported figure in brackets."""
    measures = list(dict.fromkeys(figure["measure"] for figure in figures))
    rows = [["Model", *measures, "Trained on", "Seed", "Budget"], ["---"] * (len(measures) + 4)]
    for model, (first, *others) in itertools.groupby(figures, key=lambda figure: figure["model"]):
        data = first["trained_on"] + (f", {first['classes']} classes" if first["classes"] else "")
        training = [str(first["seed"]), _budget(first)] if first["seconds"] else ["", ""]
        rows.append([f"`{model}`", *map(_cell, [first, *others]), data, *training])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _budget(figure: Figure) -> str:
    return f"{figure['steps']:,} steps in {figure['seconds'] / 60:.3g} min, {figure['hardware']}"


def _cell(figure: Figure) -> str:
    reported = f" ({100 * figure['reported']:.1f})" if figure["reported"] else ""
    return f"{100 * figure['accuracy']:.1f} ± {100 * figure['ci95']:.1f}{reported}"

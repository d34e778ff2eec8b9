"""What `lookalike evaluate` does with photos whose things are boxed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from lookalike.cli import options
from lookalike.cli.output import Rows, finish, progress_bar
from lookalike.datasets.annotations import read_annotations
from lookalike.datasets.records import AnnotatedPhoto
from lookalike.errors import InputError
from lookalike.evaluation.scenes import evaluate_finding
from lookalike.evaluation.scenes.records import Score
from lookalike.gallery import Gallery

_SETTINGS = ("shots", "episodes", "max_pictures")


def annotated_photos(data: str, task: Mapping[str, Any]) -> list[AnnotatedPhoto] | None:
    """The photos to search, unless there are no annotations, or an option asks how well their boxes are named."""
    if task.keys() - {"queries", *_SETTINGS}:
        return None
    return (
        read_annotations(task.get("queries", data)) if "queries" in task or options.is_labelled_source(data) else None
    )


def evaluate_scenes(
    photos: Sequence[AnnotatedPhoto],
    data: str,
    task: Mapping[str, Any],
    models: Sequence[str] | None,
    device: str,
    seed: int,
    report: Path | None,
    rows: Rows,
) -> None:
    rows.add_columns(["shots", "label", "things", *(field.name for field in fields(Score))])
    settings = {name: task[name] for name in _SETTINGS if name in task}
    if models and len(models) > 1:
        raise InputError("Finding is measured with one model at a time. Give --model once.")
    model, has_faults = options.load_model(models[0], device) if models else None, False
    examples: Gallery | list[AnnotatedPhoto] | None = None
    if "queries" in task and settings.get("shots", ["all"]) == ["all"]:
        examples, has_faults = options.open_examples(data, model, device)
        settings.pop("shots", None)
    elif not all(isinstance(count, int) for count in settings.get("shots", ())):
        raise InputError("Give --shots as whole numbers. To use all examples, name the photos to search: --queries.")
    elif "queries" in task and not (examples := read_annotations(data) if options.is_labelled_source(data) else None):
        raise InputError(f"--shots cuts examples from annotations, and {data} holds none. Leave it out.")
    with progress_bar("Finding") as progress:
        model = model or options.load_model(None, device)
        outcome = evaluate_finding(
            photos, examples, seed=seed, model=model, report=report, progress=progress, **settings
        )
    rows.introduce(outcome.verdict)
    with rows:
        for result in outcome.results:
            best = {"best_min_confidence": result.best_min_confidence, "best_f1": result.best_f1}
            records: list[dict[str, Any]] = [{"label": None, "things": sum(outcome.things.values()), **best}]
            records += [{"label": label, "things": outcome.things[label]} for label in result.by_label]
            for record, score in zip(records, [result.mean, *result.by_label.values()], strict=True):
                rows.add_shares(
                    {"shots": result.shots, **record, **asdict(score)}, {}, label=record["label"] or "(mean)"
                )
    finish(outcome.notes, outcome.errors, has_faults=has_faults)

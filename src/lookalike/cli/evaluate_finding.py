"""What `lookalike evaluate` does with photos whose things are boxed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import typer

from lookalike.cli import options
from lookalike.cli.output import PARTLY_DONE, Rows, progress_bar, say
from lookalike.core.text import printable
from lookalike.datasets.annotations import read_annotations
from lookalike.datasets.records import AnnotatedPhoto
from lookalike.errors import InputError
from lookalike.evaluation.scenes import evaluate_finding
from lookalike.evaluation.scenes.records import Score
from lookalike.gallery import Gallery

_SETTINGS = ("shots", "episodes", "max_pictures")


def annotated_photos(data: str, task: Mapping[str, Any]) -> list[AnnotatedPhoto] | None:
    """The photos to search, unless there are no annotations, or an option asks how well their boxes are named."""
    if any(value is not None for name, value in task.items() if name not in ("queries", *_SETTINGS)):
        return None
    return read_annotations(task["queries"] or data) if task["queries"] or options.is_labelled_source(data) else None


def evaluate_scenes(
    photos: Sequence[AnnotatedPhoto],
    data: str,
    task: Mapping[str, Any],
    models: Sequence[str] | None,
    device: str,
    seed: int,
    report: Path | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    rows = Rows(["shots", "label", "things", *(field.name for field in fields(Score))], as_json=as_json, as_csv=as_csv)
    settings = {name: task[name] for name in _SETTINGS if task[name] is not None}
    if models and len(models) > 1:
        raise InputError("Finding works alike with every model, so there is nothing to compare. Give --model once.")
    model, has_faults = options.load_model(models[0], device) if models else None, False
    examples: Gallery | list[AnnotatedPhoto] | None = None
    if task["queries"] and settings.get("shots", ["all"]) == ["all"]:
        examples, has_faults = options.open_examples(data, model, device)
        settings.pop("shots", None)
    elif not all(isinstance(count, int) for count in settings.get("shots", ())):
        raise InputError("Give --shots as whole numbers. To use all examples, name the photos to search: --queries.")
    elif task["queries"] and not (examples := read_annotations(data) if options.is_labelled_source(data) else None):
        raise InputError(f"--shots cuts examples from annotations, and {data} holds none. Leave it out.")
    with progress_bar("Finding") as progress:
        model = model or options.load_model(None, device)
        outcome = evaluate_finding(
            photos, examples, seed=seed, model=model, report=report, progress=progress, **settings
        )
    for error in outcome.errors:
        say(error, kind="error")
    if as_json or as_csv:
        say(outcome.verdict)
    else:
        print(printable(outcome.verdict), end="\n\n")
    with rows:
        for result in outcome.results:
            best = {"best_min_confidence": result.best_min_confidence, "best_f1": result.best_f1}
            records: list[dict[str, Any]] = [{"label": None, "things": sum(outcome.things.values()), **best}]
            records += [{"label": label, "things": outcome.things[label]} for label in result.by_label]
            for record, score in zip(records, [result.mean, *result.by_label.values()], strict=True):
                shown = {name: f"{share:.1%}" for name, share in asdict(score).items()}
                shown["label"] = record["label"] or "(mean)"
                rows.add({"shots": result.shots, **record, **asdict(score)}, shown=shown)
    for note in outcome.notes:
        say(note, kind="note")
    if has_faults or outcome.errors:
        raise typer.Exit(PARTLY_DONE)

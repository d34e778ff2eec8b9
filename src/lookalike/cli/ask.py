"""Commands that ask a gallery something, and never change it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import CHECK_FAILED, PARTLY_DONE, Rows, progress_bar, say
from lookalike.errors import InputError, PictureError
from lookalike.images import find_pictures
from lookalike.reports import check_writable
from lookalike.reports.recognitions import RecognitionSheet
from lookalike.results import Example, Recognition
from lookalike.text import chance, counted

_RECOGNITION_COLUMNS = ["path", "label", "confidence", "best_candidate", "closest_example", "error"]


def recognize(
    examples: options.ExamplesArgument,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Pictures, or folders of them.")],
    top: Annotated[int, typer.Option(min=1, help="How many candidates JSON and the report give.")] = 3,
    false_accept_rate: options.RateOption = None,
    closed_set: Annotated[
        bool, typer.Option("--closed-set", help='Always name the best label, never "unknown".')
    ] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 if any picture is unknown.")] = False,
    box: options.BoxOption = None,
    report: options.ReportOption = None,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Give each picture a label or "unknown", a confidence, and its closest example.

    Examples:
      lookalike recognize examples/ new/
      lookalike recognize parts.db new/ --false-accept-rate 0.01 --report sheet.html
    """
    rows = Rows(_RECOGNITION_COLUMNS, as_json=as_json, as_csv=as_csv)
    if report:
        check_writable(report)
    # Names, not paths: a million of those would take a third of a gigabyte.
    files = [str(file) for file in find_pictures(*paths)]
    if not files:
        raise InputError(f"There are no pictures in {', '.join(map(str, paths))}. Check the path.")
    gallery, has_faults = options.open_examples(examples, model, device)
    threshold = gallery.threshold(false_accept_rate)
    images = (options.boxed(Path(file), box) for file in files)
    outcomes = gallery.recognize_each(images, top=top, false_accept_rate=false_accept_rate, closed_set=closed_set)
    sheet, tally = RecognitionSheet(gallery.picture), Counter[str]()
    with rows, progress_bar("Recognising") as progress:
        for file, outcome in zip(files, outcomes, strict=True):
            if isinstance(outcome, PictureError):
                tally["unreadable"] += 1
                say(str(outcome), kind="error")
                rows.add({"path": file, "error": str(outcome)}, shown={"label": "(unreadable)", "error": None})
                sheet.errors.append(str(outcome))
            else:
                tally["unknown" if outcome.label is None else "recognised"] += 1
                _print_recognition(rows, outcome)
                if report:
                    sheet.add(outcome, options.boxed(Path(file), box))
            progress(tally.total(), len(files))
    summary = f"{counted(len(files), 'picture')}: " + ", ".join(f"{n:,} {kind}" for kind, n in sorted(tally.items()))
    note = threshold.note if threshold.rough and not closed_set else None
    say(summary + ".")
    if note:
        say(note, kind="note")
    if report:
        sheet.write(report, summary, note)
    if has_faults or tally["unreadable"]:
        raise typer.Exit(PARTLY_DONE)
    if check and tally["unknown"]:
        raise typer.Exit(CHECK_FAILED)


def _print_recognition(rows: Rows, result: Recognition) -> None:
    best = result.candidates[0]
    shown = {
        "label": result.label or "(unknown)",
        "confidence": chance(result.confidence),
        "best_candidate": None,
        "closest_example": _short_name(best.example),
    }
    rows.add(asdict(result), flat={"best_candidate": best.label, "closest_example": best.example.path}, shown=shown)


def _short_name(example: Example) -> str:
    return f"{example.label}: {Path(example.path).name if example.path else f'example {example.id}'}"


def verify(
    first: Annotated[Path, typer.Argument(metavar="PICTURE")],
    second: Annotated[Path, typer.Argument(metavar="OTHER")],
    gallery: Annotated[
        str | None,
        typer.Option(metavar="GALLERY_OR_FOLDER", help="Take the threshold from how alike these different labels are."),
    ] = None,
    false_accept_rate: options.RateOption = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 if they differ.")] = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Say whether two pictures are of the same kind, with the chance that they are.

    Example:
      lookalike verify a.jpg b.jpg --gallery examples/
    """
    rows = Rows(["same", "confidence", "score", "rough"], as_json=as_json, as_csv=as_csv)
    opened, has_faults = (
        options.open_examples(gallery, model, device) if gallery else (options.open_gallery(None, model, device), False)
    )
    result = opened.verify(first, second, false_accept_rate=false_accept_rate)
    with rows:
        rows.add(asdict(result), shown={"confidence": chance(result.confidence)})
    if result.rough:
        say(
            "The threshold is rough. A --gallery with many labels of this sort of picture makes it firmer.", kind="note"
        )
    if has_faults:
        raise typer.Exit(PARTLY_DONE)
    if check and not result.same:
        raise typer.Exit(CHECK_FAILED)


def search(
    examples: options.ExamplesArgument,
    picture: Annotated[Path, typer.Argument(metavar="PICTURE")],
    top: Annotated[int, typer.Option(min=1, help="How many examples to list.")] = 10,
    box: options.BoxOption = None,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """List the examples that are most like a picture.

    Example:
      lookalike search parts.db new.jpg --top 5
    """
    rows = Rows(["score", "label", "id", "path"], as_json=as_json, as_csv=as_csv)
    gallery, has_faults = options.open_examples(examples, model, device)
    matches = gallery.search(options.boxed(picture, box), top=top)
    with rows:
        for match in matches:
            rows.add(asdict(match), flat=asdict(match.example))
    if has_faults:
        raise typer.Exit(PARTLY_DONE)

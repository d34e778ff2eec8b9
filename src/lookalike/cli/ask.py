"""Commands that ask a gallery something, and never change it."""

import functools
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import inputs, options
from lookalike.cli.output import Line, Rows, exit_status
from lookalike.core.text import chance
from lookalike.datasets.lists import detail_heading
from lookalike.errors import InputError
from lookalike.gallery import Gallery
from lookalike.gallery.sheet import recognition_card, recognition_sheet
from lookalike.images import Region
from lookalike.reports.sheet import example_uris
from lookalike.results import Candidate, Example, Recognition

_RECOGNITION_COLUMNS = ["path", "label", "confidence", "best_candidate", "closest_example", "error"]


def recognize(
    examples: options.ExamplesArgument,
    run: inputs.Run,
    top: Annotated[int, typer.Option(min=1, help="How many candidates JSON and the report give.")] = 3,
    false_accept_rate: options.RateOption = None,
    closed_set: Annotated[
        bool, typer.Option("--closed-set", help='Always name the best label, never "unknown".')
    ] = False,
    adapt: options.AdaptOption = False,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 if any picture is unknown.")] = False,
    box: options.BoxesOption = None,
) -> None:
    """Give each picture a label or "unknown", a confidence, and its closest example.

    Examples:
      lookalike recognize examples/ new/
      lookalike recognize catalogue/ shop-photos/ --adapt
      lookalike recognize parts.db new/ --false-accept-rate 0.01 --report sheet.html
      lookalike recognize parts.db --watch camera/ --json
    """
    if adapt and (run.watch or run.scheduler):
        raise InputError(
            "--adapt needs all the pictures at once, so it goes with neither --watch nor --scheduler. "
            "Give some of them to `lookalike calibrate --unlabelled` first."
        )
    run.prepare(_RECOGNITION_COLUMNS, box)
    gallery = run.open(examples, options.open_examples)
    gallery.threshold(false_accept_rate)  # so that an empty gallery or a bad rate fails before any output
    run.rows.add_columns(_detail_headings(gallery))
    ask = functools.partial(
        Gallery.recognize_each, top=top, false_accept_rate=false_accept_rate, closed_set=closed_set, adapt=adapt
    )
    sheet, uris = recognition_sheet(), example_uris(gallery.picture)
    for item, result in run.answers(gallery, ask, "Recognising", together=adapt):
        run.print(item, "recognised" if result.label else "unknown", asdict(result), _line(result))
        if run.report:
            sheet.add(functools.partial(recognition_card, result, item.name(), item.image, uris))
    run.finish(sheet, check_failed=check and "unknown" in run.rows.tally)


def _line(result: Recognition) -> Line:
    best = result.candidates[0]
    shown = {
        "label": result.label or (f"(unknown; perhaps {result.perhaps})" if result.perhaps else "(unknown)"),
        "confidence": chance(result.confidence),
        "best_candidate": None,
        "closest_example": _short_name(best.example),
    }
    flat = {"best_candidate": best.label, "closest_example": best.example.path}
    return Line(flat | (_detail_cells(best) if result.label else {}), shown)


def _detail_headings(gallery: Gallery) -> list[str]:
    return list(dict.fromkeys(detail_heading(name) for details in gallery.all_details().values() for name in details))


def _detail_cells(candidate: Candidate) -> dict[str, str]:
    return {detail_heading(name): value for name, value in candidate.details.items()}


def _short_name(example: Example) -> str:
    return f"{example.label}: {Path(example.path).name if example.path else f'example {example.id}'}"


def search(
    examples: options.ExamplesArgument,
    picture: Annotated[Path, typer.Argument(metavar="PICTURE")],
    top: Annotated[int, typer.Option(min=1, help="How many examples to list.")] = 10,
    box: options.BoxesOption = None,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """List the examples that are most like a picture.

    Example:
      lookalike search parts.db new.jpg --top 5
    """
    parts = options.regions(picture, box)
    rows = Rows(["score", "label", "id", "path", *["box"] * (len(parts) > 1)], as_json=as_json, as_csv=as_csv)
    gallery, has_faults = options.open_examples(examples, model, device)
    rows.add_columns(_detail_headings(gallery))
    found = [(part, gallery.search(part, top=top)) for part in parts]
    with rows:
        for part, matches in found:
            asked = part.box if isinstance(part, Region) else None
            for match in matches:
                flat = _detail_cells(match) | asdict(match.example) | {"box": asked}
                rows.add(asdict(match) | ({"box": asked} if asked else {}), flat=flat)
    exit_status(partly_done=has_faults)

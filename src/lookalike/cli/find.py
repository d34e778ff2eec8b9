"""Commands that find and count things within photos, and teach what not to find."""

import functools
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from lookalike.cli import inputs, options
from lookalike.cli.output import Line, Rows, say
from lookalike.core.text import counted
from lookalike.errors import InputError
from lookalike.finding import DEFAULT_MIN_CONFIDENCE, Scene
from lookalike.gallery import Gallery
from lookalike.images import Region

_MOST_LABELS_SAID = 10


def _folder_option(name: str, text: str) -> Any:
    return typer.Option(name, metavar="FOLDER", help=text, rich_help_panel="Write into a new folder")


def find(
    examples: options.ExamplesArgument,
    run: inputs.Run,
    min_confidence: Annotated[
        float, typer.Option(metavar="0-1", min=0, max=1, help="Lower finds more, and more of it wrongly.")
    ] = DEFAULT_MIN_CONFIDENCE,
    false_accept_rate: options.RateOption = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 if any photo holds nothing.")] = False,
    annotated: Annotated[Path | None, _folder_option("--annotated", "Each photo with its boxes drawn on.")] = None,
    crops: Annotated[Path | None, _folder_option("--crops", "Each thing cut out, in a folder for its label.")] = None,
    coco: Annotated[Path | None, _folder_option("--coco", "A COCO data set: annotations.json and images/.")] = None,
    yolo: Annotated[Path | None, _folder_option("--yolo", "A YOLO data set: data.yaml, images/, labels/.")] = None,
    box: options.BoxesOption = None,
) -> None:
    """Find and count the things in each photo that are like an example.

    Examples:
      lookalike add parts.db tray.jpg --label nut --box 40,60,150,170
      lookalike find parts.db trays/ --report found.html
      lookalike find examples/ photos/ --yolo dataset/
    """
    from lookalike.batch.scenes import Folders, SceneWriter
    from lookalike.finding.painting import counts_key
    from lookalike.finding.sheet import scene_card, scene_sheet

    folders = Folders(annotated, crops, coco, yolo)
    if run.watch and any(folder.resolve().is_relative_to(run.watch.resolve()) for folder in folders.wanted):
        raise InputError(f"Pictures written into {run.watch} would be searched in their turn. Write them elsewhere.")
    run.prepare(["path", "label", "count", "error"], box, keep_frames=bool(folders.wanted))
    gallery = run.open(examples, options.open_examples)
    ask = functools.partial(Gallery.find_each, min_confidence=min_confidence, false_accept_rate=false_accept_rate)
    sheet, totals = scene_sheet(), Counter[str]()
    with SceneWriter(folders, gallery.labels()) as writer:
        for item, scene in run.answers(gallery, ask, "Finding"):
            totals.update(scene.counts)
            run.print(item, "with things" if scene.things else "with nothing", asdict(scene), *_lines(scene))
            if item.image is not None:
                photo = item.image.image if isinstance(item.image, Region) else item.image
                writer.add(scene, photo, Path(item.path).stem + ("" if item.frame is None else f"-{item.frame:06}"))
                if run.report:
                    sheet.add(functools.partial(scene_card, scene, item.name(), photo, writer.labels))
    check_failed = check and "with nothing" in run.rows.tally
    run.finish(sheet, totals=_totals(totals), key=counts_key(totals, writer.labels), check_failed=check_failed)


def _lines(scene: Scene) -> list[Line]:
    counts = [Line({"label": label, "count": count}) for label, count in scene.counts.items()]
    if unknown := sum(thing.label is None for thing in scene.things):
        counts.append(Line({"count": unknown}, {"label": "(unknown)"}))
    return counts or [Line({"count": 0}, {"label": "(nothing)"})]


def _totals(totals: Counter[str]) -> str:
    if not totals:
        return "Nothing was named. Another boxed example helps most; so may a higher --false-accept-rate."
    named = ", ".join(f"{count:,} × {label}" for label, count in totals.most_common(_MOST_LABELS_SAID))
    return f"{counted(totals.total(), 'thing')}: {named}{', and others' * (len(totals) > _MOST_LABELS_SAID)}."


def exclude(
    gallery: options.GalleryArgument,
    picture: Annotated[Path | None, typer.Argument(metavar="PICTURE", help="Without one, list what is taught.")] = None,
    box: options.BoxesOption = None,
    forget: Annotated[list[int] | None, typer.Option(metavar="ID", help="Take one back. May be repeated.")] = None,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
) -> None:
    """Teach "not this": show find a box that it should not have reported.

    Examples:
      lookalike exclude parts.db tray.jpg --box 310,40,420,150
      lookalike exclude parts.db --forget 7
    """
    rows = Rows(["id", "path", "box"], as_json=as_json, as_csv=as_csv)
    if box and not picture:
        raise InputError("--box needs the picture that it is on: lookalike exclude GALLERY PICTURE --box L,T,R,B")
    if options.is_labelled_source(gallery):
        raise InputError(f"Only a gallery can keep this. Make one first: lookalike add parts.db {gallery}")
    with options.open_gallery(gallery) as opened:
        for counterexample_id in forget or ():
            opened.remove_counterexample(counterexample_id)
        if picture:
            opened.add_counterexample(*options.regions(picture, box))
        taught = opened.counterexamples()
    with rows:
        for one in taught:
            rows.add({"id": one.id, "path": one.path, "box": one.box})
    say(f"The gallery holds {counted(len(taught), 'counterexample')}.")

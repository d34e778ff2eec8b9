"""Commands that build and look after a gallery or an inspector."""

import contextlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import Rows, exit_status, print_json, progress_bar, say
from lookalike.collection.collection import Collection
from lookalike.collection.stores import kind_of, model_reference_of
from lookalike.core.text import clean_label, counted, printable
from lookalike.datasets.annotations import read_annotations
from lookalike.datasets.labelled import LabelledPicture, is_labelled, label_from_name, read_labelled
from lookalike.datasets.lists import BOX_COLUMNS, detail_heading
from lookalike.errors import InputError
from lookalike.gallery import Gallery
from lookalike.images import Region, find_pictures
from lookalike.inspection import GOOD, Inspector
from lookalike.inspection.folders import read_parts
from lookalike.models import Model
from lookalike.results import Changes

_GoodOption = Annotated[
    bool, typer.Option("--good", help="These are sound parts, for `inspect`. A new file becomes an inspector.")
]


def add(
    gallery: options.GalleryArgument,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Labelled folders, CSV lists, annotations or pictures.")
    ],
    label: Annotated[str | None, typer.Option("--label", "-l", help="Give every picture or box this label.")] = None,
    box: options.BoxesOption = None,
    good: _GoodOption = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
    scheduler: options.SchedulerOption = None,
) -> None:
    """Add examples, creating the gallery if need be. New labels are recognised at once.

    Without --label, a picture is labelled by its subfolder, or else by its file name.

    A list's other columns become the label's details, or the example's box.

    COCO, YOLO, Pascal VOC, LabelMe and CVAT annotations, and masks, give an example for each box.

    Examples:
      lookalike add parts.db examples/
      lookalike add parts.db a.jpg b.jpg --label scratch
      lookalike add parts.db annotations.json
      lookalike add line1.db ok/ --good
    """
    if good and label is not None:
        raise InputError("Choose one of --good and --label.")
    if label is None and (good or kind_of(gallery, create=True) == "inspector"):
        listed = [picture for path in paths for picture in _inspected(path, good)]
    else:
        listed = [picture for path in paths for picture in _labelled(path, label)]
    if not listed:
        raise InputError(f"There are no pictures in {', '.join(map(str, paths))}. Check the path.")
    pictures = [part for picture in listed for part in _parts(picture, box)]
    with contextlib.ExitStack() as stack:
        chosen: str | Model | None = model
        if scheduler:
            name = model or model_reference_of(gallery) or (Inspector.DEFAULT_MODEL if good else None)
            chosen = stack.enter_context(options.running_model(name, device, scheduler))
        opened = _open(gallery, chosen, device, create=True, good=good)
        changes = opened.add_labelled(pictures, skip_errors=True, progress=stack.enter_context(progress_bar("Adding")))
    _finish(changes, opened, as_json)


def _open(
    location: str, model: str | Model | None = None, device: str = "cpu", *, create: bool = False, good: bool = False
) -> Collection:
    kind: type[Collection] = Inspector if good or kind_of(location, create=create) == "inspector" else Gallery
    return options.open_as(kind, location, model, device, create=create)


def _labelled(path: Path, label: str | None) -> list[LabelledPicture]:
    if label is None:
        return read_labelled(path) if is_labelled(path) else [LabelledPicture(path, label_from_name(path))]
    if not (photos := is_labelled(path) and read_annotations(path)):
        return [LabelledPicture(file, clean_label(label)) for file in find_pictures(path)]
    if len({name for photo in photos for name, _ in photo.boxes}) > 1:
        raise InputError(f"{path} has boxes of several labels. Leave out --label, or name the pictures one by one.")
    return [LabelledPicture(photo.path, clean_label(label), box=box) for photo in photos for _, box in photo.boxes]


def _inspected(path: Path, good: bool) -> list[LabelledPicture]:
    if is_labelled(path):
        return read_parts(path)
    if not good:
        raise InputError(f"Say what {path} shows: --good for a sound part, or --label and the name of its defect.")
    return [LabelledPicture(path, GOOD)]


def _parts(picture: LabelledPicture, boxes: list[str] | None) -> list[LabelledPicture]:
    if picture.box and boxes:
        raise InputError(f"{picture.path} has a box in its list or annotations already. Leave out --box.")
    parts = options.regions(picture.path, boxes)
    return [replace(picture, box=part.box) if isinstance(part, Region) else picture for part in parts]


def sync(
    gallery: options.GalleryArgument,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A labelled or annotated folder.")],
    good: _GoodOption = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Follow a folder's additions, changes and deletions. Examples from elsewhere stay.

    Example:
      lookalike sync products.db catalogue/
    """
    opened = _open(gallery, model, device, create=True, good=good)
    with progress_bar("Syncing") as progress:
        changes = opened.sync(folder, skip_errors=True, progress=progress)
    _finish(changes, opened, as_json)


def _finish(changes: Changes, opened: Collection, as_json: bool) -> None:
    has_faults = options.report_faults(changes)
    counts = {**vars(changes), "added": len(changes.added)}
    if as_json:
        print_json(counts)
    else:
        done = [
            f"{counts[kind]:,} {kind}"
            for kind in ("added", "unchanged", "relabelled", "removed")
            if counts[kind] or kind == "added"
        ]
        labels = opened.labels()
        size = f"{counted(sum(labels.values()), 'example')} of {counted(len(labels), 'label')}"
        print(f"{', '.join(done)}. The {_noun(opened)} has {size}.")
    exit_status(partly_done=has_faults)


def list_(
    gallery: options.GalleryArgument,
    examples: Annotated[bool, typer.Option("--examples", help="List each example, with its id.")] = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
) -> None:
    """List the labels, with their numbers of examples and their details.

    With --examples --csv, it prints a list that `add` reads back.

    Example:
      lookalike list parts.db --examples
    """
    opened = _open(gallery)
    details = opened.all_details()
    if examples:
        records = [asdict(example) for example in opened.examples()]
        columns = ["id", "label", "path", *(BOX_COLUMNS if any(record["box"] for record in records) else ())]
    else:
        columns, records = ["label", "examples"], [{"label": k, "examples": n} for k, n in opened.labels().items()]
    columns += dict.fromkeys(detail_heading(name) for named in details.values() for name in named)
    with Rows(columns, as_json=as_json, as_csv=as_csv) as rows:
        for record in records:
            named = details.get(record["label"], {})
            flat = {detail_heading(name): value for name, value in named.items()}
            rows.add(
                {**record, "details": named} if details else record,
                flat=flat | dict(zip(BOX_COLUMNS, record.get("box") or (), strict=False)),
            )
    if not records:
        say(f"The {_noun(opened)} is empty.")


def rename(
    gallery: options.GalleryArgument,
    label: Annotated[str, typer.Argument(metavar="LABEL")],
    new_label: Annotated[str, typer.Argument(metavar="NEW_LABEL")],
    merge: Annotated[bool, typer.Option("--merge", help="Join it to a label that already has the new name.")] = False,
) -> None:
    """Rename a label.

    Example:
      lookalike rename parts.db scratch "deep scratch"
    """
    _open(gallery).rename(label, new_label, merge=merge)
    say(f'Renamed "{label}" to "{new_label}".')


def remove(
    gallery: options.GalleryArgument,
    labels: Annotated[list[str] | None, typer.Argument(metavar="LABEL")] = None,
    example: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Remove one example; `list --examples` has the ids.")
    ] = None,
    erase: Annotated[bool, typer.Option("--erase", help="For good: from the history and the files too.")] = False,
) -> None:
    """Remove labels, or single examples. The original files are never touched.

    What is removed stays in the history for 30 days, unless it is erased. With a face model, it always is.

    Examples:
      lookalike remove parts.db scratch
      lookalike remove parts.db --example 17
    """
    if not labels and not example:
        raise InputError("Name a label to remove, or an example with --example ID.")
    opened = _open(gallery)
    with opened.editing() as edit:
        for example_id in example or []:
            (opened.erase_example if erase else opened.remove_example)(example_id)
            say(f"Removed example {example_id}.")
        for label in labels or []:
            count = opened.erase(label) if erase else opened.remove(label)
            say(f'Removed "{label}" and its {counted(count, "example")}.')
    if edit.id:
        say(f"`lookalike history GALLERY --undo {edit.id}` brings it back, and --erase removes it for good.")


def history(
    gallery: options.GalleryArgument,
    edit: Annotated[int | None, typer.Argument(metavar="EDIT", help="With --undo. By default the latest.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take an edit back.")] = False,
    erase: Annotated[bool, typer.Option("--erase", help="Forget every edit, and all that was removed.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many edits to list.")] = 20,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
) -> None:
    """List a gallery's latest edits, or undo one. The last 1,000 are kept, for 30 days.

    Examples:
      lookalike history parts.db
      lookalike history parts.db --undo
      lookalike history parts.db --undo 12
    """
    if (undo and erase) or (edit is not None and not undo):
        raise InputError("Give --undo, with an edit's id if you like, or else --erase alone.")
    opened = _open(gallery)
    if erase:
        opened.erase_history()
        say("The history is erased.")
    elif undo:
        undone = opened.undo(edit)
        if as_json:
            print_json(asdict(undone))
        else:
            print(printable(f"Undid edit {undone.edit}. {undone.summary}"))
        for reason in undone.left:
            say(reason, kind="warning")
        exit_status(partly_done=bool(undone.left))
    else:
        with Rows(["id", "time", "state", "summary"], as_json=as_json, as_csv=as_csv) as rows:
            for entry in opened.history(limit):
                rows.add(asdict(entry), shown={"state": "" if entry.state == "done" else entry.state})


def reembed(
    gallery: options.GalleryArgument, model: options.ModelOption = None, device: options.DeviceOption = "cpu"
) -> None:
    """Switch a gallery to another model. It needs no original files, and can be stopped and resumed.

    Example:
      lookalike reembed parts.db --model dinov2-base
    """
    opened = _open(gallery)
    new_model = options.load_model(model or opened.DEFAULT_MODEL, device)
    with progress_bar("Embedding") as progress:
        opened.reembed(new_model, progress=progress)
    say(f'The {_noun(opened)} now uses the model "{new_model.reference}".')


def backup(
    gallery: options.GalleryArgument,
    destination: Annotated[
        str, typer.Argument(metavar="DESTINATION", help="A new file, or an empty PostgreSQL database.")
    ],
) -> None:
    """Copy a gallery without its history, even while in use. This also moves one between a file and PostgreSQL.

    Examples:
      lookalike backup parts.db parts-monday.db
      lookalike backup parts.db postgresql://user@host/parts
    """
    opened = _open(gallery)
    opened.backup(destination)
    say(f"The {_noun(opened)} is copied.")


def _noun(opened: Collection) -> str:
    return "inspector" if isinstance(opened, Inspector) else "gallery"

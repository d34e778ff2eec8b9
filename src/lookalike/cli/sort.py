"""The command that files unsorted pictures into folders."""

import contextlib
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import PARTLY_DONE, Rows, progress_bar, say
from lookalike.core.text import chance, counted
from lookalike.errors import InputError
from lookalike.files import check_folder

if TYPE_CHECKING:
    from lookalike.batch.placing import Action

_COLUMNS = ["path", "label", "confidence", "group", "to", "error"]
_DONE = {"copy": "copied", "link": "linked", "move": "moved"}


def sort(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[GALLERY_OR_FOLDER] FOLDER", help="The examples, if there are any; then the folder to sort."
        ),
    ],
    into: Annotated[Path, typer.Option("--into", metavar="DIR", help="Gets a folder for each label and each group.")],
    link: Annotated[bool, typer.Option("--link", help="Make symbolic links, not copies.")] = False,
    move: Annotated[bool, typer.Option("--move", help="Move the files. `lookalike undo DIR` puts them back.")] = False,
    dry_run: options.DryRunOption = False,
    false_accept_rate: options.RateOption = None,
    closed_set: Annotated[bool, typer.Option("--closed-set", help="Put every picture under its best label.")] = False,
    adapt: options.AdaptOption = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
    scheduler: options.SchedulerOption = None,
) -> None:
    """Copy pictures into a folder for each label, and group the unknown pictures by likeness.

    Examples:
      lookalike sort examples/ new/ --into sorted/
      lookalike sort new/ --into groups/ --move
    """
    from lookalike.batch.filing import file_sorted, list_unsorted
    from lookalike.batch.sorting import sort_pictures

    rows = Rows(_COLUMNS, as_json=as_json, as_csv=as_csv)
    if link and move:
        raise InputError("Choose one of --link and --move.")
    action: Action = "move" if move else "link" if link else "copy"
    examples, *unsorted = sources if sources[1:] else ["", *sources]
    if not examples and Path(unsorted[0]).suffix.lower() == ".db":
        raise InputError(
            f"Name the folder to sort after the gallery: lookalike sort {unsorted[0]} FOLDER --into {into}"
        )
    if not examples and (closed_set or false_accept_rate is not None):
        raise InputError("--closed-set and --false-accept-rate need examples. Name them before the folder to sort.")
    check_folder(into)
    folders = [Path(pictures) for pictures in unsorted]
    files = list_unsorted(folders, into, Path(examples) if examples else None, action)
    with contextlib.ExitStack() as stack:
        gallery, loaded, has_faults = None, None, False
        if examples:
            gallery, has_faults = stack.enter_context(options.running_examples(examples, model, device, scheduler))
        else:
            loaded = stack.enter_context(options.running_model(model, device, scheduler))
        labels = list(gallery.labels()) if gallery else []
        with progress_bar("Sorting") as progress:
            pictures = sort_pictures(
                files,
                gallery,
                model=loaded,
                false_accept_rate=false_accept_rate,
                closed_set=closed_set,
                adapt=adapt,
                progress=progress,
            )
    in_labels, in_groups, left = Counter[str](), Counter[int](), 0
    with rows, progress_bar("Filing") as progress:
        filed = file_sorted(pictures, into, labels, action=action, dry_run=dry_run, sources=folders)
        for done, (picture, placed) in enumerate(filed, 1):
            record = {"path": placed.path, "label": picture.label, "confidence": picture.confidence}
            record |= {"group": picture.group, "to": placed.to, "error": placed.error}
            confidence = None if picture.confidence is None else chance(picture.confidence)
            rows.add(
                record, shown={"confidence": confidence, "group": None, "to": placed.to or "(left)", "error": None}
            )
            if placed.error:
                left += 1
                say(placed.error, kind="error")
            elif picture.label:
                in_labels[picture.label] += 1
            else:
                in_groups[picture.group or 0] += 1
            progress(done, len(pictures))
    say(_summary(in_labels, in_groups, left, f"{'would be ' * dry_run}{_DONE[action]} into {into}"))
    if move and not dry_run and left < len(pictures):
        say(f"To put them back: {shlex.join(['lookalike', 'undo', str(into)])}")
    if has_faults or left:
        raise typer.Exit(PARTLY_DONE)


def _summary(in_labels: Counter[str], in_groups: Counter[int], left: int, what_was_done: str) -> str:
    parts = [f"{in_labels.total():,} under {counted(len(in_labels), 'label')}"] if in_labels else []
    parts += [f"{in_groups.total():,} in {counted(len(in_groups), 'group')}"] if in_groups else []
    total = counted(in_labels.total() + in_groups.total(), "picture")
    return f"{total} {what_was_done}{': ' * bool(parts)}{', '.join(parts)}." + f" {left:,} left out." * bool(left)

"""The command that finds copies."""

import contextlib
import shlex
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import Rows, exit_status, progress_bar, say
from lookalike.core.text import counted
from lookalike.models import catalogue
from lookalike.reports import check_writable

_COLUMNS = ["group", "role", "width", "height", "bytes", "path", "note"]


def duplicates(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER", help="Folders, searched together.")],
    against: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="List only the pictures that have a copy in this folder.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 if there is any copy or version.")] = False,
    move_to: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Move the copies into this folder. lookalike undo FOLDER puts them back."),
    ] = None,
    dry_run: options.DryRunOption = False,
    report: options.ReportOption = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
    scheduler: options.SchedulerOption = None,
) -> None:
    """Find copies and edited versions, and mark the file to keep. Nothing is deleted, and no version is moved.

    Examples:
      lookalike duplicates photos/ backup/ --report copies.html
      lookalike duplicates photos/ --move-to copies/
      lookalike duplicates train/ --against test/ --check
    """
    from lookalike.duplicates import find_duplicates, moving
    from lookalike.duplicates.sheet import notes, roles, summary, write_sheet

    rows = Rows([*_COLUMNS, *["to"] * bool(move_to)], as_json=as_json, as_csv=as_csv)
    if report:
        check_writable(report)
    if move_to:
        moving.check_destination(move_to)
    with options.running_model(model or catalogue.LIGHT, device, scheduler) as loaded, _bar_for_each_step() as progress:
        found = find_duplicates(*folders, against=against, model=loaded, progress=progress)
    if report:  # while the copies are still where it looks for them
        write_sheet(report, found)
    moves = moving.move_copies(found, move_to, dry_run=dry_run) if move_to else []
    targets = {move.path: move.to for move in moves}
    with rows:
        for number, group in enumerate(found.groups, 1):
            members = [asdict(m) | ({"to": targets.get(str(Path(m.path)))} if move_to else {}) for m in group.members]
            if as_json:
                rows.add(asdict(group) | {"members": members})
            else:
                for member, role in zip(members, roles(group), strict=True):
                    rows.add({"group": number, "role": role, **member})
    errors = [*found.errors, *(move.error for move in moves if move.error)]
    for error in errors:
        say(error, kind="error")
    for line in (summary(found), *notes(found)):
        say(line)
    if moved := sum(move.to is not None for move in moves):
        way_back = "" if dry_run else f" To put them back: {shlex.join(['lookalike', 'undo', str(move_to)])}"
        say(f"{counted(moved, 'file')} {'would be ' * dry_run}moved to {move_to}.{way_back}")
    exit_status(partly_done=bool(errors), check_failed=check and bool(found.groups))


@contextlib.contextmanager
def _bar_for_each_step() -> Iterator[Callable[[str, int, int], None]]:
    with contextlib.ExitStack() as shown:
        bars = {}

        def progress(step: str, done: int, total: int) -> None:
            if done == 1:
                shown.close()
                bars[step] = shown.enter_context(progress_bar(step))
            bars[step](done, total)

        yield progress

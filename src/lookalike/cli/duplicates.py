"""The command that finds copies."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import CHECK_FAILED, PARTLY_DONE, Rows, progress_bar, say
from lookalike.reports import check_writable

if TYPE_CHECKING:
    from lookalike.duplicates import Group

_COLUMNS = ["group", "role", "width", "height", "bytes", "path"]


def duplicates(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER", help="Folders, searched together.")],
    against: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="List only the pictures that have a copy in this folder.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 if there is any copy.")] = False,
    report: options.ReportOption = None,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
    scheduler: options.SchedulerOption = None,
) -> None:
    """Find exact and edited copies, and mark the best of each group to keep. Nothing is ever deleted.

    Examples:
      lookalike duplicates photos/ backup/ --report copies.html
      lookalike duplicates train/ --against test/ --check
    """
    from lookalike.duplicates import find_duplicates
    from lookalike.duplicates.sheet import roles, summary, write_sheet

    rows = Rows(_COLUMNS, as_json=as_json, as_csv=as_csv)
    if report:
        check_writable(report)
    with options.running_model(model, device, scheduler) as loaded, _bar_for_each_step() as progress:
        found = find_duplicates(*folders, against=against, model=loaded, progress=progress)
    with rows:
        for number, group in enumerate(found.groups, 1):
            for record in [asdict(group)] if as_json else _file_rows(number, group, roles(group)):
                rows.add(record)
    for error in found.errors:
        say(error, kind="error")
    say(summary(found))
    if report:
        write_sheet(report, found)
    if found.errors:
        raise typer.Exit(PARTLY_DONE)
    if check and found.groups:
        raise typer.Exit(CHECK_FAILED)


def _file_rows(number: int, group: "Group", roles: list[str]) -> list[dict[str, object]]:
    return [{"group": number, "role": role, **asdict(m)} for m, role in zip(group.members, roles, strict=True)]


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

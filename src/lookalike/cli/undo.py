"""The command that puts moved files back."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import Rows, exit_status, say
from lookalike.core.text import counted


def undo(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder that the files were moved into.")],
    dry_run: options.DryRunOption = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
) -> None:
    """Put back the files that sort or duplicates last moved into a folder. Repeat it to undo the run before.

    Example:
      lookalike undo sorted/
    """
    from lookalike.batch import journal

    rows = Rows(["path", "to", "error"], as_json=as_json, as_csv=as_csv)
    results = journal.undo(folder, dry_run=dry_run)
    errors = [placed.error for placed in results if placed.error]
    with rows:
        for placed in results:
            rows.add(asdict(placed), shown={"to": placed.to or "(left)", "error": None})
    for error in errors:
        say(error, kind="error")
    say(f"{counted(len(results) - len(errors), 'file')} {'would be ' * dry_run}put back.")
    exit_status(partly_done=bool(errors))

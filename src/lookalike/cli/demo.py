"""A first run that needs no pictures of the user's."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import ask, find, inspect, options
from lookalike.cli.inputs import Run
from lookalike.cli.output import say
from lookalike.core.settings import cache_folder
from lookalike.errors import InputError


def _recognize(run: Run) -> None:
    from lookalike.datasets.synthetic import ENROLLED, STRANGERS, write_demo_pictures

    write_demo_pictures(Path())
    say(f"What is it? Drew synthetic pictures: one example each of {', '.join(ENROLLED)}.")
    say(f"The new pictures show them again, and two things never enrolled: {' and '.join(STRANGERS)}.\n")
    ask.recognize("examples", replace(run, paths=[Path("new")]))
    say("\nFor your own pictures, make a folder for each label, then run:\n  lookalike recognize examples/ new/")


def _inspect(run: Run) -> None:
    from lookalike.inspection.synthetic import write_demo_boards

    write_demo_boards(Path())
    say("Is it sound? Drew synthetic circuit boards: four good ones to learn from, and five to inspect.\n")
    inspect.inspect("good", replace(run, paths=[Path("parts")]))
    say("\nFor your own parts, put a few good ones in a folder, then run:\n  lookalike inspect good/ parts/")


def _find(run: Run) -> None:
    from lookalike.datasets.synthetic import DEMO_TRAYS, write_demo_trays

    write_demo_trays(Path())
    say("Where, and how many? Drew synthetic trays, and boxed one example of each part on another.")
    for name, counts in DEMO_TRAYS.items():
        say(f"{name} holds {', '.join(f'{count} × {kind}' for kind, count in counts.items())}.")
    say("")
    find.find("boxes.csv", replace(run, paths=[Path("trays")]))
    say("\nFor your own photos, box one example of each thing, then count:")
    say("  lookalike add parts.db tray.jpg --label nut --box 40,60,150,170\n  lookalike find parts.db trays/")


# Each draws its pictures in the current folder, and runs the real command on them.
_JOBS: dict[str, Callable[[Run], None]] = {"recognize": _recognize, "inspect": _inspect, "find": _find}


def demo(
    job: Annotated[
        str | None,
        typer.Argument(
            metavar="JOB", help=f"One of {', '.join(_JOBS)}. By default all, or recognize with --json or --report."
        ),
    ] = None,
    keep: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep the pictures in this new folder.")] = None,
    report: options.ReportOption = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Draw a few synthetic pictures, and show each job on them with the real model.

    Examples:
      lookalike demo
      lookalike demo inspect --keep demo --report demo.html
    """
    if job is not None and job not in _JOBS:
        raise InputError(f'There is no demo of "{job}". Choose one of {", ".join(_JOBS)}.')
    if keep and keep.exists() and (keep.is_file() or any(keep.iterdir())):
        raise InputError(f"{keep} is not empty. Give a new folder.")
    jobs = [job] if job else ["recognize"] if report or as_json else list(_JOBS)
    report = report and report.absolute()
    model = str(Path(model).absolute()) if model and Path(model).is_dir() else model
    os.environ["LOOKALIKE_CACHE"] = str(cache_folder())  # relative paths would not survive the change of folder
    with tempfile.TemporaryDirectory() as temporary:
        folder = keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(folder):  # for short paths in the table
            for name in jobs:
                if name != jobs[0]:
                    say("")
                _JOBS[name](Run(report=report, as_json=as_json, model=model))

"""A first run that needs no pictures of the user's."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import ask, options
from lookalike.cli.output import say
from lookalike.errors import InputError
from lookalike.settings import cache_folder


def demo(
    keep: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep the pictures in this new folder.")] = None,
    report: options.ReportOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Draw a few synthetic pictures, and recognise them with the real model.

    Example:
      lookalike demo --keep demo --report demo.html
    """
    from lookalike.datasets.synthetic import ENROLLED, STRANGERS, write_demo_pictures

    if keep and keep.exists() and (keep.is_file() or any(keep.iterdir())):
        raise InputError(f"{keep} is not empty. Give a new folder.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = keep or Path(temporary)
        write_demo_pictures(folder)
        say(f"Drew synthetic pictures: one example each of {', '.join(ENROLLED)}.")
        say(f"The new pictures show them again, and two things never enrolled: {' and '.join(STRANGERS)}.\n")
        report = report and report.absolute()
        os.environ["LOOKALIKE_CACHE"] = str(cache_folder())  # a relative one must not follow us
        with contextlib.chdir(folder):  # for short paths in the table
            ask.recognize("examples", [Path("new")], report=report, as_json=as_json)
    say("\nFor your own pictures, make a folder for each label, then run:\n  lookalike recognize examples/ new/")

"""The list of commands, and the one place where errors become messages and exit statuses."""

import gc
import importlib
import io
import logging
import sys
import warnings
from typing import Annotated

import typer

from lookalike import __version__
from lookalike.cli.output import FAILED, StderrHandler, say
from lookalike.cli.parameters import as_command
from lookalike.errors import LookalikeError

# By the user's job, each with a line that fits a terminal of 80 columns. A command's own help is its docstring.
_COMMANDS: dict[str, dict[str, str]] = {
    "Try it": {
        "demo.demo": "See each job done on drawn pictures.",
        "serve.serve": "Do them in a browser, or over HTTP.",
    },
    "Ask about pictures": {
        "ask.recognize": 'What is it? A label, or "unknown".',
        "inspect.inspect": "Is it sound? Pass, or boxed defects.",
        "find.find": "Where are they, and how many?",
        "verify.verify": "Is it what it claims to be?",
        "ask.search": "Which examples are most like it?",
        "explain.explain": "Why that answer? A heat map.",
    },
    "Tidy up files": {
        "sort.sort": "File pictures by label, and group the unknown.",
        "duplicates.duplicates": "Find copies, and move them aside.",
        "undo.undo": "Put moved files back.",
    },
    "Teach a gallery": {
        "manage.add": "Add examples.",
        "manage.sync": "Follow a folder's changes.",
        "calibrate.calibrate": "Firm up the threshold with real pictures.",
        "find.exclude": 'Teach find "not this".',
    },
    "Keep a gallery": {
        "manage.list_": "Show its labels or examples.",
        "manage.rename": "Rename or merge labels.",
        "manage.remove": "Remove labels or examples.",
        "manage.history": "Show its edits, or undo one.",
        "manage.reembed": "Switch it to another model.",
        "manage.backup": "Copy it, to a file or to PostgreSQL.",
        "export.export": "Write it as one ONNX file, to run without Python.",
    },
    "Measure and build models": {
        "evaluate.evaluate": "Measure accuracy on your pictures.",
        "evaluate_inspection.sign_off": "Count an inspector's escapes and false alarms.",
        "finetune.finetune": "Adapt the model to your examples.",
        "train.train": "Train a few-shot network.",
        "import_model.import_model": "Bring your own network.",
        "embed.embed": "Write vectors to Parquet.",
        "train.reproduce": "Rerun the published experiments.",
        "train.download": "Fetch a public set of pictures.",
    },
}


def build_app(wanted: str | None = None) -> typer.Typer:
    """If `wanted` names a command, only that one is imported, so that start-up does not grow with their number."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog="Exit status: 0 done; 1 some pictures were left out; 2 could not run; 3 --check failed; 130 Ctrl-C.",
    )
    entries = {
        place.partition(".")[2].rstrip("_").replace("_", "-"): (place, panel, line)
        for panel, lines in _COMMANDS.items()
        for place, line in lines.items()
    }
    for name in [wanted] if wanted in entries else entries:
        place, panel, line = entries[name]
        module, function = place.split(".")
        command = getattr(importlib.import_module(f"lookalike.cli.{module}"), function)
        app.command(name, rich_help_panel=panel, short_help=line)(as_command(command))
    return app


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"lookalike {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", metavar="", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Recognise a new kind of thing from one picture, and say "unknown" when it has not been seen.

    Start with: lookalike demo
    """


def main() -> None:
    gc.freeze()  # collecting among the modules' objects, above all at exit, takes nearly a tenth of a short command
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a redirected stream in its code page, which lacks most alphabets.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of damaged metadata, which is common and harmless
    logger = logging.getLogger("lookalike")
    logger.setLevel(logging.INFO)
    logger.handlers = [StderrHandler()]
    logger.propagate = False
    try:
        build_app(*sys.argv[1:2])(prog_name="lookalike")
    except (LookalikeError, OSError) as error:
        say(str(error), kind="error")
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(130)

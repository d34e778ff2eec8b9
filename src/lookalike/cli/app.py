"""The list of commands, and the one place where errors become messages and exit statuses."""

import io
import logging
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from lookalike import __version__
from lookalike.cli import (
    ask,
    calibrate,
    demo,
    duplicates,
    embed,
    evaluate,
    explain,
    find,
    finetune,
    import_model,
    inspect,
    manage,
    serve,
    sort,
    train,
    undo,
)
from lookalike.cli.output import FAILED, StderrHandler, say
from lookalike.errors import LookalikeError

_PLAIN_TYPES = {"str": "TEXT", "int": "N", "float": "NUMBER", "Path": "PATH"}


class _PlainHelp:
    """Keeps Python's types, such as <bool> and <list[Path]>, out of the help."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if parameter.param_type_name == "argument" or parameter.is_flag:
                parameter.display_type_rich = lambda ctx: None
            elif parameter.metavar is None:
                kind = parameter.display_type(ctx).strip("<>").removeprefix("list[").removesuffix("]")
                parameter.metavar = _PLAIN_TYPES.get(kind, kind)  # or the choices
        return parameters


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 done; 1 some pictures were left out; 2 could not run; 3 --check failed; 130 Ctrl-C.",
)


def _register(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(command.__name__.rstrip("_").replace("_", "-"), cls=_Command, rich_help_panel=panel)(command)


_register("Recognise", demo.demo, ask.recognize, inspect.inspect, find.find)
_register("Recognise", ask.verify, ask.search, explain.explain, serve.serve)
_register("Keep a gallery", manage.add, manage.sync, manage.list_, manage.rename, manage.remove)
_register("Keep a gallery", calibrate.calibrate, find.exclude, manage.reembed, manage.backup)
_register("Tidy up files", sort.sort, duplicates.duplicates, undo.undo)
_register("Measure and train", evaluate.evaluate, finetune.finetune, train.train, train.reproduce, train.download)
_register("Measure and train", import_model.import_model, embed.embed)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"lookalike {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Recognise a new kind of thing from one picture, and say "unknown" when it has not been seen.

    Start with: lookalike demo
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a redirected stream in its code page, which lacks most alphabets.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of damaged metadata, which is common and harmless
    logger = logging.getLogger("lookalike")
    logger.setLevel(logging.INFO)
    logger.handlers = [StderrHandler()]
    logger.propagate = False
    try:
        app(prog_name="lookalike")
    except (LookalikeError, OSError) as error:
        say(str(error), kind="error")
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(130)

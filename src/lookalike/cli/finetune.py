"""The command that fine-tunes a pretrained model on a gallery's examples."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import finish, print_json, progress_bar, say
from lookalike.collection.stores import is_database_url
from lookalike.core.text import printable
from lookalike.train.finetune import finetune as run_finetuning
from lookalike.train.finetune.settings import Settings


def finetune(
    examples: options.ExamplesArgument,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the model goes.")],
    settings: Settings,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="PATH", help="More pictures of the same labels, unsorted.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The DINOv2 model to start from; by default the gallery's.")
    ] = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Adapt the model to your examples, check whether that helped, and write a model that runs without PyTorch.

    Examples:
      lookalike finetune parts.db --out parts-model
      lookalike finetune examples/ --out quick-model --tune head --unlabelled camera/
    """
    with progress_bar("Fine-tuning") as progress:
        result = run_finetuning(examples, out, unlabelled=unlabelled, model=model, progress=progress, **vars(settings))
    if as_json:
        print_json({"verdict": result.check.verdict, **result.as_dict()})
    else:
        print(printable(str(result.folder)))
        say(f"To use it: {_next_command(examples, result.folder)}")
    finish((), result.errors)


def _next_command(examples: str, folder: Path) -> str:
    if options.is_labelled_source(examples):
        return shlex.join(["lookalike", "recognize", examples, "PICTURES", "--model", str(folder)])
    gallery = "GALLERY" if is_database_url(examples) else examples  # a URL may hold a password
    return shlex.join(["lookalike", "reembed", gallery, "--model", str(folder)])

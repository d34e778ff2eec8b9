"""The command that fine-tunes a pretrained model on a gallery's examples."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from lookalike.cli import options
from lookalike.cli.output import PARTLY_DONE, progress_bar, say
from lookalike.collection.stores import is_database_url
from lookalike.core.text import printable
from lookalike.train.finetune import finetune as run_finetuning
from lookalike.train.finetune.settings import Logits, Precision, Scoring, Settings, Start, Tune


def _method(help: str, *flags: str) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel="Method")


def _budget(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Budget")


def finetune(
    examples: options.ExamplesArgument,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the model goes.")],
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="PATH", help="More pictures of the same labels, unsorted.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The DINOv2 model to start from; by default the gallery's.")
    ] = None,
    validation: Annotated[
        float, typer.Option(help="The share of examples held out for the check, and learnt after it; 0 for none.")
    ] = Settings.validation,
    seed: Annotated[int, typer.Option(help="Decides the views and their order.")] = Settings.seed,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    tune: Annotated[Tune, _method("What is trained: lora and blocks change the encoder.")] = Settings.tune,
    blocks: Annotated[int | None, _method("How many of the last blocks: all 12 for lora, 4 for blocks.")] = None,
    start: Annotated[Start, _method("The softmax head's first weights.")] = Settings.start,
    logits: Annotated[Logits, _method("Scaled cosines, or inner products with a bias.")] = Settings.logits,
    entropy: Annotated[float, _method("The weight of the entropy on unlabelled pictures.")] = Settings.entropy,
    augment: Annotated[float, _method("The strength of crops, tilts and light; 0 for none.")] = Settings.augment,
    upright: Annotated[bool, _method("Never turn or mirror: for labels such as left and right.", "--upright")] = False,
    whiten: Annotated[bool, _method("Damp what differs between views of one picture.")] = Settings.whiten,
    scoring: Annotated[Scoring, _method("cosine: to plain class means, with no fitted metric.")] = Settings.scoring,
    steps: Annotated[int | None, _budget("Training steps; by default from 100 to 400, to suit the examples.")] = None,
    minutes: Annotated[float | None, _budget("Cut the training steps short to fit this time.")] = None,
    learning_rate: Annotated[float | None, _budget("The peak rate.")] = None,
    precision: Annotated[Precision, _budget("auto: 16 bits where they are faster.")] = Settings.precision,
) -> None:
    """Adapt the model to your examples, check whether that helped, and write a model that runs without PyTorch.

    Examples:
      lookalike finetune parts.db --out parts-model
      lookalike finetune examples/ --out quick-model --tune head --unlabelled camera/
    """
    arguments = {name: value for name, value in locals().items() if name != "as_json"}
    with progress_bar("Fine-tuning") as progress:
        result = run_finetuning(**arguments, progress=progress)
    for error in result.errors:
        say(error, kind="error")
    if as_json:
        print(json.dumps({"verdict": result.check.verdict, **asdict(result)}, default=str))
    else:
        print(printable(str(result.folder)))
        say(f"To use it: {_next_command(examples, result.folder)}")
    if result.errors:
        raise typer.Exit(PARTLY_DONE)


def _next_command(examples: str, folder: Path) -> str:
    if options.is_labelled_source(examples):
        return shlex.join(["lookalike", "recognize", examples, "PICTURES", "--model", str(folder)])
    gallery = "GALLERY" if is_database_url(examples) else examples  # a URL may hold a password
    return shlex.join(["lookalike", "reembed", gallery, "--model", str(folder)])

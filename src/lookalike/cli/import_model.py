"""The command that makes a model folder of another network."""

import json
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lookalike.cli import options
from lookalike.cli.output import progress_bar, say
from lookalike.core.text import printable
from lookalike.errors import InputError


def _input(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="What the network expects (transformers knows)")


def import_model(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A transformers name or folder, or an ONNX file.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the model goes.")],
    pictures: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help='A labelled folder or CSV list, to set the default threshold for "unknown".'),
    ] = None,
    licence: Annotated[str, typer.Option(metavar="TEXT", help="The network's licence, to record.")] = "not stated",
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    size: Annotated[str | None, _input("One side, or height and width: 224, 256x128.", "PIXELS")] = None,
    mean: Annotated[str | None, _input("Subtracted from the pixels: 0.5, or 0.485,0.456,0.406.", "NUMBERS")] = None,
    deviation: Annotated[str | None, _input("What the pixels are then divided by.", "NUMBERS")] = None,
    channel_order: Annotated[
        Literal["rgb", "bgr", "grey"] | None, _input("By default rgb, or grey for 1 channel.")
    ] = None,
    pixel_range: Annotated[
        int | None, _input("Pixels run to 1 or 255; by default 255 if a mean or deviation is above 1.", "1|255")
    ] = None,
    output: Annotated[
        str | None, _input("The ONNX tensor with the features; by default the first output.", "NAME")
    ] = None,
) -> None:
    """Make a model folder of your own network, for --model in every command. It then runs without PyTorch.

    Examples:
      lookalike import-model microsoft/resnet-50 --out resnet --pictures examples/
      lookalike import-model arcface.onnx --out faces --mean 127.5 --deviation 127.5 --pictures people/
    """
    from lookalike import importing

    with progress_bar("Importing") as progress:
        model = importing.import_model(
            source,
            out,
            pictures=pictures,
            size=_numbers("--size", size, int),
            mean=_numbers("--mean", mean, float),
            deviation=_numbers("--deviation", deviation, float),
            channel_order=channel_order,
            pixel_range=pixel_range,
            output=output,
            licence=licence,
            overwrite=overwrite,
            progress=progress,
        )
    notes = model.manifest.notes
    if as_json:
        print(json.dumps({"folder": model.reference, "dimension": model.dimension} | notes))
        return
    print(printable(model.reference))
    say(f"The model gives {model.dimension} numbers a picture. Its cosine to its source is {notes['agreement']}.")
    say(f"To use it: {shlex.join(['lookalike', 'recognize', 'EXAMPLES', 'PICTURES', '--model', model.reference])}")


def _numbers(option: str, text: str | None, kind: Callable[[str], float]) -> Any:
    if text is None:
        return None
    try:
        numbers = tuple(map(kind, re.split(r"[,x×\s]+", text.strip("[]() "))))
    except ValueError:
        raise InputError(f'{option} is "{text}". Give one number, or several with commas between them.') from None
    return numbers if len(numbers) > 1 else numbers[0]

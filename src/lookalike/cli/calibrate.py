"""The command that learns from real pictures that are not examples."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, cast

import typer

from lookalike.cli import options
from lookalike.cli.output import print_json, progress_bar
from lookalike.tasks.recognition.calibration import LabelsAre


def calibrate(
    gallery: options.GalleryArgument,
    known: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A labelled folder or list of enrolled things.")
    ] = None,
    unknown: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A folder of things that are not enrolled.")
    ] = None,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A folder of any pictures from your camera.")
    ] = None,
    forged: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Forgeries, as LABEL/forged/ or LABEL/. For verify --label.")
    ] = None,
    labels_are: Annotated[
        str | None,
        typer.Option(metavar="individuals|kinds", help="Whether a label is this face, or any scratch."),
    ] = None,
    use_names: Annotated[
        bool | None, typer.Option("--names/--no-names", help="Whether the labels' names count beside their examples.")
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Keep the earlier pictures too, rather than replace them.")
    ] = False,
    false_accept_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="Make this the gallery's default.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget all earlier calibration first.")] = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Learn from real pictures that are not examples. With no option, show the present threshold.

    Unknown pictures make the threshold firm, known ones tune the confidence, and unlabelled ones adapt to your camera.

    Examples:
      lookalike calibrate parts.db --known checked/ --unknown other-parts/
      lookalike calibrate products.db --unlabelled shop-photos/
    """
    opened = options.open_gallery(gallery, model, device)
    with progress_bar("Calibrating") as progress:
        threshold = opened.calibrate(
            known=known,
            unknown=unknown,
            unlabelled=unlabelled,
            forged=forged,
            labels_are=cast(LabelsAre | None, labels_are),
            use_names=use_names,
            add=add,
            false_accept_rate=false_accept_rate,
            reset=reset,
            progress=progress,
        )
    if as_json:
        print_json(asdict(threshold))
    else:
        print(threshold.note)

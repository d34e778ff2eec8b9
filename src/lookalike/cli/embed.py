"""The command that writes vectors for other programs to use."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import exit_status, print_json, progress_bar, say


def embed(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Pictures, or folders of them.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FOLDER", help="The folder of Parquet files to fill.")],
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
    scheduler: options.SchedulerOption = None,
) -> None:
    """Write each picture's vector to Parquet. Run it again to resume, or to catch up with new and changed files.

    Examples:
      lookalike embed photos/ --out vectors.parquet
      lookalike embed /mnt/archive --out vectors.parquet --scheduler tcp://head:8786
    """
    from lookalike.parquet import embed_to_parquet

    with options.running_model(model, device, scheduler) as loaded, progress_bar("Embedding") as progress:
        written = embed_to_parquet(*paths, out=out, model=loaded, progress=progress)
    for error in written.errors:
        say(error, kind="error")
    if as_json:
        print_json(asdict(written))
    else:
        print(f"{written.added:,} added, {written.unchanged:,} unchanged.")
    exit_status(partly_done=bool(written.errors))

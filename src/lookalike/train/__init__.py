"""Training: the only part of lookalike that needs PyTorch. Its output is a model folder."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookalike.errors import require
from lookalike.files import overwriting
from lookalike.train.result import TrainingResult
from lookalike.train.settings import Settings

if TYPE_CHECKING:
    from torch import nn

    from lookalike.datasets.given import LabelledPictures

__all__ = ["TrainingResult", "train"]


def train(
    data: "LabelledPictures",
    out: str | os.PathLike[str],
    *,
    method: str = "prototypical",
    encoder: "str | nn.Module" = "auto",
    name: str | None = None,
    licence: str = "not stated",
    resume: bool = False,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = False,
    **options: Any,
) -> TrainingResult:
    """Learn to compare the kinds of picture in `data`, and write a model folder to `out`.

    Args:
        data: A labelled folder or a zip of one; folders of `WRITER/genuine/` and `WRITER/forged/`; a list of pictures
            or of pairs; a DataFrame or a data set; `(label, picture)` pairs; or `{label: pictures}`.
        out: The folder for the model and its report.
        method: "prototypical", "siamese", "contrastive", "triplet", "matching" or "relation".
        encoder: A name, or a module that maps `[N, channels, height, width]` to vectors or feature maps. A copy of
            it is trained.
        name: The model's name; by default the folder's.
        licence: Recorded in the model.
        resume: Go on from the checkpoint beside `out`.
        overwrite: Replace a model that is in `out` already.
        report: Write report.html into the folder.
        progress: Show a progress bar on standard error.
        options: Those of `lookalike train`, such as `minutes=5`.
    """
    named = isinstance(encoder, str)
    settings = Settings.from_options({"method": method, "encoder": encoder if named else "auto", **options})
    require("torch", "train", "Training")
    from lookalike.train.run import Run, check_output

    folder = Path(out).resolve()
    run = Run(folder, name or folder.name, licence, report=report, progress=progress)
    with overwriting(overwrite):
        check_output(folder, resume=resume)
        return run.execute(data, settings, None if isinstance(encoder, str) else encoder)

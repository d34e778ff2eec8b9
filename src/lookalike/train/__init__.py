"""Training: the only part of lookalike that needs PyTorch. Its output is a model folder."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookalike.errors import require
from lookalike.train.result import TrainingResult
from lookalike.train.settings import Settings

if TYPE_CHECKING:
    from torch import nn

    from lookalike.datasets.labelled import LabelledPicture

__all__ = ["TrainingResult", "train"]


def train(
    data: "str | os.PathLike[str] | Sequence[LabelledPicture]",
    out: str | os.PathLike[str],
    *,
    method: str = "prototypical",
    encoder: "str | nn.Module" = "auto",
    name: str | None = None,
    licence: str = "not stated",
    resume: bool = False,
    report: bool = True,
    progress: bool = False,
    **options: Any,
) -> TrainingResult:
    """Learn to compare the kinds of picture in `data`, and write a model folder to `out`.

    `data` is a labelled folder, a CSV list or one of Omniglot's zips. `encoder` is a name, or a module that maps
    `[N, channels, size, size]` to vectors or feature maps; a copy of it is trained. `options` are those of
    `lookalike train`, such as `minutes=5`.
    """
    named = isinstance(encoder, str)
    settings = Settings.from_options({"method": method, "encoder": encoder if named else "auto", **options})
    require("torch", "train", "Training")
    from lookalike.train.run import Run

    folder = Path(out).resolve()
    run = Run(folder, name or folder.name, licence, resume=resume, report=report, progress=progress)
    return run.execute(data, settings, None if isinstance(encoder, str) else encoder)

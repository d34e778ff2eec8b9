"""Fine-tune a pretrained model on the examples that it will recognise against (Chen 2019; Dhillon 2020)."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookalike.errors import require
from lookalike.files import overwriting
from lookalike.train.finetune.result import Check, FinetuningResult
from lookalike.train.finetune.settings import Settings

if TYPE_CHECKING:
    from lookalike.core.progress import Progress
    from lookalike.datasets.given import LabelledPictures, Pictures
    from lookalike.gallery import Gallery

__all__ = ["Check", "FinetuningResult", "finetune"]


def finetune(
    examples: "Gallery | LabelledPictures",
    out: str | os.PathLike[str],
    *,
    unlabelled: "Pictures | None" = None,
    model: str | None = None,
    overwrite: bool = False,
    progress: "Progress | None" = None,
    **options: Any,
) -> FinetuningResult:
    """Adapt a DINOv2 model to `examples`, and write to `out` a model folder that still accepts new labels.

    Args:
        examples: A gallery or its location, a labelled folder, a CSV list, or `{label: [pictures]}`.
        out: The model folder.
        unlabelled: More pictures of the same labels, unsorted.
        model: The catalogue model to start from; by default the gallery's own.
        overwrite: Replace a model that is in `out` already.
        progress: Called with the work done and its total.
        options: Those of `lookalike finetune`, such as `tune="head"`.
    """
    settings = Settings.from_options(options)
    require("torch", "train", "Fine-tuning")
    from lookalike.train.finetune.run import run

    with overwriting(overwrite):
        return run(examples, Path(out).resolve(), unlabelled, model, settings, progress or (lambda done, total: None))

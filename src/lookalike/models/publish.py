"""Turn exported graphs into a model folder."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.examples import Examples
from lookalike.core.progress import Progress, tracked
from lookalike.images import ImageSource
from lookalike.models.folders import staged_model_folder
from lookalike.models.heads import Pooling, ScoreScale
from lookalike.models.manifest import ENCODER, HEAD, Manifest
from lookalike.models.model import Model
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.runtime import open_session

_NOT_YET_MEASURED = ScoreScale(0, 1)


def publish_model(
    out: str | os.PathLike[str],
    *,
    name: str,
    licence: str,
    preprocessing: Preprocessing,
    encoder: bytes,
    head: str,
    pooling: Pooling = "prototype",
    head_graph: bytes | None = None,
    temperature: float = 1.0,
    batch_size: int = 32,
    pictures: Sequence[ImageSource] = (),
    labels: Sequence[Any] = (),
    calibration: ScoreScale | None = None,
    notes: dict[str, Any] | None = None,
    dimension: int | None = None,
    check: Callable[[Model], dict[str, Any]] | None = None,
    progress: Progress | None = None,
) -> Model:
    """Write a model folder, whole or not at all. Arguments that are not described are the fields of `Manifest`.

    Args:
        out: The folder.
        encoder: The graph that `Encoder.open_vectors` describes.
        head_graph: The graph that `Encoder.open_head` describes.
        pictures: Held out from any training. The default calibration is measured on them, unless one is given.
        labels: One for each picture.
        dimension: By default the graph is run to find it.
        check: Tries the model before it is put in place. It raises, or returns more notes.
        progress: Called with the pictures embedded and their total.
    """
    with staged_model_folder(Path(out)) as staging:
        (staging / ENCODER).write_bytes(encoder)
        if head_graph:
            (staging / HEAD).write_bytes(head_graph)
        blank = np.zeros((1, *preprocessing.shape), np.uint8)
        manifest = Manifest(
            name=name,
            licence=licence,
            dimension=dimension or open_session(staging / ENCODER).run(["vector"], {"pixels": blank})[0].shape[1],
            preprocessing=preprocessing,
            head=head,
            pooling=pooling,
            calibration=calibration or _NOT_YET_MEASURED,
            temperature=temperature,
            batch_size=batch_size,
            notes=notes or {},
        )
        manifest.write(staging)
        if check or calibration is None:
            model = Model.load(staging, cache=False)
            notes = manifest.notes | (check(model) if check else {})
            if calibration is None:
                examples = Examples.group(model.embed(tracked(pictures, len(pictures), progress)), labels)
                calibration = ScoreScale.measure(model.head, [examples])
            replace(manifest, calibration=calibration, notes=notes).write(staging)
    return Model.load(Path(out))

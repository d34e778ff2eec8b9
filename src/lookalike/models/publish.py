"""Turn exported graphs into a model folder."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.images import ImageSource
from lookalike.models.folders import staged_model_folder
from lookalike.models.manifest import ENCODER, HEAD, Manifest
from lookalike.models.model import Model
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.runtime import open_session
from lookalike.recognition import measure_defaults
from lookalike.recognition.calibration import Defaults
from lookalike.recognition.heads import Examples, Pooling

_NOT_YET_MEASURED = Defaults(0, 1, 1, (0, 0, 0), (0, 0))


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
    calibration: Defaults | None = None,
    notes: dict[str, Any] | None = None,
) -> Model:
    """Write the folder, with a default calibration measured on held-out `pictures` unless one is given."""
    with staged_model_folder(Path(out)) as staging:
        (staging / ENCODER).write_bytes(encoder)
        if head_graph:
            (staging / HEAD).write_bytes(head_graph)
        blank = np.zeros((1, *preprocessing.shape), np.uint8)
        manifest = Manifest(
            name=name,
            licence=licence,
            dimension=open_session(staging / ENCODER).run(["vector"], {"pixels": blank})[0].shape[1],
            preprocessing=preprocessing,
            head=head,
            pooling=pooling,
            calibration=calibration or _NOT_YET_MEASURED,
            temperature=temperature,
            batch_size=batch_size,
            notes=notes or {},
        )
        manifest.write(staging)
        if calibration is None:
            model = Model.load(staging, cache=False)
            measured = measure_defaults(model.head, [Examples.group(model.embed(pictures), labels)])
            replace(manifest, calibration=measured).write(staging)
    return Model.load(Path(out))

"""Bring your own network: make a model folder of it, which runs in every command without PyTorch."""

import logging
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lookalike.collection import given
from lookalike.collection.enrolment import Progress
from lookalike.core.arrays import Vectors, unit
from lookalike.errors import InputError, ModelError, require
from lookalike.images import as_many, load_picture
from lookalike.importing.network import ByChannel, ChannelOrder, InputFormat, Network, Size
from lookalike.importing.onnx_file import read_onnx
from lookalike.importing.samples import Samples, drawn_samples, read_samples
from lookalike.importing.wrapping import wrap
from lookalike.models import Model
from lookalike.models.folders import check_destination
from lookalike.models.manifest import ENCODER, MANIFEST
from lookalike.models.publish import publish_model

__all__ = ["import_model"]

logger = logging.getLogger(__name__)

_LEAST_AGREEMENT = 0.999


def import_model(
    source: str | os.PathLike[str] | Any,
    out: str | os.PathLike[str],
    *,
    pictures: given.LabelledPictures | given.Pictures | None = None,
    size: Size | None = None,
    mean: ByChannel | None = None,
    deviation: ByChannel | None = None,
    channel_order: ChannelOrder | None = None,
    pixel_range: int | None = None,
    output: str | None = None,
    name: str | None = None,
    licence: str = "not stated",
    progress: Progress | None = None,
) -> Model:
    """Write a model folder, and return its model.

    A transformers model brings its own preprocessing. Any other needs `mean`, `deviation` and, unless an ONNX graph
    fixes it, `size`.

    Args:
        source: A transformers name or folder, an ONNX file, or a `torch.nn.Module` that maps
            `[N, channels, height, width]` to vectors, tokens or a feature map.
        out: The model folder. An earlier model in it is replaced.
        pictures: Pictures like those that it will see, for its default calibration: a labelled folder, a CSV list,
            `{label: [pictures]}`, or a list of pictures of different things. Without them, drawn shapes stand in.
        size: The side, or (height, width), to which pictures are stretched.
        mean: Subtracted from the pixels: one number, or one for each channel in the network's order.
        deviation: What the pixels are then divided by.
        channel_order: "rgb", "bgr" or "grey". By default "rgb", or "grey" if an ONNX graph takes one channel.
        pixel_range: Whether pixels run to 1 or to 255 before that. By default 255 if a mean or deviation is above 1.
        output: The ONNX output or inner tensor that holds the features; by default the first output.
        name: For the manifest; by default the folder's.
        licence: For the manifest.
        progress: Called with the calibration pictures embedded and their total.
    """
    folder, stated = Path(out).resolve(), InputFormat(size, mean, deviation, channel_order, pixel_range)
    check_destination(folder)
    samples = drawn_samples() if pictures is None else _samples(pictures)
    # In other proportions than the network's, so that a wrong crop shows.
    trials = [
        load_picture(picture, at_least=400).convert("RGB").resize((400, 300))
        for _, picture in (samples[0], samples[-1])
    ]
    network = _network(source, stated, output, trials)
    preprocessing, expected = network.input.preprocessing, network.expected
    wrapped = wrap(network, np.stack([preprocessing.apply(picture) for picture in trials]))
    notes: dict[str, Any] = {
        "imported_from": _described(source),
        "input": {key: np.asarray(value).tolist() for key, value in asdict(network.input).items()},
        "calibrated_on": "drawn shapes" if pictures is None else f"{len(samples)} pictures",
    }
    del network  # its weights are held twice over
    model = publish_model(
        folder,
        name=name or folder.name,
        licence=licence,
        preprocessing=preprocessing,
        encoder=wrapped.graph,
        head="adaptive",
        batch_size=wrapped.batch_size,
        pictures=[picture for _, picture in samples],
        labels=[label for label, _ in samples],
        notes=notes,
        dimension=wrapped.dimension,
        check=lambda model: {} if expected is None else {"agreement": _agreement(model.embed(trials), expected)},
        progress=progress,
    )
    if pictures is None:
        logger.warning(
            'No pictures were given, so the default threshold for "unknown" comes from drawn shapes and may be far '
            "off. Import again with --pictures FOLDER, which holds a folder of pictures for each label."
        )
    return model


def _samples(pictures: Any) -> Samples:
    if isinstance(pictures, str | os.PathLike | Mapping):
        return read_samples(given.labelled(pictures))
    return read_samples([(str(number), picture) for number, picture in enumerate(as_many(pictures))])


def _network(source: Any, stated: InputFormat, output: str | None, trials: list[Image.Image]) -> Network:
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.is_file():
        return read_onnx(path, stated, output)
    if path and not path.exists() and (path.suffix.lower() == ".onnx" or path.is_absolute() or path is source):
        raise InputError(f"{path} does not exist. Check the path.")
    if path and (path / MANIFEST).is_file() and (path / ENCODER).is_file():
        raise InputError(f"{path} is a model folder already. Give it to any command: --model {path}")
    if path and path.is_dir() and not (path / "config.json").exists():
        graphs = ", ".join(str(file) for file in sorted(path.glob("*.onnx")))
        raise InputError(
            f"{path} has no config.json, so it is no transformers model. Give an ONNX file: {graphs or 'it has none'}."
        )
    if output:
        raise InputError("Only an ONNX file has named outputs. Leave out --output.")
    require("torch", "import", "Importing a PyTorch network")
    if path is None:
        from lookalike.importing.pytorch import trace_module

        return trace_module(source, stated, trials)
    require("transformers", "import", "Importing a transformers model")
    from lookalike.importing.hugging_face import trace_transformers

    return trace_transformers(os.fspath(source), stated, trials)


def _described(source: Any) -> str:
    """Without a local path, since model folders are handed on."""
    if not isinstance(source, str | os.PathLike):
        return type(source).__name__
    return Path(source).resolve().name if Path(source).exists() else os.fspath(source)


def _agreement(ours: Vectors, theirs: Vectors) -> float:
    cosine = float((ours * unit(theirs)).sum(1).min()) if ours.shape == theirs.shape else 0.0
    if not cosine >= _LEAST_AGREEMENT:
        raise ModelError(
            f"The imported network disagrees with its source (cosine {cosine:.4f}), so no model was written.\n"
            "A network must not branch on its input or be random. If its image processor does more than resize, crop "
            "and normalise, give --size, --mean and --deviation instead."
        )
    return round(cosine, 6)

"""Bring your own network: make a model folder of it, which runs in every command without PyTorch."""

import logging
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.progress import Progress
from lookalike.datasets import given
from lookalike.errors import InputError, ModelError, require
from lookalike.files import overwriting
from lookalike.images import load_picture
from lookalike.importing.network import ByChannel, ChannelOrder, InputFormat, Network, Size, agreement
from lookalike.importing.onnx_file import read_onnx
from lookalike.importing.samples import read_samples
from lookalike.importing.wrapping import LEAST_AGREEMENT, wrap
from lookalike.models import Model
from lookalike.models.folders import check_destination
from lookalike.models.manifest import ENCODER, MANIFEST
from lookalike.models.publish import publish_model

__all__ = ["import_model"]

logger = logging.getLogger(__name__)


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
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Model:
    """Write a model folder whose vectors agree with the source's own, and return its model.

    A transformers model brings its own preprocessing. Any other needs `mean`, `deviation` and, unless an ONNX graph
    fixes it, `size`.

    Args:
        source: A transformers name or folder, an ONNX file, or a `torch.nn.Module` that maps
            `[N, channels, height, width]` to vectors, tokens or a feature map.
        out: The model folder.
        pictures: Pictures like those that it will see, for its default calibration: a labelled folder, a CSV list,
            `{label: [pictures]}`, or a list of pictures of different things. Without them, general pictures stand in.
        size: The side, or (height, width), to which pictures are stretched.
        mean: Subtracted from the pixels: one number, or one for each channel in the network's order.
        deviation: What the pixels are then divided by.
        channel_order: "rgb", "bgr" or "grey". By default "rgb", or "grey" if an ONNX graph takes one channel.
        pixel_range: Whether pixels run to 1 or to 255 before that. By default 255 if a mean or deviation is above 1.
        output: The ONNX output or inner tensor that holds the features; by default the first output.
        name: For the manifest; by default the folder's.
        licence: For the manifest.
        overwrite: Replace a model that is in `out` already.
        progress: Called with the calibration pictures embedded and their total.
    """
    folder, stated = Path(out).resolve(), InputFormat(size, mean, deviation, channel_order, pixel_range)
    with overwriting(overwrite):
        check_destination(folder)
        labels, samples = zip(*read_samples(pictures), strict=True)
        # In other proportions than the network's, so that a wrong crop shows.
        trials = [load_picture(picture, at_least=400).resize((400, 300)) for picture in (samples[0], samples[-1])]
        network = _network(source, stated, output)
        form, wrapped = network.input, wrap(network, trials)
        del network  # it holds the weights twice more
        model = publish_model(
            folder,
            name=name or folder.name,
            licence=licence,
            preprocessing=form.preprocessing,
            encoder=wrapped.graph,
            head="adaptive",
            batch_size=wrapped.batch_size,
            pictures=samples,
            labels=labels,
            notes={
                "imported_from": _described(source),
                "input": {key: np.asarray(value).tolist() for key, value in asdict(form).items()},
                "calibrated_on": "general pictures" if pictures is None else f"{len(samples)} pictures",
            },
            dimension=wrapped.expected.shape[1],
            check=lambda model: {"agreement": _checked(agreement(model.embed(trials), wrapped.expected))},
            progress=progress,
        )
    if pictures is None:
        logger.warning(
            'No pictures were given, so the default threshold for "unknown" comes from general ones and may be '
            "off. Import again with --pictures FOLDER, which holds a folder of pictures for each label."
        )
    return model


def _network(source: Any, stated: InputFormat, output: str | None) -> Network:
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

        return trace_module(source, stated)
    require("transformers", "import", "Importing a transformers model")
    from lookalike.importing.hugging_face import trace_transformers

    return trace_transformers(os.fspath(source), stated)


def _described(source: Any) -> str:
    """Without a local path, since model folders are handed on."""
    if not isinstance(source, str | os.PathLike):
        return type(source).__name__
    return Path(source).resolve().name if Path(source).exists() else os.fspath(source)


def _checked(cosine: float) -> float:
    if not cosine >= LEAST_AGREEMENT:
        raise ModelError(
            f"The imported network disagrees with its source (cosine {cosine:.4f}), so no model was written.\n"
            "A network must not branch on its input or be random. For a transformers model, leave out options that "
            "contradict its image processor, and give --size if that does more than resize and crop."
        )
    return round(cosine, 6)

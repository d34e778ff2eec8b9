"""Trace a vision model of the transformers library, with the preprocessing that it was published with."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from huggingface_hub import constants
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.errors import ModelError
from lookalike.importing.network import InputFormat, Network
from lookalike.importing.pytorch import trace

_COARSEST_STRIDE = 16
_UNCROPPED_FROM = 384  # the size from which ConvNeXt's and ResNet's processor ignores its `crop_pct`


def trace_transformers(source: str, given: InputFormat, trials: list[Image.Image]) -> Network:
    constants.HF_HUB_DISABLE_TELEMETRY = True
    with _quiet():
        model, missing = _load(source)
        processor = None if given.size and given.mean is not None else _load_processor(source)
        form = given.over(_input_format(processor) if processor else InputFormat())
        form.require_whole()
        numbers = None
        if processor and given == InputFormat():
            numbers = processor(trials, return_tensors="pt")["pixel_values"]
        return trace(_Features(model, has_pooler=not missing), form, trials, numbers)


class _Features(nn.Module):
    """The pooled output or the class token and, where the model has one, a middle layer as a feature map."""

    def __init__(self, model: Any, has_pooler: bool) -> None:
        super().__init__()
        self.model, self.has_pooler = model, has_pooler
        self.patch = getattr(getattr(model.config, "vision_config", model.config), "patch_size", None)

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        run = getattr(self.model, "get_image_features", self.model)  # CLIP and its kin also hold a text model
        takes = inspect.signature(self.model.forward).parameters
        options = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in takes else {}
        output = run(pixel_values=pictures, output_hidden_states=True, return_dict=True, **options)
        pooled = output.get("pooler_output") if self.has_pooler else None
        features = output.last_hidden_state if pooled is None else pooled.flatten(1)
        feature_map = self._feature_map(output.get("hidden_states") or (), *pictures.shape[2:])
        return (features,) if feature_map is None else (features, feature_map)

    def _feature_map(self, layers: tuple[Tensor, ...], height: int, width: int) -> Tensor | None:
        if maps := [layer for layer in layers if layer.ndim == 4 and layer.shape[2] * _COARSEST_STRIDE >= height]:
            return maps[-1]
        if not layers or not isinstance(self.patch, int):
            return None
        tokens, rows, columns = layers[2 * len(layers) // 3], height // self.patch, width // self.patch
        if tokens.ndim != 3 or tokens.shape[1] < rows * columns:
            return None
        patches = F.layer_norm(tokens[:, -rows * columns :], [int(tokens.shape[2])])
        return patches.transpose(1, 2).reshape(tokens.shape[0], -1, rows, columns)


def _load(source: str) -> tuple[Any, list[str]]:
    """Also returns the weights that the checkpoint lacks. A classifier's has no pooler, which would then be random."""
    try:
        model, report = transformers.AutoModel.from_pretrained(
            source, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    except Exception as error:  # the library raises its own errors, the hub's and the system's
        raise ModelError(
            f'"{source}" cannot be loaded by transformers: {_first_line(error)}\n'
            "Check the name or the path, and the connection. A model that needs code of its own is not run: load it "
            "in Python and give the module to lookalike.importing.import_model."
        ) from error
    if "pixel_values" not in inspect.signature(model.forward).parameters:
        raise ModelError(f'"{source}" is a {type(model).__name__}, which takes no pictures. Give a vision model.')
    missing = sorted(report["missing_keys"])
    if needed := [name for name in missing if "pooler" not in name and "mask_token" not in name]:
        raise ModelError(f'"{source}" lacks weights that {type(model).__name__} needs, such as {needed[0]}.')
    return model, [name for name in missing if "pooler" in name]


def _load_processor(source: str) -> Any:
    try:
        return transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False, backend="pil")
    except Exception as error:
        raise ModelError(
            f'"{source}" has no image processor that loads: {_first_line(error)}\n'
            "Give --size, --mean and --deviation from its documentation."
        ) from error


def _input_format(processor: Any) -> InputFormat:
    settings = processor.to_dict()
    resized, crop = _size(settings.get("size")), None
    if settings.get("do_center_crop"):
        crop = _size(settings.get("crop_size"))
    elif settings.get("crop_pct") and isinstance(resized, int) and resized < _UNCROPPED_FROM:
        resized, crop = int(resized / settings["crop_pct"]), resized
    is_normalised = settings.get("do_normalize")
    resample = Image.Resampling(settings.get("resample") or Image.Resampling.BILINEAR).name.lower()
    return InputFormat(
        size=crop or resized,
        mean=settings["image_mean"] if is_normalised else 0,
        deviation=settings["image_std"] if is_normalised else 1,
        channel_order="bgr" if settings.get("do_flip_channel_order") else "rgb",
        pixel_range=1 if settings.get("do_rescale") else 255,
        resample=resample if resample != "hamming" else "bilinear",  # type: ignore[arg-type]
        crop_from=resized if crop else None,
    )


def _size(size: dict[str, int] | None) -> int | tuple[int, int] | None:
    if size and size.get("height"):
        return size["height"], size["width"]
    return size.get("shortest_edge") if size else None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Its report of unused classifier weights would read as a fault."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)

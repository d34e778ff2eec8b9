"""Trace a vision model of the transformers library, with the preprocessing that it was published with."""

import contextlib
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
import transformers
from huggingface_hub import constants
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.errors import ModelError
from lookalike.importing.network import Floats, InputFormat, Network
from lookalike.importing.pytorch import trace

_COARSEST_STRIDE = 16
_UNCROPPED_FROM = 384  # the size from which ConvNeXt's and ResNet's processor ignores its `crop_pct`


def trace_transformers(source: str, given: InputFormat) -> Network:
    constants.HF_HUB_DISABLE_TELEMETRY = True
    with _quiet():
        module, processor = _load(source), _load_processor(source, given)
        form = given.over(_input_format(processor) if processor else InputFormat())
        network = trace(module, form)

    def prepare(pictures: list[Image.Image]) -> Floats:
        if given.size is None:
            return _processed(processor, pictures)
        stretched = [Image.fromarray(form.preprocessing.apply(picture).squeeze()) for picture in pictures]
        return _processed(processor, stretched, do_resize=False, do_center_crop=False)

    return replace(network, prepare=prepare if processor else None)


class _Features(nn.Module):
    """The pooled output or the tokens and, where the model has one, a middle layer as a feature map."""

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
        layers = output.get("reshaped_hidden_states") or output.get("hidden_states") or ()
        feature_map = self._feature_map(layers, *pictures.shape[2:])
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


def _load(source: str) -> _Features:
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
    takes, missing = inspect.signature(model.forward).parameters, sorted(report["missing_keys"])
    if "pixel_values" not in takes or "spatial_shapes" in takes:
        raise ModelError(f'"{source}" is a {type(model).__name__}, which takes no whole pictures. Give another model.')
    if needed := [name for name in missing if "pooler" not in name and "mask_token" not in name]:
        raise ModelError(f'"{source}" lacks weights that {type(model).__name__} needs, such as {needed[0]}.')
    if model.config.model_type == "vit_mae":  # it would drop most patches at random
        model.embeddings.random_masking = lambda patches, *_: (patches, None, None)
    return _Features(model, has_pooler=not any("pooler" in name for name in missing))  # a classifier's would be random


def _load_processor(source: str, given: InputFormat) -> Any:
    """None if there is none, and the user has said all that it would."""
    try:
        settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(source)
        if settings.get("image_processor_type", "").startswith("DINOv3"):  # it needs torchvision, for ViT's steps
            return transformers.ViTImageProcessorPil.from_dict(settings)
        return transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False, backend="pil")
    except Exception as error:
        if given.size and given.mean is not None:
            return None
        raise ModelError(
            f'"{source}" has no image processor that loads: {_first_line(error)}\n'
            "Give --size, --mean and --deviation from its documentation."
        ) from error


def _input_format(processor: Any) -> InputFormat:
    """Measured on plain colours, since settings mislead: EfficientNet's processor divides by its deviation twice."""
    colours = [Image.new("RGB", (400, 200), colour) for colour in ("black", "white", "red")]
    numbers, uncropped = _processed(processor, colours), _processed(processor, colours[:1], do_center_crop=False)
    (height, width), resized = numbers.shape[2:], uncropped.shape[2:]
    crop_from = None if resized == (height, width) else resized[0] if resized[1] == 2 * resized[0] else resized
    if not crop_from and getattr(processor, "crop_pct", None) and height < _UNCROPPED_FROM:  # it crops as it resizes
        crop_from = int(height / processor.crop_pct)
    black, white, red = numbers[..., height // 2, width // 2].astype(float)
    resample = Image.Resampling(processor.resample or Image.Resampling.BILINEAR).name.lower()
    return InputFormat(
        size=height if height == width else (height, width),
        mean=[float(f"{value:.6g}") for value in black / (black - white)],
        deviation=[float(f"{value:.6g}") for value in 1 / (white - black)],
        channel_order="grey" if len(red) == 1 else "rgb" if red[0] > black[0] else "bgr",
        pixel_range=1,
        resample=resample if resample != "hamming" else "bilinear",  # type: ignore[arg-type]
        crop_from=crop_from,
    )


def _processed(processor: Any, pictures: list[Image.Image], **options: bool) -> Floats:
    return processor(pictures, return_tensors="pt", **options)["pixel_values"].float().numpy()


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

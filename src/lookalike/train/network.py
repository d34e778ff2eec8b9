"""An input layer, an encoder and a method, joined into the one module that is trained and then exported."""

import copy

import torch
from torch import Tensor, nn

from lookalike.errors import InputError
from lookalike.train.data.augmentation import Distortion
from lookalike.train.methods import build_method
from lookalike.train.networks.encoders import build_encoder
from lookalike.train.networks.inputs import input_for, orientations
from lookalike.train.settings import Settings


class Network(nn.Module):
    """Calling it gives a batch's loss. `embed` and `scores` are the model as it is used."""

    def __init__(self, settings: Settings, own_encoder: nn.Module | None = None) -> None:
        super().__init__()
        self.preprocessing, self.input_layer = input_for(settings)
        shape = (3 if settings.encoder == "dinov2" else self.preprocessing.channels, *settings.frame)
        self.branches = nn.ModuleList(
            build_encoder(settings, shape[0]) if own_encoder is None else copy.deepcopy(own_encoder)
            for _ in range(2 if settings.unshared else 1)
        )
        self.half_type: torch.dtype | None = None
        """The 16-bit type that the encoder computes in, if any."""
        self.method = build_method(self._feature_shape(*shape), settings)

    def forward(self, pixels: Tensor, labels: Tensor, distortion: Distortion | None) -> Tensor:
        vectors = self._vectors(self.input_layer(pixels, distortion))
        with self._autocast(pixels, self.method.mixed_precision):
            return self.method.loss(vectors, labels)

    def embed(self, pixels: Tensor, views: int = 1) -> Tensor:
        """`[N, views × D]`: the vectors of each picture in several orientations, side by side.

        A network that learnt turned classes as new ones is in effect another model in each, so this is an ensemble.
        """
        vectors = self._vectors(orientations(self.input_layer(pixels), views))
        return vectors.reshape(pixels.shape[0], views * vectors.shape[1])

    def scores(self, queries: Tensor, references: Tensor, views: int = 1) -> Tensor:
        pairs = zip(queries.chunk(views, dim=1), references.chunk(views, dim=1), strict=True)
        return torch.stack([self.method.scores(*pair) for pair in pairs]).mean(0)

    def _vectors(self, pictures: Tensor) -> Tensor:
        if not torch.jit.is_tracing():
            pictures = pictures.to(memory_format=torch.channels_last)
        with self._autocast(pictures, True):
            features = self._features(pictures)
        return self.method.represent(features.float())

    def _features(self, pictures: Tensor) -> Tensor:
        return torch.cat([branch(pictures) for branch in self.branches], dim=1)

    def _autocast(self, tensor: Tensor, wanted: bool) -> torch.autocast:
        return torch.autocast(tensor.device.type, self.half_type, enabled=wanted and self.half_type is not None)

    @torch.no_grad()
    def _feature_shape(self, channels: int, height: int, width: int) -> tuple[int, ...]:
        wanted = f"The encoder must map [N, {channels}, {height}, {width}] to [N, D] or [N, C, H, W]"
        try:
            shape = self.eval()._features(torch.zeros(2, channels, height, width)).shape
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"{wanted}, but failed: {error}\nSet size and kind to what it expects.") from error
        if len(shape) not in (2, 4) or shape[0] != 2:
            raise InputError(f"{wanted}, but gave {list(shape)} for N = 2.")
        return tuple(shape[1:])

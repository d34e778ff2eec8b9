"""DINOv2 as an `Encoder`. Its graphs are built from the official weights on first use."""

import hashlib
import logging
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from lookalike.errors import InputError
from lookalike.models.dinov2.checkpoints import DEPTH, PATCH, download_weights
from lookalike.models.dinov2.recipe import Recipe
from lookalike.models.graph_cache import cached_graph
from lookalike.models.manifest import Manifest
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.profile import PatchProfile, Profile
from lookalike.models.runtime import GPU_BATCH_SIZE, Device, Session, open_session
from lookalike.tasks.recognition import Defaults

if TYPE_CHECKING:
    from lookalike.models.dinov2.transformer import Weights

logger = logging.getLogger(__name__)

_PRECISION = {"cpu": "int8", "cuda": "float32"}
_PROFILE = Profile(patches=PatchProfile(blocks=(6, 9)))


@dataclass(frozen=True)
class Pretrained:
    reference: str
    recipe: Recipe
    calibration: Defaults
    profile: Profile = _PROFILE

    @property
    def manifest(self) -> Manifest:
        return Manifest(
            name=self.reference,
            licence="Apache-2.0",
            dimension=3 * self.recipe.checkpoint.width,
            preprocessing=Preprocessing(self.recipe.size),
            head="adaptive",
            pooling="prototype",
            calibration=self.calibration,
            batch_size=1,
            notes={"recipe": asdict(self.recipe)},
        )

    @property
    def fingerprint(self) -> str:
        recipe = self.recipe
        parts = (recipe.checkpoint.sha256, recipe.size, recipe.middle_block, recipe.kept_patches, recipe.centre_spread)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def batch_size(self, device: Device) -> int:
        return 1 if device == "cpu" else GPU_BATCH_SIZE

    def open_vectors(self, device: Device) -> Session:
        def build() -> bytes:
            from lookalike.models.dinov2.vector_graph import build_encoder

            return build_encoder(self._weights(), self.recipe, int8=device == "cpu")

        name = f"{self.reference}-{_PRECISION[device]}-{self.fingerprint[:12]}"
        return open_session(cached_graph(name, build), device)

    def open_patches(self, blocks: tuple[int, ...] | None, device: Device) -> PatchEncoder:
        checkpoint, chosen = self.recipe.checkpoint, blocks or (self.recipe.middle_block,)
        if list(chosen) != sorted(set(chosen) & set(range(1, DEPTH + 1))):
            raise InputError(f"The blocks are {chosen}; they must rise, from 1 to at most {DEPTH}.")

        def build() -> bytes:
            from lookalike.models.dinov2.patch_graph import build_patch_encoder

            return build_patch_encoder(self._weights(), checkpoint, chosen, int8=device == "cpu")

        name = f"patches-{'-'.join(map(str, chosen))}-{_PRECISION[device]}-{checkpoint.sha256[:12]}"
        return PatchEncoder(open_session(cached_graph(name, build), device), PATCH)

    def open_head(self) -> None:
        return None

    def _weights(self) -> "Weights":
        from safetensors.numpy import load_file

        logger.info("Preparing the model %s from %s (once).", self.reference, self.recipe.checkpoint.repository)
        return load_file(download_weights(self.recipe.checkpoint))

"""DINOv2, alone or joined with SigLIP 2, as an `Encoder`. Its graphs are built from the weights on first use."""

import hashlib
import logging
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.errors import InputError
from lookalike.models import siglip
from lookalike.models.decisions import GENERAL, JOINED
from lookalike.models.dinov2.checkpoints import DEPTH, PATCH, SMALL
from lookalike.models.dinov2.recipe import Recipe
from lookalike.models.graph_cache import cached_graph
from lookalike.models.heads import ScoreScale
from lookalike.models.manifest import Manifest
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.profile import FindingProfile, PatchProfile, Profile
from lookalike.models.runtime import GPU_BATCH_SIZE, Device, Session, open_session
from lookalike.models.siglip.text import TextEncoder
from lookalike.models.weights import Weights, fetch, read_weights

logger = logging.getLogger(__name__)

LIGHT = "dinov2-small"
_ADVICE = f"The light choice is --model {LIGHT}: 88 MB and several times as fast, but less accurate."
_PRECISION = {"cpu": "int8", "cuda": "float32"}
_PATCHES = PatchProfile(blocks=(6, 9, 10))
_FINDER = Path(__file__).parent / "builtin" / "finder"
FINDING = FindingProfile(
    blocks=(3, 6, 9, 12),
    proposer=_FINDER / "proposer.onnx",
    whitenings=(_FINDER / "appearance.npz", _FINDER / "semantics.npz"),
    colour_weight=40,
    semantic_weight=0.7,
    own_weights=(-8.92, 0.63, 8.52, -1.2, 3.36, 5.17, -4.33, 4.46, 0.42, -1.17),
    # The weight for blending in was raised by hand from 5.4, when small things came to count as blending in.
    joint_weights=(-11.16, 0.54, 11.18, -0.88, 4.25, 3.73, -1.06, 6.1, 1.31, -1.71, -3.99, -4.11),
    naming_weights=(-0.15, 0.7, 0.73, 0.82, 0.11),
)
"""For DINOv2-small's patches."""
_FINDING_JOINED = replace(FINDING, naming_weights=(-0.46, 0.73, 0.09, 1.13, 0.16))  # its crops' names count for more


@dataclass(frozen=True)
class Pretrained:
    reference: str
    recipe: Recipe
    calibration: ScoreScale
    siglip_weight: float = 0.0
    """The length of SigLIP 2's part of the vector, where DINOv2's is 1."""

    @property
    def manifest(self) -> Manifest:
        return Manifest(
            name=self.reference,
            licence="Apache-2.0",
            dimension=self.recipe.dimension + siglip.WIDTH * bool(self.siglip_weight),
            preprocessing=Preprocessing(siglip.SIZE if self.siglip_weight else self.recipe.size),
            head="adaptive",
            pooling="prototype",
            calibration=self.calibration,
            batch_size=1,
            notes={"recipe": asdict(self.recipe)},
        )

    @property
    def profile(self) -> Profile:
        is_joined = bool(self.siglip_weight)
        finding = _FINDING_JOINED if is_joined else FINDING if self.recipe.checkpoint == SMALL else None
        return Profile(_PATCHES, decision=JOINED if is_joined else GENERAL, finding=finding, reads_names=is_joined)

    @property
    def fingerprint(self) -> str:
        recipe = self.recipe
        parts = (recipe.checkpoint.sha256, recipe.size, recipe.middle_block, recipe.kept_patches, recipe.centre_spread)
        joined = (siglip.WEIGHTS.sha256, self.siglip_weight) if self.siglip_weight else ()
        return hashlib.sha256(repr(parts + joined).encode()).hexdigest()

    def batch_size(self, device: Device) -> int:
        return 1 if device == "cpu" else GPU_BATCH_SIZE

    def open_vectors(self, device: Device) -> Session:
        name = f"{self.reference}-{_PRECISION[device]}-{self.fingerprint[:12]}"
        return open_session(cached_graph(name, lambda: self.build(int8=device == "cpu")), device)

    def open_patches(self, blocks: tuple[int, ...] | None, device: Device) -> PatchEncoder:
        checkpoint, chosen = self.recipe.checkpoint, blocks or (self.recipe.middle_block,)
        if list(chosen) != sorted(set(chosen) & set(range(1, DEPTH + 1))):
            raise InputError(f"The blocks are {chosen}; they must rise, from 1 to at most {DEPTH}.")

        def build() -> bytes:
            from lookalike.models.dinov2.patch_graph import build_patch_encoder

            return build_patch_encoder(read_weights(fetch([checkpoint])[0]), checkpoint, chosen, int8=device == "cpu")

        name = f"patches-{'-'.join(map(str, chosen))}-{_PRECISION[device]}-{checkpoint.sha256[:12]}"
        return PatchEncoder(open_session(cached_graph(name, build), device), PATCH)

    def open_texts(self) -> Callable[[str], Vectors] | None:
        if not self.siglip_weight:
            return None
        encode, scale = TextEncoder(_ADVICE), math.hypot(1, self.siglip_weight) / self.siglip_weight
        return lambda name: np.pad(scale * encode(name), (self.recipe.dimension, 0))

    def open_head(self) -> None:
        return None

    def build(self, *, int8: bool = True, tuned: Weights | None = None, projection: Vectors | None = None) -> bytes:
        """Serialise the graph that `open_vectors` opens. It also gives "patches" `[N, G, G, W]`, from DINOv2.

        Args:
            int8: Whether to quantise, for a CPU.
            tuned: In place of DINOv2's official weights.
            projection: A square matrix, applied to DINOv2's unit vector before it is normalised again.
        """
        from lookalike.models.dinov2.vector_graph import VectorReader
        from lookalike.models.graphs import Graph
        from lookalike.models.siglip.towers import picture_vector

        files, graph, recipe, manifest = self._fetch(), Graph(), self.recipe, self.manifest
        logger.info("Preparing the model %s (once).", self.reference)
        pixels = graph.resized("pixels", manifest.preprocessing.size, recipe.size)
        vector, patches = VectorReader(graph, tuned or read_weights(files[0]), recipe, int8).run(pixels)
        if projection is not None:
            vector = graph.unit(graph.op("MatMul", vector, projection))
        if self.siglip_weight:
            second = graph.op("Mul", picture_vector(graph, files[1], "pixels", int8), np.array(self.siglip_weight))
            vector = graph.unit(graph.op("Concat", vector, second, axis=1))
        graph.op("Identity", vector, outputs=["vector"])
        graph.op("Identity", patches, outputs=["patches"])
        return graph.serialise(
            self.reference,
            ["N", *manifest.preprocessing.shape],
            {"vector": ["N", manifest.dimension], "patches": ["N", recipe.grid, recipe.grid, recipe.checkpoint.width]},
        )

    def _fetch(self) -> list[Path]:
        if not self.siglip_weight:
            return fetch([self.recipe.checkpoint])
        return fetch([self.recipe.checkpoint, siglip.WEIGHTS, siglip.TOKENIZER], _ADVICE)

"""Find a model by name or by folder. Catalogue models are built from their official weights on first use.

Galleries record these names and fingerprints, so a released entry never changes: a better recipe gets a new name.
"""

import hashlib
import logging
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

from lookalike.errors import InputError, ModelError
from lookalike.models.dinov2 import BASE, PATCH, Recipe, download_weights
from lookalike.models.dinov2.checkpoints import DEPTH
from lookalike.models.folders import staged_model_folder
from lookalike.models.manifest import ENCODER, MANIFEST, Manifest
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.runtime import Device, open_session
from lookalike.recognition.calibration import Defaults
from lookalike.settings import cache_folder

logger = logging.getLogger(__name__)

DEFAULT = "dinov2-small"
_PACKAGED = Path(__file__).parent / "builtin"
_WEIGHTS_OF = {"handwriting-2": "handwriting"}  # packaged models that differ only in their manifests


class Source(Protocol):
    """Where a model's files come from."""

    @property
    def manifest(self) -> Manifest: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def reference(self) -> str: ...
    @property
    def gpu_batch_size(self) -> int: ...
    def folder(self, device: Device) -> Path: ...
    def patch_encoder(self, blocks: tuple[int, ...] | None, device: Device) -> PatchEncoder: ...


@dataclass(frozen=True)
class Pretrained:
    reference: str
    recipe: Recipe
    calibration: Defaults
    gpu_batch_size: int = 32

    @property
    def manifest(self) -> Manifest:
        checkpoint = self.recipe.checkpoint
        return Manifest(
            name=self.reference,
            licence="Apache-2.0",
            dimension=3 * checkpoint.width,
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

    def folder(self, device: Device) -> Path:
        precision = "int8" if device == "cpu" else "float32"
        folder = cache_folder() / "models" / f"{self.reference}-{precision}-{self.fingerprint[:12]}"
        if not ((folder / MANIFEST).exists() and (folder / ENCODER).exists()):
            self._build(folder, int8=device == "cpu")
        return folder

    def patch_encoder(self, blocks: tuple[int, ...] | None, device: Device) -> PatchEncoder:
        blocks = blocks or (self.recipe.middle_block,)
        if list(blocks) != sorted(set(blocks)) or not 1 <= blocks[0] <= blocks[-1] <= DEPTH:
            raise InputError(f"The blocks are {blocks}; they must rise, from 1 to at most {DEPTH}.")
        checkpoint, precision = self.recipe.checkpoint, "int8" if device == "cpu" else "float32"
        name = f"patches-{'-'.join(map(str, blocks))}-{precision}-{checkpoint.sha256[:12]}"
        folder = cache_folder() / "models" / name
        if not (folder / ENCODER).exists():
            from safetensors.numpy import load_file

            from lookalike.models.dinov2.patch_graph import build_patch_encoder

            graph = build_patch_encoder(load_file(download_weights(checkpoint)), checkpoint, blocks, device == "cpu")
            with staged_model_folder(folder) as staging:
                (staging / ENCODER).write_bytes(graph)
        return PatchEncoder(open_session(folder / ENCODER, device), PATCH)

    def _build(self, folder: Path, int8: bool) -> None:
        from safetensors.numpy import load_file

        from lookalike.models.dinov2.vector_graph import build_encoder

        logger.info("Preparing the model %s from %s (once).", self.reference, self.recipe.checkpoint.repository)
        encoder = build_encoder(load_file(download_weights(self.recipe.checkpoint)), self.recipe, int8=int8)
        with staged_model_folder(folder) as staging:
            (staging / ENCODER).write_bytes(encoder)
            self.manifest.write(staging)


@dataclass(frozen=True)
class Folder:
    path: Path
    reference: str
    manifest: Manifest
    fingerprint: str

    @classmethod
    def read(cls, path: Path, reference: str, manifest: Manifest | None = None) -> "Folder":
        manifest = manifest or Manifest.read(path)
        if not (path / ENCODER).is_file():
            raise ModelError(f"{path} is not a whole model folder: it has no {ENCODER}. Copy or export it again.")
        with (path / ENCODER).open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256")
        steps = manifest.preprocessing
        digest.update(repr((steps.size, steps.channels, steps.resample)).encode())
        if steps.format_version > 1:
            digest.update(repr(sorted(steps.stored().items())).encode())
        return cls(path, reference, manifest, digest.hexdigest())

    @property
    def gpu_batch_size(self) -> int:
        return self.manifest.batch_size

    def folder(self, device: Device) -> Path:
        return self.path

    def patch_encoder(self, blocks: tuple[int, ...] | None, device: Device) -> PatchEncoder:
        raise ModelError(f'The model "{self.manifest.name}" has no patch features. Use a DINOv2 model for this.')


# The calibrations are what benchmarks/default_calibration.py prints.
PRETRAINED = {
    entry.reference: entry
    for entry in (
        Pretrained(
            "dinov2-small",
            Recipe(size=196, kept_patches=112),
            Defaults(0.756, 0.180, 0.076, (-1.22, 0.88, 0), (-1.22, 1.33)),
        ),
        Pretrained(
            "dinov2-small-fast",
            Recipe(size=140, kept_patches=56),
            Defaults(0.761, 0.176, 0.072, (-1.21, 0.86, 0), (-0.99, 1.17)),
        ),
        Pretrained("dinov2-base", Recipe(BASE), Defaults(0.798, 0.158, 0.073, (-1.14, 0.93, 0), (-1.05, 1.18))),
    )
}


def names() -> list[str]:
    return [*PRETRAINED, *sorted(manifest.parent.name for manifest in _PACKAGED.glob(f"*/{MANIFEST}"))]


def find(name: str | os.PathLike[str] | None) -> Source:
    """A catalogue name wins over a folder of that name; write "./name" for the folder."""
    if name is None:
        return PRETRAINED[DEFAULT]
    if isinstance(name, str) and name in names():
        if name in PRETRAINED:
            return PRETRAINED[name]
        return Folder.read(_PACKAGED / _WEIGHTS_OF.get(name, name), name, Manifest.read(_PACKAGED / name))
    if not Path(name).is_dir():
        raise ModelError(f'There is no model "{name}". Give a model folder, or one of: {", ".join(names())}.')
    return Folder.read(Path(name), str(Path(name).resolve()))

"""A model folder as an `Encoder`: what training, fine-tuning and importing write."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.errors import ModelError
from lookalike.models.decisions import GENERAL, SPECIALISED
from lookalike.models.encoder import Encoder
from lookalike.models.graph_cache import cached_graph
from lookalike.models.heads import NETWORK_HEADS
from lookalike.models.manifest import ENCODER, HEAD, Manifest
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.profile import Profile
from lookalike.models.runtime import GPU_BATCH_SIZE, Device, Session, open_session


@dataclass(frozen=True)
class FolderEncoder:
    path: Path
    reference: str
    manifest: Manifest
    fingerprint: str
    origin: Encoder | None
    """The catalogue model that it was fine-tuned from."""

    @classmethod
    def read(cls, path: Path, reference: str, manifest: Manifest, origins: Mapping[str, Encoder]) -> Self:
        if not (path / ENCODER).is_file():
            raise ModelError(f"{path} is not a whole model folder: it has no {ENCODER}. Copy or export it again.")
        with (path / ENCODER).open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256")
        steps = manifest.preprocessing
        digest.update(repr((steps.size, steps.channels, steps.resample)).encode())
        if steps.format_version > 1:
            digest.update(repr(sorted(steps.stored().items())).encode())
        return cls(path, reference, manifest, digest.hexdigest(), origins.get(manifest.notes.get("tuned_from", "")))

    @property
    def profile(self) -> Profile:
        own = Profile(decision=GENERAL if self.manifest.head == "adaptive" else SPECIALISED)
        return self.origin.profile if self.origin else own

    def batch_size(self, device: Device) -> int:
        return GPU_BATCH_SIZE if self.origin and device == "cuda" else self.manifest.batch_size

    def open_vectors(self, device: Device) -> Session:
        if self.origin and device == "cuda":
            from lookalike.models.transformer import dequantised

            name = f"tuned-float32-{self.fingerprint[:12]}"
            return open_session(cached_graph(name, lambda: dequantised(self.path / ENCODER)), device)
        return open_session(self.path / ENCODER, device)

    def open_patches(self, blocks: tuple[int, ...] | None, device: Device) -> PatchEncoder | None:
        if self.origin:  # a tuned graph takes one size only
            return self.origin.open_patches(blocks, device)
        session, shape = self.open_vectors(device), self.manifest.preprocessing.shape
        if "patches" not in (output.name for output in session.get_outputs()):
            return None
        if any(isinstance(side, int) for side in session.get_inputs()[0].shape[1:3]):
            return None
        (grid,) = session.run(["patches"], {"pixels": np.zeros((1, *shape), np.uint8)})
        return PatchEncoder(session, round(shape[0] / grid.shape[1]))

    def open_texts(self) -> Callable[[str], Vectors] | None:
        return self.origin.open_texts() if self.origin else None

    def open_head(self) -> Session | None:
        return open_session(self.path / HEAD) if self.manifest.head in NETWORK_HEADS else None

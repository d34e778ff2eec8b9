"""Find an encoder by name or by folder.

Galleries record these names and fingerprints, so a released entry never changes: a better recipe gets a new name.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from lookalike.errors import ModelError
from lookalike.models.dinov2 import BASE, Recipe
from lookalike.models.encoder import Encoder
from lookalike.models.faces import Faces
from lookalike.models.folder_encoder import FolderEncoder
from lookalike.models.heads import ScoreScale
from lookalike.models.manifest import Manifest
from lookalike.models.pretrained import LIGHT, Pretrained

DEFAULT = "dinov2-siglip2"
_HANDWRITING = Path(__file__).parent / "builtin" / "handwriting"

# benchmarks/model_settings.py compares the recipes, and benchmarks/decision.py prints the scales.
PRETRAINED = {
    entry.reference: entry
    for entry in (
        Pretrained("dinov2-siglip2", Recipe(size=196, kept_patches=112), ScoreScale(1.050, 0.158), siglip_weight=1.5),
        Pretrained(LIGHT, Recipe(size=196, kept_patches=112), ScoreScale(0.756, 0.180)),
        Pretrained("dinov2-small-fast", Recipe(size=140, kept_patches=56), ScoreScale(0.761, 0.176)),
        Pretrained("dinov2-base", Recipe(BASE), ScoreScale(0.798, 0.158)),
    )
}


def _handwriting(name: str, *, ink: bool) -> Encoder:
    """One network serves both. The second evens out the paper first."""
    manifest = Manifest.read(_HANDWRITING)
    manifest = replace(manifest, name=name, preprocessing=replace(manifest.preprocessing, ink=ink))
    return FolderEncoder.read(_HANDWRITING, name, manifest, PRETRAINED)


CATALOGUE: dict[str, Callable[[], Encoder]] = {
    **{name: partial(PRETRAINED.__getitem__, name) for name in PRETRAINED},
    Faces.reference: Faces,
    "handwriting": partial(_handwriting, "handwriting", ink=False),
    "handwriting-2": partial(_handwriting, "handwriting-2", ink=True),
}


def default_name() -> str:
    return os.environ.get("LOOKALIKE_MODEL") or DEFAULT


def names() -> list[str]:
    return list(CATALOGUE)


def advice_on_vectors(given: int, wanted: int) -> str:
    """Name the model that vectors of the wrong length are likely to be from."""
    for name, entry in PRETRAINED.items():
        if entry.manifest.dimension == given != wanted:
            return f'Vectors of that length come from "{name}": ask for it with Gallery(model="{name}") or --model.'
    return "Give what Model.embed returns."


def find(name: str | os.PathLike[str] | None) -> Encoder:
    """A catalogue name wins over a folder of that name; write "./name" for the folder."""
    if name is None:
        name = default_name()
    if isinstance(name, str) and name in CATALOGUE:
        return CATALOGUE[name]()
    folder = Path(name)
    if not folder.is_dir():
        raise ModelError(
            f'There is no model "{name}". Give a model folder, or one of: {", ".join(names())}.\n'
            "To use another network, first make a folder of it: lookalike import-model SOURCE --out FOLDER"
        )
    return FolderEncoder.read(folder, str(folder.resolve()), Manifest.read(folder), PRETRAINED)

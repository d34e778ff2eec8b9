"""A gallery's index and fit, kept on disk between runs. All of it can be computed again."""

import hashlib
import logging
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.settings import cache_folder
from lookalike.models import Model
from lookalike.tasks.recognition.judge.model import WEIGHTS

logger = logging.getLogger(__name__)

_LAYOUT = 3  # raise it when what is saved changes its meaning


class ArrayCache:
    def __init__(self, gallery: str | None, model: Model) -> None:
        """A gallery in memory has no identity, and no cache."""
        inputs = _LAYOUT, gallery, model.fingerprint, model.head.kind, model.manifest.calibration
        key = hashlib.sha256(repr(inputs).encode() + WEIGHTS.read_bytes()).hexdigest()[:32]
        self._folder = cache_folder() / "indexes" / key if gallery and not model.manifest.biometric else None

    def load(self, name: str) -> dict[str, Any] | None:
        if self._folder is None:
            return None
        try:
            with np.load(self._folder / f"{name}.npz") as saved:
                return dict(saved)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, name: str, **arrays: Any) -> None:
        if self._folder is None:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as staging:
                np.savez(Path(staging, "new.npz"), **arrays)
                Path(staging, "new.npz").replace(self._folder / f"{name}.npz")
        except OSError as error:
            logger.warning("The gallery's fit cannot be cached (%s), so it will be slow to open.", error)

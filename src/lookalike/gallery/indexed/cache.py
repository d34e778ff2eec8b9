"""Arrays kept on disk between runs, so that a large gallery opens quickly. All of them can be computed again."""

import hashlib
import logging
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.settings import cache_folder

logger = logging.getLogger(__name__)

_LAYOUT = 2  # raise it when what is saved changes its meaning


class ArrayCache:
    def __init__(self, gallery: str | None, fingerprint: str) -> None:
        """A gallery in memory has no identity, and no cache."""
        key = hashlib.sha256(repr((_LAYOUT, gallery, fingerprint)).encode()).hexdigest()[:32]
        self._folder = cache_folder() / "indexes" / key if gallery else None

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
            logger.warning("The gallery's index cannot be cached (%s), so it will be slow to open.", error)

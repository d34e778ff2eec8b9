"""Write a model folder so that it is either whole or absent."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lookalike.errors import InputError, ModelError
from lookalike.models.manifest import ENCODER, HEAD, MANIFEST, STAND_INS, Manifest

_FILES = (ENCODER, HEAD, STAND_INS, MANIFEST)


def check_destination(folder: Path, *also_written: str) -> None:
    """Call it before training. An earlier model may be replaced, but no other file that has one of a model's names."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"No model can be written to {folder}: {existing} is a file, or read-only. Name another.")
    if taken := [name for name in (*_FILES, *also_written) if (folder / name).exists()]:
        try:
            Manifest.read(folder)
        except ModelError:
            raise InputError(
                f"{folder / taken[0]} would be replaced, and is no part of a model that this lookalike reads. "
                "Move it, or name another folder."
            ) from None


@contextlib.contextmanager
def staged_model_folder(destination: Path) -> Iterator[Path]:
    """Yield an empty folder, and on success move its files into `destination`, whose other files stay.

    The manifest leaves first and arrives last, since a folder without one is not taken for a model.
    """
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        nearby = destination if destination.is_dir() else destination.parent  # it may be a mounted volume
        with tempfile.TemporaryDirectory(dir=nearby, prefix=".staging-") as temporary:
            staging = Path(temporary)
            yield staging
            destination.mkdir(exist_ok=True)
            for name in (MANIFEST, HEAD, STAND_INS):
                (destination / name).unlink(missing_ok=True)
            for name in _FILES:
                if (staging / name).exists():
                    (staging / name).replace(destination / name)
    except OSError as error:
        raise ModelError(
            f"{destination} cannot be written ({error.strerror}). Free some space, or choose another."
        ) from error

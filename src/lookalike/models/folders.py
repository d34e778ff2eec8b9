"""Write a model folder so that it is either whole or not taken for a model."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from lookalike.errors import InputError, ModelError
from lookalike.models.manifest import ENCODER, HEAD, MANIFEST, STAND_INS, Manifest

_FILES = (ENCODER, HEAD, STAND_INS, MANIFEST)
_STAGING = ".staging"
_MOVING = ".moving"
"""Present while files are moved in. If the process is killed then, it shows that they are ours to replace."""


def check_destination(folder: Path, *also_written: str) -> None:
    """Call it before training. An earlier model may be replaced, but no other file that has one of a model's names."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"No model can be written to {folder}: {existing} is a file, or read-only. Name another.")
    taken = [name for name in (*_FILES, *also_written) if (folder / name).exists()]
    if taken and not (folder / _MOVING).exists():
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
    staging, is_new = destination / _STAGING, not destination.exists()  # inside, since it may be a mounted volume
    try:
        shutil.rmtree(staging, ignore_errors=True)  # of a run that was killed
        staging.mkdir(parents=True)
        yield staging
        (destination / _MOVING).touch()
        for name in (MANIFEST, HEAD, STAND_INS):
            (destination / name).unlink(missing_ok=True)
        for name in _FILES:
            if (staging / name).exists():
                (staging / name).replace(destination / name)
        (destination / _MOVING).unlink()
    except OSError as error:
        raise ModelError(
            f"{destination} cannot be written ({error.strerror}). Free some space, or choose another."
        ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new and destination.is_dir() and not any(destination.iterdir()):
            destination.rmdir()

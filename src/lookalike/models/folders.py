"""Write a model folder so that it is either whole or not taken for a model."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from lookalike.errors import ModelError
from lookalike.files import OverwriteError, check_folder, check_writable
from lookalike.models.manifest import ENCODER, HEAD, MANIFEST, STAND_INS

_FILES = (ENCODER, HEAD, STAND_INS, MANIFEST)
_STAGING = ".staging"
_MOVING = ".moving"
"""Present while files are moved in. If the process is killed then, it shows that they are ours to replace."""


def check_destination(folder: Path, *also_written: str) -> None:
    """Call it before long work. Galleries may depend on an earlier model, so only `files.overwriting` replaces one."""
    check_folder(folder)
    if (folder / _MOVING).exists():
        return
    try:
        for name in (*_FILES, *also_written):
            check_writable(folder / name)
    except OverwriteError:
        if not ((folder / MANIFEST).exists() and (folder / ENCODER).exists()):
            raise
        raise OverwriteError(
            f"{folder} holds a model already, and galleries that use it could not be asked if it changed. "
            "Choose another folder, or give --overwrite to replace it."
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
        check_destination(destination)  # another run may have finished meanwhile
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

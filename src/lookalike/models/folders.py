"""Write a model folder so that it is either whole or absent."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lookalike.errors import ModelError
from lookalike.models.manifest import ENCODER, HEAD, MANIFEST, STAND_INS


@contextlib.contextmanager
def staged_model_folder(destination: Path) -> Iterator[Path]:
    """Yield an empty folder, and on success move its files into `destination`, whose other files stay.

    The manifest leaves first and arrives last, since a folder without one is not taken for a model.
    """
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".staging-") as temporary:
            staging = Path(temporary)
            yield staging
            destination.mkdir(exist_ok=True)
            for name in (MANIFEST, HEAD, STAND_INS):
                (destination / name).unlink(missing_ok=True)
            for name in (ENCODER, HEAD, STAND_INS, MANIFEST):
                if (staging / name).exists():
                    (staging / name).replace(destination / name)
    except OSError as error:
        raise ModelError(
            f"{destination} cannot be written ({error.strerror}). Free some space, or choose another."
        ) from error

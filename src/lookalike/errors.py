"""Exceptions whose messages say what went wrong and what to do next."""

import importlib
from types import ModuleType


class LookalikeError(Exception):
    """Base of every error that the user can put right; the CLI prints it without a traceback."""


class InputError(LookalikeError, ValueError):
    """An argument, a label, a list or a folder that cannot be used as given."""


class PictureError(InputError):
    """A picture that is missing, damaged or past a limit."""


class NotFoundError(InputError):
    """A label or an example that the gallery does not hold."""


class GalleryError(LookalikeError):
    """A gallery that cannot be opened, written or asked as it stands."""


class EmptyGalleryError(GalleryError):
    """A gallery that has no examples to answer with."""


class ConnectionLostError(GalleryError):
    """A database that went away. The write may or may not have happened, and is safe to repeat."""


class ModelError(LookalikeError):
    """A model that cannot be found, fetched or run."""


class MissingExtraError(LookalikeError, ImportError):
    """An optional dependency that is not installed."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra ({error}).\nIn lookalike\'s folder, run: pip install ".[{extra}]"'
        ) from error

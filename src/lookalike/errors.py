"""Exceptions whose messages say what went wrong and what to do next."""

import importlib
from types import ModuleType


class LookalikeError(Exception):
    """Base of every error that the user can put right; the CLI prints it without a traceback.

    Args:
        code: Names the cause for programs, which should not read the message. Each class has a default.
    """

    code = "error"

    def __init__(self, *args: object, code: str | None = None) -> None:
        super().__init__(*args)
        self.code = code or self.code


class InputError(LookalikeError, ValueError):
    """An argument, a label, a list or a folder that cannot be used as given."""

    code = "input"


class PictureError(InputError):
    """A picture that is missing, damaged or past a limit."""

    code = "picture"


class NotFoundError(InputError):
    """A label or an example that the gallery does not hold."""

    code = "not_found"


class GalleryError(LookalikeError):
    """A gallery that cannot be opened, written or asked as it stands."""

    code = "gallery"


class EmptyGalleryError(GalleryError):
    """A gallery that has no examples to answer with."""

    code = "empty_gallery"


class ConnectionLostError(GalleryError):
    """A database that went away. The write may or may not have happened, and is safe to repeat."""

    code = "connection_lost"


class ModelError(LookalikeError):
    """A model that cannot be found, fetched or run."""

    code = "model"


class MissingExtraError(LookalikeError, ImportError):
    """An optional dependency that is not installed."""

    code = "missing_extra"


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra ({error}).\nIn lookalike\'s folder, run: pip install ".[{extra}]"'
        ) from error

"""Recognise a new kind of thing from one picture, and say "unknown" when it has not been seen."""

from lookalike.errors import LookalikeError
from lookalike.gallery import Gallery
from lookalike.images import Region
from lookalike.inspection import Inspector
from lookalike.models import Model

__all__ = ["Gallery", "Inspector", "LookalikeError", "Model", "Region"]
__version__ = "0.1.0"

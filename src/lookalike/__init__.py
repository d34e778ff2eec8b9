"""Recognise a new kind of thing from one picture, and say "unknown" when it has not been seen."""

from typing import TYPE_CHECKING

from lookalike.conversions import to_dataframe, to_detections
from lookalike.errors import LookalikeError
from lookalike.gallery import Gallery
from lookalike.images import Region
from lookalike.models import Model

if TYPE_CHECKING:
    from lookalike.inspection import Inspector

__all__ = ["Gallery", "Inspector", "LookalikeError", "Model", "Region", "to_dataframe", "to_detections"]
__version__ = "0.2.0"


def __getattr__(name: str) -> type:
    """`Inspector` is imported on first use, which keeps it out of every other job's start-up."""
    if name != "Inspector":
        raise AttributeError(f"module 'lookalike' has no attribute {name!r}")
    from lookalike.inspection import Inspector

    return Inspector

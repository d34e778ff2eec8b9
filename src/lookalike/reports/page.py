"""Fill a template from `templates/`, with its pictures embedded."""

import functools
import os
from typing import TYPE_CHECKING, Any

from lookalike import files
from lookalike.core.text import chance, counted, printable
from lookalike.errors import PictureError
from lookalike.images import ImageSource, data_uri, encode_copy, load_picture

if TYPE_CHECKING:
    import jinja2

THUMBNAIL_SIDE = 192
_SIGNATURE = "· lookalike</title>".encode()


def check_writable(file: str | os.PathLike[str]) -> None:
    """Call it before long work, to learn early that the page could not be written."""
    files.check_writable(file, signature=_SIGNATURE)


def render(template: str, **values: Any) -> str:
    """Every value is escaped, so that users' text stays text."""
    return _templates().get_template(template).render(values)


def write_page(file: str | os.PathLike[str], template: str, **values: Any) -> None:
    files.write_file(file, render(template, **values).encode(), signature=_SIGNATURE)


def thumbnail_uri(image: ImageSource | None, *, side: int = THUMBNAIL_SIDE) -> str | None:
    """A data URI, or None where there is no picture to show."""
    if image is None:
        return None
    try:
        return data_uri(encode_copy(load_picture(image, at_least=side), side=side, quality=75))
    except PictureError:
        return None


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lookalike.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "counted": counted, "chance": chance}
    return environment


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}"

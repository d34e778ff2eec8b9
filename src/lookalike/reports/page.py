"""Fill a template from `templates/`, with pictures and plots embedded."""

import base64
import io
import os
from typing import TYPE_CHECKING, Any

from lookalike import files
from lookalike.core.text import chance, counted, printable
from lookalike.errors import PictureError
from lookalike.images import ImageSource, encode_copy, load_picture, media_type

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_THUMBNAIL_SIDE = 192
_SIGNATURE = "· lookalike</title>".encode()


def check_writable(file: str | os.PathLike[str]) -> None:
    """Call it before long work, to learn early that the page could not be written."""
    files.check_writable(file, signature=_SIGNATURE)


def write_page(file: str | os.PathLike[str], template: str, **values: Any) -> None:
    """Every value is escaped, so that users' text stays text."""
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
    files.write_file(file, environment.get_template(template).render(values).encode(), signature=_SIGNATURE)


def thumbnail_uri(image: ImageSource | None, *, side: int = _THUMBNAIL_SIDE) -> str | None:
    """None where there is no picture to show."""
    if image is None:
        return None
    try:
        small = encode_copy(load_picture(image, at_least=side), side=side, quality=75)
    except PictureError:
        return None
    return _data_uri(media_type(small), small)


def figure_uri(figure: "Figure") -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, bbox_inches="tight", metadata={"Software": None})
    return _data_uri("image/png", buffer.getvalue())


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}"


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

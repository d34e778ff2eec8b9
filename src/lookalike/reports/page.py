"""Fill a template from `templates/`, with pictures and plots embedded."""

import base64
import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookalike.core.text import chance, counted, printable
from lookalike.errors import InputError, PictureError
from lookalike.files.staging import staged
from lookalike.images import ImageSource, encode_copy, load_picture, media_type

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_THUMBNAIL_SIDE = 192


def check_writable(file: str | os.PathLike[str]) -> None:
    """Call it before long work. It also keeps a slip of the keyboard from replacing a gallery or a picture."""
    path = Path(file)
    if path.is_dir() or (path.is_file() and path.suffix.lower() not in (".html", ".htm") and path.stat().st_size):
        raise InputError(f"{path} exists and is not a report. Give a file name that ends in .html.")
    if not os.access(next(folder for folder in path.absolute().parents if folder.exists()), os.W_OK):
        raise InputError(f"{path} cannot be written. Choose another folder.")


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
    check_writable(file)
    page = environment.get_template(template).render(values)
    try:
        with staged(Path(file)) as draft:
            draft.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{file} cannot be written ({error.strerror}). Choose another place.") from error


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

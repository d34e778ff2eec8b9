"""Random bytes are never a picture, so most uploads are swapped for real ones, to get past the loader."""

import io
import zlib

import schemathesis

from lookalike.datasets.synthetic import draw_part


def _picture(kind):
    saved = io.BytesIO()
    draw_part(kind, 0).resize((64, 48)).save(saved, "JPEG")
    return saved.getvalue()


PICTURES = [_picture("gear"), _picture("key"), _picture("nut"), _picture("nut")[:300]]
EITHER_OR = {"recognize-many": ["file"], "sort": ["file"], "verify": ["file", "other"], "explain": ["file", "other"]}
BOXES = ["0,0,1,1", "8,8,64,48", "10%,0%,10.01%,100%", "0%,0%,999%,50%"]


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.media_type == "multipart/form-data" and isinstance(case.body, dict):
        case.body = {name: _realistic(name, value) for name, value in case.body.items() if value is not None}
        # Where fields exclude each other, few generated requests would pick a set that goes together.
        fields = EITHER_OR.get(case.path.rpartition("/")[2])
        if fields and zlib.crc32(ascii(case.body).encode()) % 2:
            case.body = {
                name: value for name, value in case.body.items() if name not in ("vectors", "label", "example")
            }
            case.body |= {name: [picture] for name, picture in zip(fields, PICTURES, strict=False)}


def _realistic(name, value):
    choice = zlib.crc32(ascii(value).encode())
    if name in ("file", "other", "known", "unknown", "unlabelled") and isinstance(value, list):
        return [PICTURES[(choice + index) % len(PICTURES)] for index in range(len(value) or choice % 2)]
    return BOXES[choice % len(BOXES)] if name == "box" and choice % 5 else value

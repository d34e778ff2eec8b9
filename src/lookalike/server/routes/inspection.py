"""Passing or failing parts. Good parts and defects are taught through the routes in `examples`."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form

from lookalike.images import data_uri, encode
from lookalike.inspection import heat_layer
from lookalike.server import uploads
from lookalike.server.answering import Answering
from lookalike.server.editing import TheEdit
from lookalike.server.schemas import Inspected, InspectorSettings
from lookalike.server.service import TheInspector, heavy

router = APIRouter(tags=["inspection"])

_OVERLAY_SIZE = (384, 384)  # whoever shows it stretches it over the picture


@router.post("/inspect")
@heavy(slow=True)
def inspect(
    answer: Answering,
    inspector: TheInspector,
    file: uploads.OneFile,
    box: uploads.Box = None,
    false_alarm_rate: Annotated[
        float | None, Form(gt=0, lt=1, description="The share of good parts that may fail")
    ] = None,
    overlay: Annotated[bool, Form(description="Also give the heat map as a picture")] = False,
) -> Inspected:
    """Pass or fail a part, and box its defects."""
    ask = partial(inspector.inspect, false_alarm_rate=false_alarm_rate)
    result = answer.one(inspector, uploads.read_one(file, box), ask)
    fields = {name: value for name, value in vars(result).items() if name != "heat"}
    return Inspected(**fields, overlay=data_uri(encode(heat_layer(result, _OVERLAY_SIZE))) if overlay else None)


@router.get("/inspector/settings")
def inspector_settings(inspector: TheInspector) -> InspectorSettings:
    """What is used where a request does not say."""
    settings = inspector.settings
    return InspectorSettings(settings.false_alarm_rate, bool(settings.any_angle), settings.any_angle is None)


@router.patch("/inspector/settings", status_code=204)
def configure_inspector(inspector: TheInspector, edit: TheEdit, settings: InspectorSettings) -> None:
    """Store the settings that are given, and keep the others."""
    given = {name: value for name, value in vars(settings).items() if value is not None}
    if given.pop("auto_angle", False):
        given["any_angle"] = None
    with edit:
        inspector.configure(**given)

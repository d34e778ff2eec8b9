"""Results in the forms of other libraries: pandas and supervision."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lookalike.errors import InputError, PictureError, require
from lookalike.finding import Scene
from lookalike.reports.record import Record
from lookalike.results import Recognition


def to_dataframe(results: Iterable[Record | PictureError]) -> Any:
    """Return a pandas `DataFrame` with a row for each result, in order, and a column for each field.

    Nested fields get dotted names, such as `counts.nut`. A recognition's best candidate is spread over `best.label`,
    `best.score` and so on.

    Args:
        results: Of any kind, such as what `recognize_each` yields, or a scene's `things`. An error fills `error`.
    """
    pandas = require("pandas", "pandas", "Making a DataFrame")
    frame = pandas.json_normalize([_row(result) for result in ([results] if isinstance(results, Record) else results)])
    if counts := [name for name in frame.columns if name.startswith("counts.")]:
        is_scene = frame["things"].notna()
        frame[counts] = frame[counts].fillna(0).astype("Int64").where(is_scene, axis=0)
    return frame


def to_detections(scene: Scene, labels: Iterable[str] | None = None) -> Any:
    """Return a scene as supervision's `Detections`, with the labels as its `class_name`s.

    Args:
        scene: As `Gallery.find` gives it.
        labels: Their order gives the `class_id`s; by default the scene's own. Give `gallery.labels()` for ids that
            agree between photos. A thing with no label is "unknown", with the id after the last.
    """
    supervision = require("supervision", "supervision", "Making Detections")
    ids: dict[str | None, int] = {label: id_ for id_, label in enumerate(scene.counts if labels is None else labels)}
    if missing := scene.counts.keys() - ids.keys():
        raise InputError(f'The scene has "{min(missing)}", which is not among the labels. Give gallery.labels().')
    return supervision.Detections(
        np.array([thing.box for thing in scene.things], np.float32).reshape(-1, 4),
        confidence=np.array([thing.confidence for thing in scene.things], np.float32),
        class_id=np.array([ids.get(thing.label, len(ids)) for thing in scene.things], int),
        data={"class_name": np.array([thing.label or "unknown" for thing in scene.things], str)},
    )


def _row(result: Record | PictureError) -> dict[str, Any]:
    if isinstance(result, PictureError):
        return {"error": str(result)}
    if not isinstance(result, Record):
        raise InputError(f"A DataFrame is made of results, not of {type(result).__name__}. Give a list of them.")
    has_best = isinstance(result, Recognition) and result.candidates
    row = result.as_dict()
    return row | {"best": row["candidates"][0]} if has_best else row

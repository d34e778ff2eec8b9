"""Refuse what cannot be exported, build the rest, and check the file against the library's own answers."""

import json
import os
from dataclasses import dataclass

from lookalike.collection.collection import Collection
from lookalike.core.calibration import DEFAULT_RATE
from lookalike.export.checking import agreement, gallery_trials, inspector_trials
from lookalike.export.document import Document, ExportError, check_size
from lookalike.export.inspection import inspected, overview
from lookalike.export.pixels import preprocessed
from lookalike.export.recognition import recognized
from lookalike.export.tensors import Array
from lookalike.files import check_writable, write_file
from lookalike.gallery import Gallery
from lookalike.inspection import Inspector
from lookalike.models import Model
from lookalike.reports.record import Record

_LEAST_AGREEMENT = 0.9  # on a few hard pictures


@dataclass(frozen=True)
class Export(Record):
    size: int
    """In bytes."""
    rate: float
    """The false-accept or false-alarm rate that the file uses unless it is given another."""
    checked: int
    """The pictures that it was tried on: stored examples, and altered copies of them."""
    agreed: int
    """Those on which it decided as the library does."""
    largest_difference: float
    """Between its confidence, or its score, and the library's."""


def export_onnx(collection: Gallery | Inspector, file: str | os.PathLike[str]) -> Export:
    """Write one ONNX file that decides as this gallery or inspector does now. Raises `ExportError` if none can.

    Args:
        collection: A gallery or an inspector.
        file: It is replaced only if lookalike wrote it.
    """
    check_writable(file)
    content, export = to_onnx(collection)
    write_file(file, content)
    return export


def to_onnx(collection: Collection) -> tuple[bytes, Export]:
    """As `export_onnx`, in memory."""
    if isinstance(collection, Gallery):
        content, rate, labels = _gallery_file(collection)
        trials = gallery_trials(collection, labels)
    else:
        assert isinstance(collection, Inspector)
        (content, rate), trials = _inspector_file(collection), inspector_trials(collection)
    agreed, difference = agreement(content, trials, collection)
    if agreed < _LEAST_AGREEMENT * len(trials):
        raise ExportError(
            f"The file repeated only {agreed} of {len(trials)} trial answers, so it is not kept. "
            "If examples were changed meanwhile, export again."
        )
    return content, Export(len(content), rate, len(trials), agreed, difference)


def _gallery_file(gallery: Gallery) -> tuple[bytes, float, list[str]]:
    view = gallery.view()
    model, rate = view.model, view.stored.false_accept_rate or DEFAULT_RATE
    _check_model(model)
    check_size(4 * view.label_count * model.dimension)
    (state, examples, _), document = view.all_contenders(), Document("false_accept_rate", rate)
    pixels = preprocessed(document.image, model.manifest.preprocessing)
    vector = document.run(model.graph_file, pixels, "vector", [1, model.dimension])
    labels = examples.names.tolist()
    metadata = {"labels": json.dumps(labels, ensure_ascii=False), "revision": view.stored.revision}
    return document.serialise(recognized(view.rule, state, vector, document.rate), metadata), rate, labels


def _inspector_file(inspector: Inspector) -> tuple[bytes, float]:
    settings, model, revision = inspector.settings, inspector.model, inspector.stored_state().revision
    if settings.smallest_defect:
        raise ExportError(
            "An inspector with a smallest defect searches in tiles, which an ONNX file cannot do. "
            "Drop the setting (--smallest-defect 0 --save), or teach and inspect pieces of the picture."
        )
    state, encoder = inspector.fitted(settings).state, model.patch_encoder(model.profile.patches.blocks)
    if len(state.scales) > 1:
        raise ExportError(
            "The good pictures are long strips, which are searched in tiles, and an ONNX file cannot do that. "
            "Teach and inspect pieces of them."
        )
    document = Document("false_alarm_rate", settings.false_alarm_rate)

    def encode(pixels: Array) -> Array:
        return document.run(encoder.graph_file, pixels, "patches", [1, None, None, encoder.width])[0]

    grid, is_seen = overview(document.image, state, settings.ignore, encoder.stride, encode)
    outputs = inspected(state, grid, is_seen, document.rate)
    return document.serialise(outputs, {"revision": revision}), settings.false_alarm_rate


def _check_model(model: Model) -> None:
    if model.profile.detector:
        reason = "finds and aligns each face before its network runs"
    elif model.manifest.preprocessing.ink:
        reason = 'evens out the paper before its network runs ("handwriting" does not)'
    elif model.head.network:
        reason = "compares pictures by a second, learned network"
    elif model.head.pooling == "attention" and model.head.kind != "adaptive":
        reason = "attends to every example"
    else:
        return
    raise ExportError(
        f'The model "{model.name}" cannot be exported, since it {reason}. '
        "Use the gallery through `lookalike serve`, or switch its model with `lookalike reembed`."
    )

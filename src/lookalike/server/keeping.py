"""Keeping an answer for the page's Recent and Review views."""

import logging
from collections import Counter

from lookalike.collection.collection import Collection
from lookalike.collection.stores.answers import Answer
from lookalike.errors import GalleryError
from lookalike.finding import Scene
from lookalike.images import COPY_SIDE, ImageSource, digest_of, encode_copy, load_picture
from lookalike.inspection import Inspection
from lookalike.reports.record import Record
from lookalike.results import Recognition
from lookalike.server.settings import Settings

logger = logging.getLogger(__name__)


def keep(collection: Collection, picture: ImageSource, result: Record, settings: Settings) -> None:
    """The answer is still given if it cannot be kept, as on a full disk or from a read-only gallery."""
    most = settings.most_answers(biometric=collection.model.manifest.biometric)
    if not most or not isinstance(result, Recognition | Inspection | Scene):
        return
    copy = encode_copy(load_picture(picture, at_least=COPY_SIDE), quality=85)
    vector = collection.model.embed([picture])[0] if isinstance(result, Recognition) else None
    try:
        collection.recent.keep(_answer(result), digest_of(picture), copy, vector, most=most)
    except GalleryError as error:
        logger.warning("An answer was not kept. %s", error)


def _answer(result: Recognition | Inspection | Scene) -> Answer:
    if isinstance(result, Recognition):
        outcome, labels = ("recognised", {result.label: 1}) if result.label else ("unknown", {})
        return Answer("recognize", outcome, result.path, labels, result.perhaps, result.confidence)
    if isinstance(result, Inspection):
        labels = dict(Counter(defect.label for defect in result.defects if defect.label))
        return Answer("inspect", "passed" if result.passed else "failed", result.path, labels, None, result.score)
    return Answer("find", "found" if result.things else "nothing", result.path, dict(result.counts), None, None)

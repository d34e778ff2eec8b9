"""What is particular to people: naming each at most once in a photo, and noticing portraits without the face model."""

import logging
from dataclasses import replace

from lookalike.collection.stores import State, Store
from lookalike.core.arrays import Vectors
from lookalike.finding import Thing
from lookalike.finding.boxes import whole_pixels
from lookalike.gallery.calibrating import LABELS_ARE
from lookalike.gallery.queries import Recognizer
from lookalike.gallery.targets import Target
from lookalike.models import Model
from lookalike.results import Changes, Recognition

logger = logging.getLogger(__name__)

_SUGGESTED = "suggested_faces"
_SUBJECTS = "a person's face", "an object", "an animal", "an animal's face", "a hand"
_PORTRAIT_MARGIN = 0.015  # the first subject's lead in cosine: about 0.05 for portraits, and below 0 for other things
_MOST_LOOKED_AT = 64
_SUGGESTION = (
    "These look like portraits. The face model tells people apart far better: start the gallery with --model faces, "
    "or switch it with `lookalike reembed GALLERY --model faces`."
)


def name_people(
    gallery: Recognizer, vectors: Vectors, rate: float | None, closed_set: bool = False
) -> list[Recognition | None]:
    """Name the faces of one photo. None is a stranger, and so is a face that another fits better to the same name."""
    results = gallery.recognize_many(vectors, top=1, false_accept_rate=rate, closed_set=closed_set)
    best = {result.label: result for result in sorted(results, key=lambda result: result.candidates[0].score)}
    return [result if result.label and best[result.label] is result else None for result in results]


def find_people(gallery: Recognizer, target: Target, min_confidence: float, rate: float | None) -> list[Thing]:
    """Box every face. Those that are named come first."""
    faces, vectors = gallery.model.embed_subjects(target.source)
    things = []
    for face, result in zip(faces, name_people(gallery, vectors, rate), strict=True):
        box = whole_pixels(face.box + target.area[:2] * 2)
        if result and result.confidence >= min_confidence:
            things.append(Thing(result.label, box, round(result.confidence, 4), result.candidates[0].details))
        else:
            things.append(Thing(None, box, round(face.score, 4)))
    return sorted(things, key=lambda thing: (thing.label is None, -thing.confidence))


def is_of_individuals(state: State) -> bool:
    """As the user has said, or else as portraits among the examples suggest."""
    said = state.settings.get(LABELS_ARE)
    return said == "individuals" if said else bool(state.settings.get(_SUGGESTED))


def suggesting_faces(store: Store, model: Model, changes: Changes) -> Changes:
    """Add a warning the first time that most of a gallery's new examples are portraits."""
    if not changes.added or not model.profile.reads_names or store.state().settings.get(_SUGGESTED):
        return changes
    ids = [example.id for example in changes.added[:: -(-len(changes.added) // _MOST_LOOKED_AT)]]
    cosines = store.vectors(store.with_ids(ids)) @ model.embed_names(_SUBJECTS).T
    if 2 * (cosines[:, 0] - cosines[:, 1:].max(1) > _PORTRAIT_MARGIN).sum() <= len(ids):
        return changes
    store.set_setting(_SUGGESTED, True)
    logger.warning("%s", _SUGGESTION)
    return replace(changes, warnings=(*changes.warnings, _SUGGESTION))

"""Make a finder from a store. An exemplar costs about half an embedding, so they are cached on disk."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from lookalike.collection.stores import Store, StoredPicture, read_photos
from lookalike.collection.stores.photos import Photo
from lookalike.core.arrays import Vectors
from lookalike.core.text import counted
from lookalike.finding.crowds import crowd_of, may_mean_any
from lookalike.finding.exemplars import Exemplar, exemplar_of
from lookalike.finding.features import BLOCKS
from lookalike.finding.finder import CroppingFinder, Finder, MatchingFinder
from lookalike.finding.matching import Counterexamples, Matcher
from lookalike.finding.search import COARSEST, Target, search
from lookalike.images import ImageSource
from lookalike.models import Model
from lookalike.results import Recognition

logger = logging.getLogger(__name__)

MODEL = "dinov2-small"
"""The proposer and the whitening are fitted on its patches."""
MOST_EXAMPLES = 2000
"""Beyond this, only each label's newest are used."""
_MOST_PER_LABEL, _MOST_COUNTEREXAMPLES = 50, 1000
_MOST_LABELS_OF_CROWDS, _MOST_CROWDS = 3, 2
_ROOM_FOR_A_CROWD = 0.15  # the largest share of its photo's side that one of dozens of things can have
_WORTH_SAYING = 50
_RECIPE = "exemplar 5"  # in the cache's keys: change it with anything that changes an exemplar or a crowd


def read_finder(store: Store, model: Model, recognize: Callable[[ImageSource], Recognition]) -> Finder:
    """Return the finder for a store that has examples.

    Args:
        store: As it is now; the finder does not follow it.
        model: `MODEL`.
        recognize: Names a crop, where there are too many labels, or one that has only vectors.
    """
    with store.transaction():
        labels = store.first_labels(MOST_EXAMPLES + 1)
        per_label = min(_MOST_PER_LABEL, MOST_EXAMPLES // max(1, len(labels)))
        # By digest, so that answers do not depend on the order of adding.
        examples = sorted(store.newest(labels, per_label) if per_label else [], key=lambda picture: picture.digest)
        unwanted = store.pictures("counterexample")[-_MOST_COUNTEREXAMPLES:]
    described, encoder = _exemplars(store, model, examples + unwanted), model.patch_encoder(BLOCKS)
    places = [(picture.photo, picture.box) for picture in unwanted if picture.photo and picture.box]
    counterexamples = Counterexamples([described[picture] for picture in unwanted if picture in described], places)
    examples = [picture for picture in examples if picture in described]
    if not examples or len({picture.label for picture in examples}) < len(labels):
        return CroppingFinder(encoder, recognize, counterexamples)
    exemplars = [(picture.label, described[picture]) for picture in examples]
    crowds = {}
    for label in labels if len(labels) <= _MOST_LABELS_OF_CROWDS else ():
        own = {picture: described[picture] for picture in examples if picture.label == label}
        if may_mean_any(list(own.values()), is_only_label=len(labels) == 1):
            crowds[label] = _crowds(store, model, own)
    members = [(label, member) for label, crowd in crowds.items() for member in crowd]
    return MatchingFinder(encoder, Matcher(exemplars + members, counterexamples, {label for label, _ in members}))


def _exemplars(store: Store, model: Model, pictures: Sequence[StoredPicture]) -> dict[StoredPicture, Exemplar]:
    def describe(photo: Photo | None) -> Exemplar | None:
        return exemplar_of(photo, model.patch_encoder(BLOCKS)) if photo else None

    packed = {picture: model.cache.get(_key(picture), np.ndarray) for picture in pictures}
    missing = sorted((picture for picture in pictures if packed[picture] is None), key=lambda p: p.photo or "")
    if len(missing) >= _WORTH_SAYING:
        logger.info("Preparing %s for finding (once).", counted(len(missing), "example"))
    for picture, exemplar in zip(missing, model.map(describe, read_photos(store, missing)), strict=True):
        if exemplar:
            packed[picture] = numbers = exemplar.packed()
            model.cache.put({_key(picture): numbers})
    return {picture: Exemplar.unpacked(numbers) for picture, numbers in packed.items() if numbers is not None}


def _crowds(store: Store, model: Model, examples: dict[StoredPicture, Exemplar]) -> list[Exemplar]:
    """The things round one label's examples, where those stand in crowds."""
    by_photo = {picture.photo: picture for picture, own in examples.items() if own.share < _ROOM_FOR_A_CROWD}
    members = []
    for picture in list(by_photo.values())[:_MOST_CROWDS]:
        example, key = examples[picture], f"crowd {_key(picture)}"
        if (numbers := model.cache.get(key, np.ndarray)) is None:
            numbers = _packed_crowd(next(read_photos(store, [picture])), example, model)
            model.cache.put({key: numbers})
        members += [Exemplar.unpacked(row) for row in numbers.reshape(-1, len(example.packed()))]
    if members:
        logger.info(
            'The example of "%s" stands among dozens of different things, so all such things are found. '
            "To find only its own make, box a second one of that make.",
            picture.label,
        )
    return members


def _packed_crowd(photo: Photo | None, example: Exemplar, model: Model) -> Vectors:
    crowd = []
    if photo:
        target, encoder = Target.of(photo.image), model.patch_encoder(BLOCKS)
        patches = min(target.patches_for(example.share * target.side), 4 * COARSEST)
        crowd = crowd_of(example, search(target, patches, encoder), target.side)
    return np.array([member.packed() for member in crowd], np.float32).ravel()


def _key(picture: StoredPicture) -> str:
    return f"{_RECIPE} {picture.digest} {picture.photo}"

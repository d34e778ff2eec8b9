"""Fit finding to a store. An exemplar costs about as much as a light embedding, so each is cached on disk."""

import logging
from collections.abc import Sequence

from lookalike.collection.stores import Store, StoredPicture, read_photos
from lookalike.collection.stores.photos import Photo
from lookalike.core.text import counted
from lookalike.models import Model
from lookalike.models.profile import FindingProfile
from lookalike.tasks.finding import State, fit
from lookalike.tasks.finding.exemplars import Exemplar, crowd_of, exemplar_of, may_mean_any

logger = logging.getLogger(__name__)

MOST_EXAMPLES = 2000
"""Beyond this, only each label's newest are used."""
_MOST_PER_LABEL, _MOST_COUNTEREXAMPLES = 50, 1000
_MOST_LABELS_OF_CROWDS, _MOST_CROWDS = 3, 2
_WORTH_SAYING = 50
_RECIPE = 7  # in the cache's keys: raise it with anything that changes an exemplar


def fit_finding(store: Store, model: Model, profile: FindingProfile) -> State:
    """If a label has only vectors, or there are too many, the state has no labels and recognition names every box."""
    with store.transaction():
        labels = store.first_labels(MOST_EXAMPLES + 1)
        per_label = min(_MOST_PER_LABEL, MOST_EXAMPLES // max(1, len(labels)))
        # By digest, so that answers do not depend on the order of adding.
        pictures = sorted(store.newest(labels, per_label) if per_label else [], key=lambda picture: picture.digest)
        unwanted = store.pictures("counterexample")[-_MOST_COUNTEREXAMPLES:]
    described = _exemplars(store, model, profile, pictures + unwanted)
    by_label: dict[str, dict[StoredPicture, Exemplar]] = {label: {} for label in sorted(labels)}
    for picture in filter(described.__contains__, pictures):
        by_label[picture.label][picture] = described[picture]
    examples = {label: list(own.values()) for label, own in by_label.items()} if all(by_label.values()) else {}
    for label in examples if len(labels) <= _MOST_LABELS_OF_CROWDS else ():
        if may_mean_any(examples[label], is_only_label=len(labels) == 1):
            examples[label] = _crowds(store, model, profile, by_label[label]) or examples[label]
    return fit(examples, [described[picture] for picture in unwanted if picture in described], profile)


def _exemplars(
    store: Store, model: Model, profile: FindingProfile, pictures: Sequence[StoredPicture]
) -> dict[StoredPicture, Exemplar]:
    def describe(photo: Photo | None) -> Exemplar | None:
        encoder = model.patch_encoder(profile.blocks)
        return exemplar_of(photo.image, photo.box, photo.scale, encoder, profile) if photo else None

    described = {picture: model.cache.get(_key("exemplar", picture), Exemplar) for picture in pictures}
    missing = sorted((picture for picture in pictures if not described[picture]), key=lambda p: p.photo or "")
    if len(missing) >= _WORTH_SAYING:
        logger.info("Preparing %s for finding (once).", counted(len(missing), "example"))
    for picture, exemplar in zip(missing, model.map(describe, read_photos(store, missing)), strict=True):
        if exemplar:
            described[picture] = exemplar
            model.cache.put({_key("exemplar", picture): exemplar})
    return {picture: exemplar for picture, exemplar in described.items() if exemplar}


def _crowds(
    store: Store, model: Model, profile: FindingProfile, examples: dict[StoredPicture, Exemplar]
) -> list[Exemplar]:
    """The crowds in which one label's examples stand, if they do."""

    def crowd(picture: StoredPicture) -> Exemplar:
        def compute() -> Exemplar:
            photo, example = next(read_photos(store, [picture])), examples[picture]
            return crowd_of(example, photo.image, model.patch_encoder(profile.blocks), profile) if photo else example

        return model.cache.remember(_key("crowd", picture), Exemplar, compute)

    pictures = list({picture.photo: picture for picture in examples}.values())[:_MOST_CROWDS]
    if crowds := [one for one in map(crowd, pictures) if one.is_crowd]:
        logger.info(
            'The example of "%s" stands among dozens of different things, so all such things are found. '
            "To find only its own make, box a second one of that make.",
            pictures[0].label,
        )
    return crowds


def _key(kind: str, picture: StoredPicture) -> tuple[object, ...]:
    return kind, _RECIPE, picture.digest, picture.photo

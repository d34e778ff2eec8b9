"""A store's examples as exemplars. Each costs about as much as embedding it, so they are cached on disk."""

import logging
from collections.abc import Sequence

from lookalike.finding.exemplars import Exemplar, exemplar_of
from lookalike.finding.features import BLOCKS
from lookalike.finding.matching import Matcher
from lookalike.models import Model
from lookalike.stores import Store, StoredPicture, read_photos
from lookalike.stores.photos import Photo
from lookalike.text import counted

logger = logging.getLogger(__name__)

MOST_EXAMPLES = 2000
"""Beyond this, only each label's newest are used."""
_MOST_PER_LABEL, _MOST_COUNTEREXAMPLES = 50, 1000
_WORTH_SAYING = 50
_RECIPE = "exemplar 1"  # in the cache's keys: change it with anything that changes an exemplar


def read_matcher(store: Store, model: Model) -> Matcher | None:
    """None if there are too many labels, or if one has only vectors."""
    with store.transaction():
        labels = store.first_labels(MOST_EXAMPLES + 1)
        if len(labels) > MOST_EXAMPLES:
            return None
        examples = store.newest(labels, min(_MOST_PER_LABEL, MOST_EXAMPLES // len(labels)))
        counterexamples = store.pictures("counterexample")[-_MOST_COUNTEREXAMPLES:]
    described = _exemplars(store, model, examples + counterexamples)
    # By digest, so that answers do not depend on the order of adding.
    labelled = [(p.label, described[p.id]) for p in sorted(examples, key=lambda p: p.digest) if p.id in described]
    if len({label for label, _ in labelled}) < len(labels):
        return None
    return Matcher(labelled, [described[picture.id] for picture in counterexamples if picture.id in described])


def _exemplars(store: Store, model: Model, pictures: Sequence[StoredPicture]) -> dict[int, Exemplar]:
    def key(picture: StoredPicture) -> str:
        return f"{_RECIPE} {picture.digest} {picture.photo}"

    def describe(photo: Photo | None) -> Exemplar | None:
        return exemplar_of(photo, model.patch_encoder(BLOCKS)) if photo else None

    packed = {picture.id: model.patch_cache.get(key(picture)) for picture in pictures}
    missing = sorted((picture for picture in pictures if packed[picture.id] is None), key=lambda p: p.photo or "")
    if len(missing) >= _WORTH_SAYING:
        logger.info("Preparing %s for finding (once).", counted(len(missing), "example"))
    for picture, exemplar in zip(missing, model.map(describe, read_photos(store, missing)), strict=True):
        if exemplar:
            packed[picture.id] = numbers = exemplar.packed()
            model.patch_cache.put({key(picture): numbers})
    return {id_: Exemplar.unpacked(numbers) for id_, numbers in packed.items() if numbers is not None}

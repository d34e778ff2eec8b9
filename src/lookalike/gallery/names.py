"""The vectors of labels' names. They are made when a gallery is edited and kept in it, so asking reads no text."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from lookalike.collection.stores import Store
from lookalike.core.arrays import Vectors
from lookalike.models import Model

logger = logging.getLogger(__name__)

USE_NAMES = "use_names"
MOST_EXAMPLES = 10_000  # every edit looks through the labels
MOST_WITHOUT_PICTURES = 1000  # a name costs a quarter as much as a picture, but far more than a vector
_WORTH_SAYING = 100


def texts_of(labels: Sequence[str], details: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Each label's description, under any letter case, or else its name."""
    described = (
        [text for key, text in details.get(label, {}).items() if key.casefold() == "description" and text.strip()]
        for label in labels
    )
    return [texts[0] if texts else label for label, texts in zip(labels, described, strict=True)]


def all_texts(store: Store) -> dict[str, str]:
    """By label."""
    with store.transaction():
        labels = list(store.label_counts())
        return dict(zip(labels, texts_of(labels, store.details()), strict=True))


def uses_names(store: Store, model: Model) -> bool:
    is_wanted = model.profile.reads_names and store.state().settings.get(USE_NAMES, True)
    return is_wanted and store.count_examples(up_to=MOST_EXAMPLES + 1) <= MOST_EXAMPLES


def embed_new_names(store: Store, model: Model) -> None:
    if not uses_names(store, model):
        return
    embedded = store.embedded_texts(model.fingerprint)
    new = {label: text for label, text in all_texts(store).items() if text not in embedded}
    if len(new) > MOST_WITHOUT_PICTURES:
        bare = {picture.label for picture in store.without_copies()}
        new = {label: text for label, text in new.items() if label not in bare}
    if texts := list(dict.fromkeys(new.values())):
        if len(texts) >= _WORTH_SAYING:
            logger.info("Reading %s labels' names.", f"{len(texts):,}")
        store.add_text_vectors(model.fingerprint, dict(zip(texts, model.embed_names(texts), strict=True)))


def name_vectors(store: Store, model: Model, labels: Sequence[str]) -> Vectors:
    """`[L, D]`, with zeros for a name that has no vector. Call it inside a transaction."""
    texts = texts_of(labels, store.details(labels))
    stored, absent = store.text_vectors(model.fingerprint, texts), np.zeros(model.dimension, np.float32)
    return np.array([stored.get(text, absent) for text in texts])

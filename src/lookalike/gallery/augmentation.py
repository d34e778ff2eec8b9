"""Altered copies of a label's only example. They stand in for the variation that a second example would show."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from lookalike.collection.stores import Store, StoredPicture
from lookalike.core.arrays import Vectors
from lookalike.errors import PictureError
from lookalike.images import load_picture
from lookalike.models import Model
from lookalike.tasks.recognition.heads import Examples

logger = logging.getLogger(__name__)

MOST_AUGMENTED = 96  # examples. The variation is shared by all labels, so more would add little but waiting
_WORTH_SAYING = 24


def mirrored_corner(picture: Image.Image) -> Image.Image:
    return ImageOps.mirror(picture.crop((int(0.3 * picture.width), int(0.3 * picture.height), *picture.size)))


def transposed(picture: Image.Image) -> Image.Image:
    return picture.transpose(Image.Transpose.TRANSPOSE)


AUGMENTATIONS = (mirrored_corner, transposed)  # benchmarks/augmentations.py chooses them


class Augmenter:
    """Embeds them from the gallery's own copies on first need, and remembers them while the example stays alone."""

    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self._vectors: dict[str, Vectors] = {}

    def augmented(self, examples: Sequence[StoredPicture]) -> Examples | None:
        """None if no label has just one example, with a picture."""
        counts = Counter(picture.label for picture in examples)
        lone = [picture for picture in examples if counts[picture.label] == 1][:MOST_AUGMENTED]
        vectors = {p.digest: self._vectors[p.digest] for p in lone if p.digest in self._vectors}
        new = {picture.id: picture for picture in lone if picture.digest not in vectors}
        copies = self._store.copies(list(new))
        if len(copies) >= _WORTH_SAYING:
            logger.info("Learning more from %d labels that have one example.", len(copies))
        readable = [id_ for id_, copy in copies.items() if _is_readable(copy)]
        pictures = (load_picture(copies[id_]) for id_ in readable)
        embedded = self._model.embed(augment(picture) for picture in pictures for augment in AUGMENTATIONS)
        for id_, each in zip(readable, embedded.reshape(-1, len(AUGMENTATIONS), self._model.dimension), strict=True):
            vectors[new[id_].digest] = each
        self._vectors, lone = vectors, [picture for picture in lone if picture.digest in vectors]
        labels = [picture.label for picture in lone for _ in AUGMENTATIONS]
        return Examples.group(np.vstack([vectors[picture.digest] for picture in lone]), labels) if lone else None


def _is_readable(copy: bytes) -> bool:
    """A damaged copy must not stop a gallery whose vectors are sound."""
    try:
        load_picture(copy)
    except PictureError:
        return False
    return True

"""The pictures that an imported model's default calibration is measured on."""

import itertools
import logging
import os
from collections.abc import Mapping
from typing import Any

from lookalike.core.sampling import evenly_by_label
from lookalike.datasets import given
from lookalike.datasets.frames import is_frame
from lookalike.datasets.synthetic import ENROLLED, STRANGERS, draw_part
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, as_many, load_picture

logger = logging.getLogger(__name__)

_MOST_PICTURES = 120  # thousands of pairs, for a mean and a deviation
_FEW_LABELS = 5


def read_samples(pictures: Any) -> list[tuple[str, ImageSource]]:
    """An even spread of the user's pictures. Each is tried now, so that a bad folder fails before the slow part."""
    if pictures is None:
        pictures = _stand_ins()
    is_labelled, samples = isinstance(pictures, str | os.PathLike | Mapping) or is_frame(pictures), []
    listed = given.labelled(pictures) if is_labelled else [(str(n), one) for n, one in enumerate(as_many(pictures))]
    for label, picture in evenly_by_label(listed, _MOST_PICTURES, fewest=2):
        try:
            load_picture(picture, at_least=1)
            samples.append((label, picture))
        except PictureError as error:
            logger.warning("Left out of the calibration: %s", error)
    count = len({label for label, _ in samples})
    if count < 2:
        raise InputError(f"A calibration needs readable pictures of at least 2 labels, and found {count}. Add more.")
    if count < _FEW_LABELS:
        logger.warning("The default calibration rests on only %d labels. Ten or more give a steadier one.", count)
    return samples


def _stand_ins() -> list[ImageSource]:
    """Drawn shapes alone score within a narrow range, which lets strangers in. So crops of two photos join them."""
    from sklearn.datasets import load_sample_images

    side = 213  # three across and two down
    corners = list(itertools.product((0, side), (0, side, 2 * side)))
    crops = [photo[y : y + side, x : x + side] for photo in load_sample_images().images for y, x in corners]
    return [*crops, *(draw_part(kind, 0) for kind in ENROLLED | STRANGERS)]

"""Try an exported file against the library's own answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lookalike.collection.collection import Collection
from lookalike.errors import PictureError
from lookalike.gallery import Gallery
from lookalike.images import load_picture
from lookalike.inspection import Inspector
from lookalike.inspection.synthetic import draw_board
from lookalike.models.runtime import open_session

_MOST_EXAMPLES = 6


class Trial(NamedTuple):
    picture: NDArray[np.uint8]
    decision: int | None
    """What the file's first output should be. None matches nothing."""
    level: float
    """Likewise its second: the confidence or the score."""


def gallery_trials(gallery: Gallery, labels: Sequence[str]) -> list[Trial]:
    numbers = {label: number for number, label in enumerate([None, *labels], -1)}
    answers = zip(pictures := _pictures(gallery), gallery.model.map(gallery.recognize, pictures), strict=True)
    return [Trial(picture, numbers.get(answer.label), answer.confidence) for picture, answer in answers]


def inspector_trials(inspector: Inspector) -> list[Trial]:
    """A small copy may lie wholly in the areas to ignore, and is then passed over."""
    answers = zip(pictures := _pictures(inspector), inspector.inspect_each(pictures), strict=True)
    return [Trial(picture, each.passed, each.score) for picture, each in answers if not isinstance(each, PictureError)]


def agreement(content: bytes, trials: Sequence[Trial], collection: Collection) -> tuple[int, float]:
    """Return on how many trials the file decides alike, and the largest difference in level."""
    session = open_session(content)
    outputs = collection.model.map(lambda trial: session.run(None, {"image": trial.picture}), trials)
    pairs = list(zip(trials, outputs, strict=True))
    largest = max((abs(output[1].item() - trial.level) for trial, output in pairs), default=0.0)
    return sum(output[0].item() == trial.decision for trial, output in pairs), round(largest, 6)


def _pictures(collection: Collection) -> list[NDArray[np.uint8]]:
    """Examples alone are easy cases, so each is also cut to other proportions, blended with the next, and inverted."""
    examples = collection.examples()
    spaced = np.linspace(0, len(examples) - 1, min(len(examples), _MOST_EXAMPLES)).astype(int)
    copies = filter(None, (collection.picture(examples[number].id) for number in spaced))
    pictures = [load_picture(copy) for copy in copies] or [draw_board(0)]  # vectors may have been added without any
    trials = []
    for picture, following in zip(pictures, pictures[1:] + pictures[:1], strict=True):
        cut = picture.crop((picture.width // 5, picture.height // 16, picture.width, picture.height))
        blended = Image.blend(picture, ImageOps.mirror(following).resize(picture.size), 0.35)
        trials += [picture, cut, blended, ImageOps.invert(picture)]
    return [np.asarray(trial) for trial in trials]

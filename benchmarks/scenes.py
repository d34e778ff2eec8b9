"""The photos of several things that finding is measured on, and their boxes."""

import json

import numpy as np
from common import unpacked

from lookalike.datasets.records import AnnotatedPhoto

SETS = ("cards", "cells", "shelves", "snacks")
_HELD_OUT = 24


def split(name: str) -> tuple[list[AnnotatedPhoto], list[AnnotatedPhoto]]:
    """The photos that figures are reported on, and the rest, which give examples and settings."""
    root = unpacked(f"scenes/{name}")
    listed = sorted(json.loads((root / "boxes.json").read_text()).items())
    photos = [
        AnnotatedPhoto(root / "images" / file, [(thing["label"], tuple(thing["box"])) for thing in things])
        for file, things in (listed[index] for index in np.random.default_rng(0).permutation(len(listed)))
    ]
    return photos[:_HELD_OUT], photos[_HELD_OUT:]

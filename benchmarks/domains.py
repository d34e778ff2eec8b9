"""Labelled pictures of many domains, for fitting and testing what must not depend on any one of them."""

import json
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from common import by_label, held_out, spaced, unpacked

from lookalike import Region
from lookalike.datasets.mnist import read_mnist
from lookalike.datasets.synthetic import ENROLLED, STRANGERS, draw_part
from lookalike.images import ImageSource

Labelled = dict[str, list[ImageSource]]


def _folders(folder: str, count: int) -> Labelled:
    return {label: spaced(files, count) for label, files in by_label(folder).items()}


def _characters() -> Labelled:
    alphabets = sorted(unpacked("omniglot/images_background").iterdir())[::6]
    return {
        f"{alphabet.name} {label}": files
        for alphabet in alphabets
        for label, files in list(_folders(f"omniglot/images_background/{alphabet.name}", 8).items())[:8]
    }


def _digits() -> Labelled:
    digits, labels = read_mnist(unpacked("mnist"))
    return {str(label): list(digits[labels == label][:18]) for label in range(10)}


def _signatures() -> Labelled:
    writers = sorted(unpacked("signatures").iterdir())[:28]
    return {writer.name: spaced(sorted((writer / "genuine").iterdir()), 8) for writer in writers}


def _boxes(scene: str, count: int) -> Labelled:
    folder, regions = unpacked(f"scenes/{scene}"), defaultdict(list)
    for name, things in sorted(json.loads((folder / "boxes.json").read_text()).items()):
        for thing in things:
            if min(np.subtract(thing["box"][2:], thing["box"][:2])) > 8:
                regions[thing["label"]].append(Region(folder / "images" / name, thing["box"]))
    return {label: spaced(found, count) for label, found in sorted(regions.items()) if len(found) > 5}


SETS: dict[str, Callable[[], Labelled]] = {
    "steel": lambda: held_out("steel"),
    "faces": lambda: held_out("faces"),
    "blood": lambda: held_out("blood"),
    "shop": lambda: held_out("grocery"),
    "earlier": lambda: _folders("grocery/train", 5),
    "catalogue": lambda: _folders("grocery/iconic", 1),
    "objects": lambda: _folders("objects", 4),
    "tiles": lambda: _folders("tiles", 20),
    "characters": _characters,
    "digits": _digits,
    "signatures": _signatures,
    "cards": lambda: _boxes("cards", 18),
    "cells": lambda: _boxes("cells", 30),
    "snacks": lambda: _boxes("snacks", 12),
    "drawn": lambda: {part: [draw_part(part, seed) for seed in range(10)] for part in (*ENROLLED, *STRANGERS)},
}
SCORED = ("steel", "faces", "objects", "grocery", "blood")  # the domains that accuracy is reported on
# A label is one thing among many of its sort, or a whole sort. Sets that are neither, or hopeless, are in neither.
INDIVIDUALS = ("faces", "signatures", "characters", "snacks")
KINDS = ("steel", "cells", "shop", "objects")

"""Labelled pictures of many domains, for fitting and testing what must not depend on any one of them."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from common import by_label, held_out, spaced, unpacked

from lookalike import Model, Region
from lookalike.datasets.mnist import read_mnist
from lookalike.images import ImageSource

Labelled = dict[str, list[ImageSource]]
Embedded = dict[str, np.ndarray]  # by label


def _folders(folder: str, count: int) -> Labelled:
    return {label: spaced(files, count) for label, files in by_label(folder).items()}


def _characters() -> Labelled:
    alphabets = sorted(unpacked("omniglot/images_background").iterdir())[::6]
    characters = [
        (f"{alphabet.name} {label}", files)
        for alphabet in alphabets
        for label, files in list(_folders(f"omniglot/images_background/{alphabet.name}", 8).items())[:8]
    ]
    return dict(characters[::3])


def _digits() -> Labelled:
    digits, labels = read_mnist(unpacked("mnist"))
    return {str(label): list(digits[labels == label][:8]) for label in range(10)}


def _signatures() -> Labelled:
    writers = sorted(unpacked("signatures").iterdir())[:14]
    return {writer.name: spaced(sorted((writer / "genuine").iterdir()), 8) for writer in writers}


def _boxes(scene: str, count: int) -> Labelled:
    folder, regions = unpacked(f"scenes/{scene}"), defaultdict(list)
    for name, things in sorted(json.loads((folder / "boxes.json").read_text()).items()):
        for thing in things:
            if min(np.subtract(thing["box"][2:], thing["box"][:2])) > 8:
                regions[thing["label"]].append(Region(folder / "images" / name, thing["box"]))
    return {label: spaced(found, count) for label, found in sorted(regions.items()) if len(found) > 5}


class Domain(NamedTuple):
    noun: str
    """What all of its pictures show."""
    pictures: Callable[[], Labelled]
    labels_are: str | None = None
    """Where that is plain: one of many alike, or a whole sort."""
    examples: Callable[[], Labelled] | None = None
    """Where they do not come from `pictures`."""
    family: str | None = None
    """Domains of one family are left out together."""


def _of(name: str, noun: str, labels_are: str | None = None, family: str | None = None) -> dict[str, Domain]:
    return {name: Domain(noun, partial(_folders, f"domains/{name}", 8), labels_are, family=family)}


_shop = partial(held_out, "grocery")
DOMAINS = {
    **_of("banknotes", "banknote"),
    **_of("cat-breeds", "cat"),
    **_of("clothing", "garment", "kinds"),
    **_of("cows", "cow", "individuals"),
    **_of("dreambooth", "thing", "kinds"),
    **_of("euro-coins", "coin"),
    **_of("flowers", "flower", "kinds"),
    **_of("hand-signs", "hand", "individuals"),
    **_of("nyala", "antelope", "individuals"),
    **_of("plankton", "plankton", "kinds"),
    **_of("seeds", "seed"),
    **_of("yale-faces", "person", "individuals", "people"),
    "faces": Domain("person", partial(held_out, "faces"), "individuals", family="people"),
    "steel": Domain("steel", partial(held_out, "steel"), "kinds"),
    "blood": Domain("blood cell", partial(held_out, "blood")),
    "later": Domain("grocery", _shop, "kinds", partial(_folders, "grocery/train", 5), "grocery"),
    "catalogue": Domain("grocery", _shop, "kinds", partial(_folders, "grocery/iconic", 1), "grocery"),
    "objects": Domain("thing", partial(_folders, "objects", 4), "kinds"),
    "tiles": Domain("tile", partial(_folders, "tiles", 10)),
    "characters": Domain("letter", _characters, "individuals"),
    "digits": Domain("handwriting", _digits),
    "signatures": Domain("signature", _signatures, "individuals"),
    "cards": Domain("playing card", partial(_boxes, "cards", 10)),
    "snacks": Domain("snack", partial(_boxes, "snacks", 8)),
}
SET_ASIDE = ("cat-breeds", "euro-coins", "nyala", "seeds", "yale-faces", "blood")
"""The form of the decision and its unfitted constants were chosen without these."""


def embedded(model: Model, name: str) -> tuple[Embedded, Embedded]:
    """A domain's examples and its queries, which are one object unless they come from different sittings."""
    domain = DOMAINS[name]
    asked, *taught = (
        {label: model.embed(pictures) for label, pictures in source().items()}
        for source in filter(None, (domain.pictures, domain.examples))
    )
    return (*taught, asked)[0], asked

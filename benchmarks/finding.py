"""How well things are found and counted in held-out photos: python benchmarks/finding.py [SET ...]"""

import sys

import numpy as np
from common import by_label
from scenes import SETS, split

from lookalike import Gallery, Model, Region
from lookalike.evaluation.scenes import evaluate_finding

OTHER_PHOTOS, LONE_LABELS = 4, 6


def accuracy(name: str, model: Model) -> np.ndarray:
    held_out, spare = split(name)
    means = [result.mean for result in evaluate_finding(held_out, spare, model=model).results]
    return 100 * np.array([[mean.ap50, mean.f1, mean.count_error] for mean in means]).ravel()


def empty_answers(name: str, model: Model) -> tuple[list[bool], list[bool]]:
    """Of all its labels in the other sets' photos, and of one label in its own photos that hold only the others."""
    held_out, spare = split(name)
    examples = {label: Region(photo.path, box) for photo in spare for label, box in photo.boxes}
    gallery, among_rivals = Gallery(model=model), []
    gallery.add_labelled(examples.items())
    others = [photo.path for other in SETS if other != name for photo in split(other)[0][:OTHER_PHOTOS]]
    for label in sorted(examples)[:LONE_LABELS] if name in ("cards", "snacks") else ():  # where all things are boxed
        (lone := Gallery(model=model)).add(label, examples[label])
        without = [photo.path for photo in held_out if label not in dict(photo.boxes)]
        among_rivals += [not scene.things for scene in lone.find_each(without)]
    return [not scene.things for scene in gallery.find_each(others)], among_rivals


def from_catalogue_pictures(model: Model) -> list[bool]:
    """Whether a shop photo's surest thing has the right name, in a gallery of 24 products."""
    photos, gallery = (
        {label: files[0] for label, files in list(by_label("grocery/test").items())[:72:3]},
        Gallery(model=model),
    )
    gallery.add_labelled((label, by_label("grocery/iconic")[label][0]) for label in photos)
    scenes = gallery.find_each(photos.values())
    return [[thing.label for thing in scene.things[:1]] == [label] for label, scene in zip(photos, scenes, strict=True)]


if __name__ == "__main__":
    model, rows = Model.load(), []
    print(f"{'':8} from one example: AP50, F1, count error; from three: the same; empty: other sets, rival labels")
    for name in sys.argv[1:] or SETS:
        rows.append(accuracy(name, model))
        empty = [f"{sum(answers)} of {len(answers)}" for answers in empty_answers(name, model) if answers]
        print(f"{name:8}", *(f"{figure:6.1f}" for figure in rows[-1]), "", "; ".join(empty), flush=True)
    print(f"{'mean':8}", *(f"{figure:6.1f}" for figure in np.mean(rows, 0)))
    print(f"From catalogue pictures: {sum(from_catalogue_pictures(model))} of 24 shop photos")

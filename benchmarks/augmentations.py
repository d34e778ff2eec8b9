"""Which altered copies of a lone example raise one-shot accuracy most, with each domain left out of the choice in turn.

python benchmarks/augmentations.py
"""

import itertools

import numpy as np
from domains import SETS
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from lookalike import Model
from lookalike.gallery.augmentation import AUGMENTATIONS, mirrored_corner, transposed
from lookalike.images import load_picture
from lookalike.tasks.recognition.heads import Examples

# The places, in each label, of the pictures that serve as examples; and how many galleries are drawn from them.
DRAWS = {"steel": (range(0, 30, 5), 16), "blood": (range(0, 25, 5), 16), "faces": ((0, 5), 3), "shop": ((3,), 1)}


def cropped(picture: Image.Image, start: float, end: float) -> Image.Image:
    return picture.crop([int(edge * side) for edge in (start, end) for side in picture.size])


def dimmed(picture: Image.Image) -> Image.Image:
    darker = cropped(ImageEnhance.Brightness(picture).enhance(0.6), 0, 0.85)
    return darker.filter(ImageFilter.GaussianBlur(picture.width / 250))


CANDIDATES = {
    "mirrored": ImageOps.mirror,
    "zoomed": lambda picture: cropped(picture, 0.15, 0.85),
    "transposed": transposed,
    "upside down": lambda picture: picture.rotate(180),
    "dimmed": dimmed,
    "mirrored corner": mirrored_corner,
}


def accuracies(model: Model, name: str, choices: list[tuple[int, ...]]) -> np.ndarray:
    (places, count), rng = DRAWS[name], np.random.default_rng(0)
    sets = [files for files in SETS[name]().values() if len(files) > max(places)]
    vectors, labels, rows = [model.embed(files) for files in sets], np.arange(len(sets)), []
    for _ in range(count):
        chosen = rng.choice(places, len(sets))
        examples = Examples.group(np.array([own[place] for own, place in zip(vectors, chosen, strict=True)]), labels)
        pictures = [load_picture(files[place]).convert("RGB") for files, place in zip(sets, chosen, strict=True)]
        altered = [model.embed(map(alter, pictures)) for alter in CANDIDATES.values()]
        queries = np.vstack([np.delete(own, place, 0) for own, place in zip(vectors, chosen, strict=True)])
        truth = np.repeat(labels, [len(own) - 1 for own in vectors])
        for choice in choices:
            some = [altered[index] for index in choice]
            augmented = Examples.group(np.vstack(some), np.tile(labels, len(some))) if some else None
            rows.append(np.mean(model.head.fit(examples, augmented=augmented).scores(queries).argmax(1) == truth))
    return 100 * np.reshape(rows, (count, -1)).mean(0)


def main() -> None:
    choices = [(), *itertools.combinations(range(len(CANDIDATES)), len(AUGMENTATIONS))]
    table, names = np.array([accuracies(Model.load(), name, choices) for name in DRAWS]), list(CANDIDATES)
    gains = table - table[:, :1]
    for row, domain in enumerate([*DRAWS, None]):
        best = (np.delete(gains, row, 0) if domain else gains).mean(0).argmax()
        gain = gains[row, best] if domain else gains[:, best].mean()
        print(f"Without {domain}" if domain else "On all", [names[index] for index in choices[best]], f"{gain:+.1f}")


if __name__ == "__main__":
    main()

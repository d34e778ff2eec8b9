"""Random colours and textures, for the things and the backgrounds of drawn scenes. Pixels are floats up to 255."""

import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.errors import InputError
from lookalike.images import find_pictures, load_picture

Pixels: TypeAlias = NDArray[Any]
Random: TypeAlias = np.random.Generator

# Catalogue pictures of several things, whose one box would teach the network to join things that touch.
_HEAPS = (
    "Beef-Tomato Brown-Cap-Mushroom Carrots Kiwi Lime Nectarine Papaya Passion-Fruit Plum Red-Beet Regular-Tomato "
    "Satsumas Solid-Potato Vine-Tomato Yellow-Onion"
)


@dataclass(frozen=True)
class Material:
    """Real pictures to cut from: the Grocery Store Dataset (Klasson, Zhang and Kjellström 2019; MIT licence)."""

    cartons: list[Pixels]
    produce: list[Pixels]
    """Like `cartons`, cut out: the fourth channel is the opacity, up to 1."""
    photos: list[Pixels]

    @classmethod
    def read(cls, folder: Path) -> "Material":
        if not ((folder / "iconic").is_dir() and (folder / "train").is_dir()):
            raise InputError(f"{folder} needs the grocery set's iconic/ and train/, each with a folder a product.")
        cartons: list[Pixels] = []
        produce: list[Pixels] = []
        for file in sorted((folder / "iconic").glob("*/*.jpg")):
            if file.parent.name not in _HEAPS.split():
                cut_out, is_carton = _cut_out(np.asarray(load_picture(file)))
                (cartons if is_carton else produce).append(cut_out)
        return cls(cartons, produce, [np.asarray(load_picture(file)) for file in find_pictures(folder / "train")])


def _cut_out(pixels: Pixels) -> tuple[Pixels, bool]:
    """Lift a product off its white ground. A carton has white sides, so it takes its convex hull."""
    inked = cv2.morphologyEx((pixels.min(2) < 243).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2)))
    hull = cv2.convexHull(cv2.findNonZero(inked))
    left, top, width, height = cv2.boundingRect(hull)
    is_carton = cv2.contourArea(hull) > 0.86 * width * height and height > 1.3 * width
    outlines = [hull] if is_carton else cv2.findContours(inked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    mask = cv2.erode(cv2.drawContours(np.zeros_like(inked), outlines, -1, 1, -1), np.ones((3, 3)))
    return np.dstack([pixels, mask]).astype(np.float32)[top : top + height, left : left + width], is_carton


def pick(rng: Random, options: Any) -> Any:
    return options[rng.integers(len(options))]


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def colour(rng: Random, vividness: float = 1.0) -> Pixels:
    grey = pick(rng, [rng.uniform(10, 250), rng.uniform(10, 250), rng.uniform(205, 250)])
    return grey + (rng.uniform(0, 255, 3) - grey) * vividness * pick(rng, [0.1, 0.5, 1, 1])


def noise(rng: Random, height: int, width: int, stretch: float = 1.0) -> Pixels:
    """`[height, width, 1]`, with detail at several scales and a spread near 1."""
    total, roughness = np.zeros((height, width), np.float32), rng.uniform(0.4, 1.3)
    for octave in range(6):
        cells = rng.standard_normal((3 << octave, max(2, round((3 << octave) / stretch))), np.float32)
        total += cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC) * roughness**octave
    return (total / total.std())[..., None]


def piece_of(rng: Random, picture: Pixels, height: int, width: int, shares: tuple[float, float]) -> Pixels:
    rows, columns = (max(2, int(side * rng.uniform(*shares))) for side in picture.shape[:2])
    top, left = rng.integers(picture.shape[0] - rows + 1), rng.integers(picture.shape[1] - columns + 1)
    return cv2.resize(picture[top : top + rows, left : left + columns, :3], (width, height)).astype(np.float32)


def recoloured(rng: Random, pixels: Pixels) -> Pixels:
    changed = pixels.copy()
    changed[..., :3] = pixels[..., rng.permutation(3)] * rng.uniform(0.75, 1.1, 3)
    return changed


def printed(rng: Random, material: Material, height: int, width: int) -> Pixels:
    """A face such as packets, tickets and tiles have: a ground with bands, panels, repeated marks and words."""
    face = np.full((height, width, 3), colour(rng), np.uint8)
    for _ in range(rng.integers(1, 6)):
        ink, kind = colour(rng).tolist(), rng.integers(6)
        x, y = int(rng.uniform(0.1, 0.6) * width), int(rng.uniform(0.1, 0.8) * height)
        if kind == 0:
            top = pick(rng, [0, y])
            face[top : top + int(rng.uniform(0.1, 0.35) * height)] = ink
        elif kind == 1:
            x, y = int(rng.uniform(0.08, 0.3) * width), int(rng.uniform(0.08, 0.4) * height)
            panel = face[y : height - pick(rng, [y, height // 10]), x : width - x]
            source = pick(rng, pick(rng, [material.cartons, material.photos]))
            panel[:] = piece_of(rng, source, len(panel), panel.shape[1], (0.3, 0.9))
        elif kind == 2:
            axes = int(rng.uniform(0.1, 0.4) * width), int(rng.uniform(0.06, 0.25) * height)
            cv2.ellipse(face, (width // 2, y), axes, 0, 0, 360, ink, -1, cv2.LINE_AA)
        elif kind == 3:
            across, down = rng.integers(1, 4), rng.integers(1, 5)
            mark = _blob(rng) * min(width / (across + 1), height / (down + 1)) * rng.uniform(0.25, 0.5)
            for column, row in np.ndindex(across, down):
                centre = np.array([(column + 1) / (across + 1) * width, (row + 1) / (down + 1) * height])
                cv2.fillPoly(face, [(mark + centre).astype(np.int32)], ink, cv2.LINE_AA)
        else:
            word = "".join(rng.choice(list(string.ascii_letters + string.digits), rng.integers(1, 7)))
            size = min(width / 28 / len(word), height / 110) * rng.uniform(0.6, 1.2)
            cv2.putText(face, word, (x // 2, y + height // 8), int(rng.integers(5)), size, ink, 2, cv2.LINE_AA)
    return face.astype(np.float32)


def _blob(rng: Random) -> Pixels:
    angles = np.linspace(0, 2 * np.pi, 24)
    radii = 1 + rng.uniform(0, 0.4) * np.cos(rng.integers(2, 6) * angles + rng.uniform(0, 6))
    return radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1) / radii.max()


def background(rng: Random, material: Material, side: int) -> Pixels:
    """A bench, a grain, a tiled floor or a blurred close-up: a surface with no whole thing on it."""
    kind, ground = rng.integers(7), colour(rng, 0.5)
    if kind == 0:
        return cv2.GaussianBlur(piece_of(rng, pick(rng, material.photos), side, side, (0.08, 0.25)), (0, 0), 2)
    large = side * 3 // 2  # so that it can be turned
    strength = log_uniform(rng, 1, 8) if kind < 3 else log_uniform(rng, 6, 50)
    surface = ground + noise(rng, large, large, pick(rng, [1, 1, 8, 30])) * strength * rng.uniform(0.7, 1.2, 3)
    surface = surface.astype(np.float32)
    if rng.random() < 0.35:
        step, line, thickness = rng.integers(25, 200), ground * rng.uniform(0.3, 1.4), rng.integers(1, 7)
        on_line = np.arange(large) % step < thickness
        surface[on_line] = line
        if step > 90:
            surface[:, on_line] = line
    if rng.random() < 0.3:  # the edge of the bench
        surface[: rng.integers(large // 5, large // 2)] += colour(rng, 0.5) - ground
    turn = cv2.getRotationMatrix2D((large / 2, large / 2), pick(rng, [0, 90, rng.uniform(0, 360)]), 1)
    turn[:, 2] = turn[:, 2] - (large - side) / 2
    return cv2.warpAffine(surface, turn, (side, side))

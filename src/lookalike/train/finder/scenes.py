"""Drawn scenes whose every thing has a known box: scattered, heaped, laid out in a grid, or standing on shelves."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lookalike.train.finder.surfaces import Material, Pixels, Random, background, colour, log_uniform, noise, pick
from lookalike.train.finder.things import any_thing, faint_thing, long_thing, standing_thing

SIDE = 280
_LEAST_VISIBLE = 0.25


class DrawnScene(NamedTuple):
    pixels: Pixels
    """`[SIDE, SIDE, 3]` bytes."""
    boxes: Pixels
    """`[N, 4]`, round what can be seen of each thing."""
    kinds: Pixels
    """`[N]`: equal for copies of one thing, here and in the scene's twin."""


def draw_scene(material: Material, seed: int) -> DrawnScene:
    """The scenes 2n and 2n + 1 are twins: the same kinds of thing, laid out anew on another ground."""
    rng, stock = np.random.default_rng([0, seed]), np.random.default_rng([1, seed // 2])
    canvas = _Canvas(rng, stock, background(rng, material, SIDE))
    pick(stock, [_scatter] * 5 + [_faint] * 2 + [_shelves] * 3 + [_grid])(canvas, material)
    return DrawnScene(_photographed(rng, canvas.pixels), *canvas.boxes())


def draw_bench(material: Material, seed: int) -> DrawnScene:
    """Mostly long things, at every angle."""
    rng = np.random.default_rng([2, seed])
    canvas = _Canvas(rng, rng, background(rng, material, SIDE))

    def make() -> Pixels:
        return long_thing(rng) if rng.random() < 0.85 else any_thing(rng, material)

    size, overlap = log_uniform(rng, 22, 75), pick(rng, [0.01, 0.01, 0.1])
    _strew(canvas, make, size, overlap=overlap, opacity=1, spins=(10, 180, 180), fullness=0.5)
    return DrawnScene(_photographed(rng, canvas.pixels), *canvas.boxes())


class _Canvas:
    def __init__(self, rng: Random, stock: Random, pixels: Pixels) -> None:
        self.rng, self.pixels = rng, pixels
        self.stock = stock
        """Chooses what twins share."""
        self.kinds: list[Pixels] = []
        self.shadow = rng.uniform(0, 0.6) * (rng.random() < 0.7)
        self.shadow_offset = rng.uniform(-0.06, 0.06, 2)
        self._owners = np.zeros((SIDE, SIDE), np.int32)
        self._placed: list[tuple[Pixels | None, float, int]] = []

    def paste(
        self,
        kind: int,
        centre: Pixels,
        size: float,
        angle: float,
        *,
        overlap: float = 1.0,
        opacity: float = 1.0,
        squeeze: float = 1.0,
    ) -> bool:
        """Lay a thing down, unless more than `overlap` of it, or of another, would be shared."""
        thing = self.kinds[kind]
        height, width = thing.shape[:2]
        scale = size / (height * width) ** 0.5
        shape = max(2, round(width * scale * squeeze)), max(2, round(height * scale / squeeze))
        thing = cv2.resize(thing, shape, interpolation=cv2.INTER_AREA)
        reach = int(np.hypot(*shape) * 0.6) + 2
        left, top = np.maximum(centre.astype(int) - reach, 0)
        right, bottom = np.minimum(centre.astype(int) + reach, SIDE)
        if right <= left or bottom <= top:
            return False
        move = cv2.getRotationMatrix2D((shape[0] / 2, shape[1] / 2), angle, 1)
        move[:, 2] += centre - [left, top] - np.array(shape) / 2
        colours = cv2.warpAffine(thing[..., :3], move, (right - left, bottom - top), borderMode=cv2.BORDER_REPLICATE)
        alpha = cv2.warpAffine(thing[..., 3], move, (right - left, bottom - top))
        solid, owners = alpha > 0.5, self._owners[top:bottom, left:right]
        covered = np.bincount(owners[solid], minlength=len(self._placed) + 1)[1:]
        areas = np.array([area for _, area, _ in self._placed])
        if not solid.any() or covered.sum() > overlap * solid.sum() or (covered > overlap * areas).any():
            return False
        window = self.pixels[top:bottom, left:right]
        if self.shadow:
            shade = np.roll(alpha, (self.shadow_offset * size).round().astype(int), (0, 1))
            window *= 1 - self.shadow * cv2.blur(shade, (int(size / 10) + 2,) * 2)[..., None]
        window += (colours * self.rng.uniform(0.9, 1.06) - window) * (alpha * opacity)[..., None]
        whole = _box_round(solid) + [left, top] * 2 if opacity < 1 else None  # what lies under glass stays in sight
        self._placed.append((whole, float(thing[..., 3].sum()), kind))
        owners[solid] = len(self._placed)
        return True

    def boxes(self) -> tuple[Pixels, Pixels]:
        visible = np.bincount(self._owners.ravel(), minlength=len(self._placed) + 1)
        boxes, kinds = [], []
        for owner, (whole, area, kind) in enumerate(self._placed, 1):
            if visible[owner] > _LEAST_VISIBLE * area:
                boxes.append(_box_round(self._owners == owner) if whole is None else whole)
                kinds.append(kind)
        return np.array(boxes, np.float32).reshape(-1, 4), np.array(kinds, int)


def _box_round(mask: Pixels) -> Pixels:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([left, top, left + width, top + height])


def _scatter(canvas: _Canvas, material: Material) -> None:
    stock, overlap = canvas.stock, pick(canvas.rng, [0.01, 0.08, 0.25, 0.6])
    size = pick(stock, [log_uniform(stock, 20, 70), stock.uniform(60, 150)])
    _strew(canvas, lambda: any_thing(stock, material), size, overlap=overlap, opacity=1)


def _faint(canvas: _Canvas, material: Material) -> None:
    rng, stock, ground = canvas.rng, canvas.stock, colour(canvas.stock, 0.3) * 0.55 + 70
    canvas.pixels[:], canvas.shadow = ground + noise(rng, SIDE, SIDE) * log_uniform(rng, 1, 8), 0
    size = log_uniform(stock, 28, 100)
    overlap, opacity = rng.uniform(0.05, 0.4), rng.uniform(0.7, 1)
    _strew(canvas, lambda: faint_thing(stock, ground), size, overlap=overlap, opacity=opacity)


def _strew(
    canvas: _Canvas,
    make: Callable[[], Pixels],
    size: float,
    *,
    overlap: float,
    opacity: float,
    spins: Sequence[int] = (4, 15, 180),
    fullness: float = 1,
) -> None:
    """Several kinds, the first the most common, with many things placed against the one before."""
    rng, stock = canvas.rng, canvas.stock
    canvas.kinds = [make() for _ in range(stock.integers(1, 7))]
    size *= log_uniform(rng, 0.8, 1.25)
    sizes = np.clip([size, *(size * log_uniform(stock, 0.35, 2) for _ in canvas.kinds[1:])], 16, 230)
    wanted = 2 + int(fullness * rng.uniform(0.15, 0.9) * (SIDE / size) ** 2)
    turn, spin, clinging = pick(rng, [0, 90, rng.uniform(0, 360)]), pick(rng, spins), rng.random()
    sameness, last = rng.uniform(0, 0.8), rng.uniform(0, SIDE, 2)
    for _ in range(4 * wanted):
        kind = 0 if rng.random() < sameness else int(rng.integers(len(sizes)))
        own, direction = sizes[kind], rng.uniform(0, 2 * np.pi)
        near = last + rng.uniform(0.35, 1.1) * own * np.array([np.cos(direction), np.sin(direction)])
        centre = near.clip(0, SIDE) if rng.random() < clinging else rng.uniform(0.25 * own, SIDE - 0.25 * own, 2)
        pose = own * rng.uniform(0.85, 1.15), turn + rng.uniform(-spin, spin)
        if canvas.paste(kind, centre, *pose, overlap=overlap, opacity=opacity, squeeze=rng.uniform(0.92, 1.08)):
            last, wanted = centre, wanted - 1
            if not wanted:
                return


def _grid(canvas: _Canvas, material: Material) -> None:
    rng, stock = canvas.rng, canvas.stock
    first, *others = (any_thing(stock, material) for _ in range(pick(stock, [1, 1, 4])))
    canvas.kinds = [first, *(cv2.resize(other, first.shape[1::-1]) for other in others)]
    size, angle = log_uniform(stock, 22, 110), pick(rng, [0, 90, rng.uniform(0, 180)]) + rng.normal(0, 3)
    steps = np.array(first.shape[1::-1]) * size / (first.shape[0] * first.shape[1]) ** 0.5 * rng.uniform(0.98, 1.25, 2)
    turn, origin = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2], rng.uniform(0.3, 0.7, 2) * SIDE
    counts = np.ceil(SIDE / steps * rng.uniform(0.5, 1.2, 2)).astype(int)
    for cell in np.ndindex(*counts):
        if rng.random() < 0.9:
            centre = origin + turn @ ((cell - (counts - 1) / 2) * steps) + rng.normal(0, size / 50, 2)
            canvas.paste(int(rng.integers(len(canvas.kinds))), centre, size, angle + rng.normal(0, 2))


def _shelves(canvas: _Canvas, material: Material) -> None:
    """Runs of equal things side by side, on rails that carry tickets."""
    rng, stock = canvas.rng, canvas.stock
    tallest, slope = log_uniform(stock, 38, 105), pick(rng, [0.01, 0.04, 0.15]) * rng.normal()
    canvas.pixels *= rng.uniform(0.15, 0.9)
    rail, ticket = colour(rng, 0.4) * 0.5 + 120, colour(rng) * 0.5 + 125
    canvas.kinds = [standing_thing(stock, material) for _ in range(stock.integers(3, 12))]
    floor = rng.uniform(0.2, 1) * tallest
    while floor < SIDE + tallest:
        x, thickness = -rng.uniform(0, 20), tallest * rng.uniform(0.12, 0.3)
        while x < SIDE:
            kind = int(rng.integers(len(canvas.kinds)))
            thing, height, squeeze = canvas.kinds[kind], tallest * rng.uniform(0.55, 1), rng.uniform(0.85, 1.15)
            width = height * thing.shape[1] / thing.shape[0] * squeeze**2
            gap, layers = pick(rng, [0.92, 1, 1.03, 1.08, 1.25]), 2 if rng.random() < 0.12 else 1
            width, height = width / layers**0.5, height / layers
            squeeze *= layers**0.25
            for _ in range(rng.integers(1, 6)):
                for layer in range(layers if rng.random() < 0.94 else 0):
                    centre = np.array([x + width / 2, floor + slope * x - (layer + 0.5) * height + rng.normal(0, 0.6)])
                    canvas.paste(kind, centre, (width * height) ** 0.5, rng.normal(0, 1.2), squeeze=squeeze)
                x += width * (gap + rng.normal(0, 0.03))
        _rail(canvas, floor, slope, thickness, rail, ticket)
        floor += thickness + tallest * rng.uniform(1, 1.35)


def _rail(canvas: _Canvas, top: float, slope: float, thickness: float, rail: Pixels, ticket: Pixels) -> None:
    def strip(start: float, stop: float, upper: float, lower: float, paint: Pixels) -> None:
        places = (start, upper), (stop, upper), (stop, lower), (start, lower)
        corners = [(x, top + slope * x + y * thickness) for x, y in places]
        cv2.fillPoly(canvas.pixels, [np.array(corners, np.int32)], paint.tolist())

    rng = canvas.rng
    strip(0, SIDE, 0, 1, rail * rng.uniform(0.85, 1.05))
    for x in rng.uniform(0, SIDE, rng.integers(0, 14)):
        width = thickness * rng.uniform(1, 2.2)
        strip(x, x + width, 0.1, pick(rng, [0.9, 0.9, 1.8]), pick(rng, [ticket, ticket, colour(rng)]))
        strip(x + width * rng.uniform(0.1, 0.5), x + width * 0.85, 0.35, 0.6, colour(rng) * 0.6)


def _photographed(rng: Random, pixels: Pixels) -> Pixels:
    """Uneven light, glare, soft focus, grain and JPEG, which also hide the seams of pasting."""
    light, glare = (
        cv2.resize(rng.standard_normal((n, n)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) for n in (3, 5)
    )
    pixels = pixels * (rng.uniform(0.7, 1.15) + rng.uniform(0, 0.15) * light[..., None]) * rng.uniform(0.92, 1.08, 3)
    pixels += (255 - pixels) * (rng.uniform(0, 0.3) * glare.clip(0, 2) * (rng.random() < 0.4))[..., None]
    pixels = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), log_uniform(rng, 0.35, 1.2))
    pixels += rng.standard_normal((SIDE, SIDE, 1), np.float32) * rng.uniform(0, 4)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))]
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", pixels.clip(0, 255).astype(np.uint8), quality)[1], 1))

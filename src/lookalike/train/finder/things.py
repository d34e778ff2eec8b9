"""Random things for drawn scenes, as `[height, width, 4]` colour and opacity."""

import itertools

import cv2
import numpy as np

from lookalike.train.finder.surfaces import (
    Material,
    Pixels,
    Random,
    colour,
    log_uniform,
    noise,
    pick,
    piece_of,
    printed,
    recoloured,
)

_HEIGHT = 112
_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)


def any_thing(rng: Random, material: Material) -> Pixels:
    return pick(rng, [_product, _product, _packet, _packet, _packet, _bottle, _body, _body, _part])(rng, material)


def standing_thing(rng: Random, material: Material) -> Pixels:
    """One that could stand in a row."""
    if rng.random() < 0.4:
        return recoloured(rng, pick(rng, material.cartons))
    return pick(rng, [_packet, _bottle, _bottle])(rng, material)


def faint_thing(rng: Random, ground: Pixels) -> Pixels:
    """A soft round body near the colour of its ground, as under a microscope or from far above."""
    mask = _filled(_round_outline(rng, 0.05), int(_HEIGHT * rng.uniform(0.75, 1)))
    depth = _depth(mask)
    tint = ground - rng.uniform(15, 90) * pick(rng, [1, 1, 1, -1]) + rng.normal(0, 18, 3)
    hollow = rng.uniform(-0.4, 1) * np.clip((depth - rng.uniform(0.2, 0.6)) * 3, 0, 1)
    face = tint + (ground - tint) * hollow + noise(rng, *mask.shape) * log_uniform(rng, 1, 10)
    if rng.random() < 0.3:
        core = (depth + 0.2 * noise(rng, *mask.shape) > rng.uniform(0.25, 0.6)) & (depth > 0.1)
        face = np.where(core, face * rng.uniform(0.3, 0.9, 3), face)
    return cv2.GaussianBlur(np.dstack([face, mask]).astype(np.float32), (0, 0), rng.uniform(1, 3))


def long_thing(rng: Random) -> Pixels:
    """A head, a shank and perhaps a tip in a line, like a bolt, a spoon or a pen, which must not be boxed in pieces."""
    length, half = 2 * _HEIGHT, _HEIGHT * rng.uniform(0.2, 0.5)
    along, across = np.mgrid[:length, -round(half) : round(half) + 1].astype(np.float32)
    cuts = [0, rng.uniform(0.1, 0.45), *sorted(rng.uniform(0.55, 0.92, rng.integers(0, 3))), 1]
    paint, shank = colour(rng, pick(rng, [0.2, 1])), rng.uniform(0.18, 0.6)
    mask, face = np.zeros(along.shape, bool), np.zeros((*along.shape, 3), np.float32)
    for number, (start, stop) in enumerate(itertools.pairwise(np.multiply(cuts, length))):
        place = (along - start) / max(stop - start, 1)
        bulge = np.sqrt((1 - (1.8 * place - 1) ** 2).clip(0))
        if number == 0 or (stop == length and number > 1 and rng.random() < 0.3):
            width = half * pick(rng, [1, 1, 1, shank]) * pick(rng, [1, bulge, bulge, np.sqrt(place.clip(0))])
        else:
            width = half * shank * pick(rng, [1, 1, 1 - place * (0.9 if stop == length else 0.3)])
        period = rng.uniform(7, 22)
        teeth = 1 - pick(rng, [0, 0, 0.4]) * (along % period / period) * (across > pick(rng, [0, -half]))
        piece = (place >= 0) & (place < 1) & (abs(across) < width * teeth)
        if number == 0 and rng.random() < 0.4:
            piece &= np.hypot(along - 0.45 * stop, across) > min(half, stop / 2) * rng.uniform(0.2, 0.6)
        paint = colour(rng) if rng.random() < 0.25 else paint * rng.uniform(0.88, 1.12)
        stripes = 1 - pick(rng, [0, 0, 0.5]) * ((along + 0.2 * across) % period < period / 3)
        face[piece], mask = (paint * stripes[..., None])[piece], mask | piece
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    face *= 1 + rng.uniform(-0.4, 0.4) * np.cos(across / (half * shank) * 2)[..., None].clip(0)
    return _shaded(rng, face, mask.astype(np.uint8))[top : top + height, left : left + width]


def _product(rng: Random, material: Material) -> Pixels:
    thing = pick(rng, pick(rng, [material.cartons, material.produce, material.produce]))
    return recoloured(rng, thing) if rng.random() < 0.6 else thing


def _packet(rng: Random, material: Material) -> Pixels:
    """A card or a box if its edges are straight, and a bag if they wander."""
    power, wander = 2 / log_uniform(rng, 6, 60), pick(rng, [0, 0, 0.03])
    outline = np.stack([np.sign(wave) * np.abs(wave) ** power for wave in (np.cos(_ANGLES), np.sin(_ANGLES))], 1)
    mask = _filled(outline * _ripple(rng, wander), int(_HEIGHT * rng.uniform(0.35, 1)))
    face = _face(rng, material, mask) * (1 + 5 * wander * noise(rng, *mask.shape))
    if rng.random() < 0.3:
        face = np.where(_depth(mask) < rng.uniform(0.05, 0.3), colour(rng, 0.4), face)
    return _shaded(rng, face, mask)


def _bottle(rng: Random, material: Material) -> Pixels:
    neck, cap, shoulder = rng.uniform(0.3, 0.95), rng.uniform(0.08, 0.25), rng.uniform(0.02, 0.25)
    radii = [neck, neck, rng.uniform(0.85, 1), rng.uniform(0.85, 1), rng.uniform(0.7, 1)]
    side = np.stack([radii, [0, cap, cap + shoulder, 0.75, 1]], 1)
    mask = _filled(np.vstack([side, side[::-1] * [-1, 1]]), int(_HEIGHT * rng.uniform(0.25, 0.6)))
    face = _face(rng, material, mask)
    face[: int((cap + shoulder) * _HEIGHT)] = face[-1].mean(0)
    if rng.random() < 0.7:
        face[: int(cap * _HEIGHT)] = colour(rng)
    return _shaded(rng, face, mask)[:: pick(rng, [1, 1, 1, -1])]


def _body(rng: Random, material: Material) -> Pixels:
    """A pill, a coin, a pebble or a ring."""
    mask = _filled(_round_outline(rng, pick(rng, [0, 0.03, 0.12])), int(_HEIGHT * pick(rng, [1, rng.uniform(0.4, 1)])))
    face = _face(rng, material, mask) if rng.random() < 0.5 else _plain(rng, mask)
    if rng.random() < 0.2:
        mask = mask * (_depth(mask)[..., 0] < rng.uniform(0.35, 0.7))
    return _shaded(rng, face, mask)


def _part(rng: Random, material: Material) -> Pixels:
    """Limbs of several colours round a trunk, like a tool or an animal."""
    mask = np.zeros((_HEIGHT, _HEIGHT), np.uint8)
    face = _plain(rng, mask) if rng.random() < 0.6 else _face(rng, material, mask)
    cv2.ellipse(mask, (56, 56), (int(rng.integers(8, 26)), int(rng.integers(22, 50))), 0, 0, 360, 1, -1)
    for _ in range(rng.integers(1, 6)):
        limb, end = np.zeros_like(mask), rng.integers(14, 98, 2).tolist()
        cv2.line(limb, (56, int(rng.integers(36, 76))), end, 1, int(rng.integers(5, 20)))
        cv2.circle(limb, end, int(rng.integers(2, 14)), 1, -1)
        if rng.random() < 0.4:
            face[limb > mask] = colour(rng)
        mask |= limb
    left, top, width, height = cv2.boundingRect(mask)
    return _shaded(rng, face, mask)[top : top + height, left : left + width]


def _face(rng: Random, material: Material, mask: Pixels) -> Pixels:
    height, width = mask.shape
    kind = rng.random()
    if kind < 0.55:
        return printed(rng, material, height, width)
    source = pick(rng, material.cartons if kind < 0.85 else material.photos)
    return recoloured(rng, piece_of(rng, source, height, width, (0.6, 0.95) if kind < 0.85 else (0.15, 0.6)))


def _plain(rng: Random, mask: Pixels) -> Pixels:
    return colour(rng) + noise(rng, *mask.shape) * log_uniform(rng, 2, 30)


def _shaded(rng: Random, face: Pixels, mask: Pixels) -> Pixels:
    rim = rng.uniform(0, 0.5) * np.exp(-_depth(mask) / log_uniform(rng, 0.03, 0.4))
    return np.dstack([face * (1 - rim), mask]).astype(np.float32)


def _round_outline(rng: Random, wander: float) -> Pixels:
    circle = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1) * _ripple(rng, wander)
    return circle[:: pick(rng, [1, 1, 1, 1, 1, 12])]


def _ripple(rng: Random, amount: float) -> Pixels:
    waves = [rng.normal(0, 2 * amount / k) * np.cos(k * _ANGLES + rng.uniform(0, 7)) for k in range(2, 9)]
    return 1 + np.sum(waves, 0)[:, None]


def _filled(outline: Pixels, width: int) -> Pixels:
    corners = (outline - outline.min(0)) / np.ptp(outline, axis=0) * [width - 1, _HEIGHT - 1]
    return cv2.fillPoly(np.zeros((_HEIGHT, width), np.uint8), [corners.round().astype(np.int32)], 1)


def _depth(mask: Pixels) -> Pixels:
    """`[height, width, 1]`: 0 at the outline, and 1 at the point furthest inside it."""
    distance = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1, None]
    return distance / distance.max()

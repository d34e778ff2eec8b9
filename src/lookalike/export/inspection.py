"""An inspector's decision on the overview of a part, as a graph.

The grid's shape follows the picture's, so the task's loops and branches cannot be traced. Each function here names the
one that it repeats, and tests/export holds the two equal.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import unit
from lookalike.export.pixels import reduced, resized
from lookalike.export.placement import compare_in_place
from lookalike.export.rates import threshold_at
from lookalike.export.tensors import Array, arange, provided
from lookalike.inspection.features import RIM
from lookalike.tasks.inspection import State
from lookalike.tasks.inspection.bank import ALIKE, EXPLAINING, FAR, ODDEST, PROBES, SKETCH_STEP, TEXTURE_SHARE, Bank
from lookalike.tasks.inspection.comparison import BORDER_WEIGHTS, FIXED_LAYOUT, TYPICAL
from lookalike.tasks.inspection.parts import chroma, describe
from lookalike.tasks.inspection.regions import blurred
from lookalike.tasks.inspection.task import FORGIVEN, TOP
from lookalike.tasks.inspection.threshold import threshold

_WIDEST_BLUR = 65  # patches


class _Match(NamedTuple):
    distances: Array
    residuals: Array
    textures: Array
    view: Array
    pairs: Array


def overview(
    image: Array, state: State, ignore: Sequence[Sequence[float]], stride: int, encode: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """As `PartEncoder.encode`: the grid of patches, and which of them are looked at."""
    (height, width), profile = image.shape[:2], state.profile
    least, most = np.minimum(height, width), np.maximum(height, width)
    short = np.maximum(1, np.rint(np.sqrt(profile.patches * least / most)))
    long = np.minimum(np.rint(short * most / least), np.rint(1.25 * profile.patches / short)).clip(1)
    rows, columns = (np.where(is_short, short, long).astype(int) for is_short in (height <= width, width < height))
    size = np.stack([width, height] * 2)
    boxes = [(image.trace.constant(box) / (1 if max(box) <= 1 else size)).clip(0, 1) for box in ignore]
    pixels = resized(
        _painted(image, [np.rint(box * size).astype(int) for box in boxes]), (rows * stride, columns * stride)
    )
    colours = chroma(reduced(pixels, stride).astype(np.float32)).astype(np.float16)
    grid = np.dstack([describe(encode(pixels), len(profile.blocks)), colours])
    down, across = (arange(rows)[:, None] + 0.5) / rows, (arange(columns) + 0.5) / columns
    covered = (
        (left < across) & (across < right) & (top < down) & (down < bottom) for left, top, right, bottom in boxes
    )
    is_seen = ~reduce(operator.or_, covered, down + across < 0)
    return grid, provided(is_seen.sum() > 0, is_seen, "The picture lies wholly in the areas to ignore.")


def inspected(state: State, grid: Array, is_seen: Array, rate: Array) -> dict[str, Array]:
    """The outputs, as `compare` and `predict` make them."""
    (fitted,), profile, shape = state.scales, state.profile, grid.shape[:2]
    match = _search(fitted.bank, grid.reshape(-1, fitted.bank.patches.shape[2]))
    rarities = _squared(match.textures) ** 2 * is_seen.ravel()
    good_shape = grid.trace.constant(fitted.bank.shapes)[match.view]
    placed, share = compare_in_place(match.pairs, rarities, shape, tuple(good_shape))
    fixed = np.interp(share, FIXED_LAYOUT, (0, 1))
    emphasis = weights = _border(shape, fixed) * is_seen
    if len(fitted.signatures):
        joined = np.concatenate([unit(match.residuals), unit(match.textures)], 1) / 2**0.5
        likeness = (joined @ fitted.signatures.T).max(1).clip(fitted.chance).reshape(*shape)
        emphasis = weights * (1 + profile.emphasis * ((likeness - fitted.chance) / (1 - fitted.chance)) ** 2)

    def smoothed(distances: Array, by: Array) -> Array:
        return _blurred((distances.reshape(*shape) * by).astype(np.float32), profile.blur) * is_seen

    distances = np.maximum(
        smoothed(match.distances, emphasis), fitted.place_weight * smoothed(fixed * placed, emphasis)
    )
    typical: Array = np.quantile(smoothed(match.distances, weights).ravel()[is_seen.ravel()], TYPICAL, 0)
    scores = distances / (fitted.level * (typical.clip(*fitted.typical) / fitted.typical[0]) ** FORGIVEN)
    highest = np.sort(scores.ravel())[-TOP:]
    score, knee = highest.mean(), np.minimum(scores, highest[0])
    stretched = knee + (scores - knee) * (score - highest[0]) / (highest[-1] - highest[0] + 1e-12)
    return {
        "passed": score <= threshold_at(rate, lambda each: threshold(state.held_out, profile.spread, each)),
        "score": score.astype(np.float32),
        "map": stretched.astype(np.float32),
    }


def _painted(image: Array, boxes: list[Array]) -> Array:
    """As `features._painted`. The boxes are in whole pixels."""
    down, across = arange(image.shape[0])[:, None], arange(image.shape[1])
    insides = [
        (left <= across) & (across < right) & (top <= down) & (down < bottom) for left, top, right, bottom in boxes
    ]
    for (left, top, right, bottom), inside in zip(boxes, insides, strict=True):
        around = np.s_[(top - RIM).clip(0) : bottom + RIM, (left - RIM).clip(0) : right + RIM]
        is_rim = ~reduce(operator.or_, [each[around] for each in insides]).ravel()
        rim_or_grey = np.concatenate([image[around].reshape(-1, 3)[is_rim], np.full((1, 3), 128.0)])
        colour = np.quantile(rim_or_grey[: is_rim.sum().clip(1)], 0.5, 0).astype(np.uint8)
        image = np.where(inside[..., None], colour, image)
    return image


def _search(bank: Bank, query: Array) -> _Match:
    """As `Bank.search`, with the views as one more axis."""
    constant, width, count = query.trace.constant, len(bank.centre), query.shape[0]
    patches, lengths, sketches, whitening = map(constant, (bank.patches, bank.lengths, bank.sketches, bank.whitening))
    is_padding = np.arange(bank.patches.shape[1]) >= bank.shapes.prod(1)[:, None]
    padding = constant(FAR * is_padding, np.float32)

    def split(joined: Array) -> tuple[Array, Array, Array]:
        joined = joined.astype(np.float32)
        return joined[..., :width] - bank.centre, joined[..., width:-2], joined[..., -2:]

    textures, meanings, chromas = split(query)
    textures = textures @ whitening

    def estimates(chosen: Array) -> Array:
        sketch = textures[chosen, ::SKETCH_STEP]
        return (sketches[..., :-2] @ (-2 * sketch).T + sketches[..., -1:]).min(1) + _squared(sketch)

    def squares(views: Array) -> Array:
        """`[views, texture and meaning, N, M]`."""
        own_textures, own_meanings, own_chromas = split(patches[views])
        colours = bank.colour_weight * _distances(chromas, _squared(chromas), own_chromas, _squared(own_chromas))
        by_texture = _distances(textures @ whitening, _squared(textures), own_textures, lengths[views])
        by_meaning = _distances(meanings, _squared(meanings), own_meanings, _squared(own_meanings) + padding[views])
        return np.stack([by_texture + TEXTURE_SHARE * colours, by_meaning + colours], 1)

    steps = np.arange(PROBES)
    probes = np.where(steps < PROBES - 1, steps * ((count - 1) / (PROBES - 1)), count - 1).astype(int)
    order = np.argsort(estimates(probes).sum(1))
    views, pairs = order[:ALIKE], squares(order[:ALIKE])
    if len(bank.owners) > ALIKE:
        others, oddest = np.sort(order[ALIKE:]), estimates(np.argsort(-pairs.min(3).min(0)[0])[:ODDEST])
        more = others[np.argsort(-(oddest[views].min(0) - oddest[others]).clip(0).sum(1))[:EXPLAINING]]
        views, pairs = np.concatenate([views, more]), np.concatenate([pairs, squares(more)])
    nearest = pairs.min(3).clip(0)
    best, source = np.sqrt(nearest[:, 0] * nearest[:, 1]).sum(1).argmin(), nearest[:, 0].argmin(0)
    partners = pairs[:, 0][source, arange(count)].argmin(1)
    residuals = textures - split(patches[views[source], partners])[0] @ whitening
    least = nearest.min(0)
    return _Match(np.sqrt(least[0] * least[1]), residuals, textures, views[best], pairs[best, 0] * pairs[best, 1])


def _squared(vectors: Array) -> Array:
    return (vectors * vectors).sum(-1)


def _distances(asked: Array, asked_squares: Array, held: Array, held_squares: Array) -> Array:
    """Squared, from `[N, width]` and `[views, M, width]` to `[views, N, M]`."""
    return -2 * asked @ held.transpose(0, 2, 1) + asked_squares[:, None] + held_squares[:, None]


def _border(shape: tuple[Array, ...], fixed: Array) -> Array:
    """As `comparison._border`."""
    rows, columns = (np.minimum(arange(side), side - 1 - arange(side)) for side in shape)
    surface, layout = np.c_[BORDER_WEIGHTS, (1, 1)]
    return ((1 - fixed) * surface + fixed * layout)[np.minimum(rows[:, None], columns).clip(0, 2)]


def _blurred(scores: Array, sigma: float) -> Array:
    """As `blurred`, whose answer to a single spike gives the weights."""
    weights = np.trim_zeros(blurred(np.eye(1, _WIDEST_BLUR, _WIDEST_BLUR // 2, np.float32), sigma)[0])
    for side in scores.shape[::-1]:
        beyond = (arange(side)[:, None] + np.arange(len(weights)) - len(weights) // 2) % (2 * side)
        scores = (scores[:, np.minimum(beyond, 2 * side - 1 - beyond)] * weights).sum(2).T
    return scores

"""Whether two aligned pictures hold the same pixels, or are two photos of the same thing.

Compression and recolouring change how strong a detail is, but never where it is. A second photo, however alike, has
parts that sit a fraction of a pixel away from where the rest puts them. So the test is mainly of that drift.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.sketches import Grey, blurred, grown

# Energies are in squared grey levels of the band between two blurs, which spares noise and lighting alike.
_BAND = (1.0, 3.0)
_FAINTEST, _CLEAR, _COMPRESSION = 0.1, 4.0, 12.0
_TILES_A_SIDE, _SMALLEST_TILE, _FEWEST_TILES = 8, 6, 6
_MOST_GAIN_SPREAD = 1.6
_MOST_COVERED, _MOST_DETAIL_COVERED = 0.4, 0.6
_LEAST_CORRELATION, _LEAST_FORGIVING_CORRELATION = 0.75, 0.9
_MOST_DRIFT = {75: 0.21, 90: 0.36}  # pixels, by percentile of the tiles
_COST_OF_RESTORING, _SOFTENING, _VISIBLE_LEVELS = 0.3, 1.4, 10

_RIPPLE = 16  # grey levels that compression adds to a flat colour
_LEAST_FILL = 0.9
_MOST_CORNERS = 8  # a tilt within the old frame cuts each of the four
_SMALLEST_PICTURE, _LEAST_PADDING = 0.25, 0.02  # of the shared area
_REACH = 6  # pixels over which an edge spills into the detail beside it


def mismatch_of(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> float | None:
    """None if they differ. Otherwise 0 for a perfect match, rising with the drift and with what is covered."""
    is_shared = _inside_padding(first, second, is_shared)
    for number, pair in enumerate(_restorations(first, second, is_shared) if is_shared.any() else ()):
        if (mismatch := _mismatch(_tile_products(*pair, is_shared))) is not None:
            return mismatch + _COST_OF_RESTORING * (number > 0)
    return None


def _restorations(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> Iterator[tuple[Grey, Grey]]:
    """The two as they are, then under each guess at an edit that touched the whole of one."""
    yield first, second
    for ours, theirs in ((first, second), (second, first)):
        old, new = (np.percentile(grey[is_shared], np.linspace(0, 100, 33)) for grey in (ours, theirs))
        yield np.interp(ours, old, new), theirs  # a steep tone curve moves edges, so match the histograms
        yield blurred(ours, _SOFTENING), theirs
    # A watermark that runs all over only lightens or only darkens, where a change of view does both.
    change = (first - second - np.median((first - second)[is_shared])) * is_shared
    contrary, marked = sorted((change > _VISIBLE_LEVELS, change < -_VISIBLE_LEVELS), key=np.count_nonzero)
    is_plain = np.median(np.abs(second - blurred(second, 3))[is_shared]) < 0.25  # where a mark may be the subject
    if not is_plain and contrary.sum() < 0.1 * marked.sum() and grown(marked, 1).sum() < 0.45 * is_shared.sum():
        yield first - change * grown(marked, 1), second


def _mismatch(tiles: NDArray[np.float32]) -> float | None:
    ours, theirs, common = tiles[0, 0], tiles[1, 1], tiles[0, 1]
    has_detail = np.minimum(ours, theirs) > _FAINTEST
    if has_detail.sum() < _FEWEST_TILES:
        return None
    # A tile with much more or less detail than its twin is under a watermark, padding or a burnt-out highlight.
    gain = np.median(ours[has_detail] / theirs[has_detail])
    is_usable = has_detail & (np.abs(np.log((ours + 0.3) / (gain * theirs + 0.3))) < np.log(_MOST_GAIN_SPREAD))
    is_clear = np.maximum(ours, theirs) > _CLEAR
    most_covered = min(_MOST_COVERED * len(ours), _MOST_DETAIL_COVERED * is_clear.sum())
    if is_usable.sum() < _FEWEST_TILES or (is_clear & ~is_usable).sum() > max(most_covered, 0.25 * is_usable.sum()):
        return None
    common, energy = common[is_usable], np.sqrt(ours * theirs)[is_usable]
    leeway = np.sqrt(min(1, is_usable.sum() / _TILES_A_SIDE**2))  # a few strokes agree by chance more easily
    drifts = _drifts(tiles[..., is_usable])
    drift = max(np.percentile(drifts, percentile) / (leeway * most) for percentile, most in _MOST_DRIFT.items())
    agrees = (
        drift <= 1
        and np.median(common / energy) >= _LEAST_CORRELATION
        and np.percentile((common + _COMPRESSION) / (energy + _COMPRESSION), 25) >= _LEAST_FORGIVING_CORRELATION
    )
    return float(drift + (is_clear & ~is_usable).sum() / max(1, is_clear.sum())) if agrees else None


def _tile_products(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> NDArray[np.float32]:
    """`[4, 4, tiles]`: the mean products of the first's detail, the second's, and their slopes across and down."""
    inner = cv2.erode(is_shared.astype(np.uint8), np.ones((3, 3), np.uint8))
    left, top, width, height = cv2.boundingRect(inner)
    if min(width, height) < 3:
        return np.empty((4, 4, 0), np.float32)
    box = np.s_[top : top + height, left : left + width]
    first, second, mask = (grey[box].astype(np.float32) for grey in (first, second, inner))
    layers = [blurred(grey, _BAND[0]) - blurred(grey, _BAND[1]) for grey in (first, second)]
    layers += [cv2.Sobel(layers[0] + layers[1], -1, *order, scale=1 / 16) for order in ((1, 0), (0, 1))]
    side = max(_SMALLEST_TILE, np.sqrt(mask.sum()) / _TILES_A_SIDE)
    grid = max(1, round(width / side)), max(1, round(height / side))
    shares = cv2.resize(mask, grid, interpolation=cv2.INTER_AREA).ravel()
    sums = np.empty((4, 4, len(shares)), np.float32)
    for i, j in zip(*np.triu_indices(4), strict=True):
        sums[i, j] = sums[j, i] = cv2.resize(layers[i] * layers[j] * mask, grid, interpolation=cv2.INTER_AREA).ravel()
    return sums[..., shares > 0.5] / shares[shares > 0.5]


def _drifts(tiles: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far each tile lies from its twin. Regularised, so that noise on a faint tile or along an edge is no shift."""
    balance = (tiles[1, 1] / tiles[0, 0]) ** 0.25
    mismatch = tiles[2:, 0] * balance - tiles[2:, 1] / balance
    ridge = 2 + 0.05 * (tiles[2, 2] + tiles[3, 3])
    stiffness = tiles[2:, 2:] + np.eye(2)[..., None] * ridge
    return np.linalg.norm(np.linalg.solve(stiffness.T, mismatch.T[..., None])[..., 0], axis=1)


def _inside_padding(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`is_shared`, less a border, bars or a tilt's corners that both have, whose edge would pass for agreement."""
    is_rim = is_shared & grown(np.pad(~is_shared, 1, constant_values=True), 1)[1:-1, 1:-1]
    is_flat = _has_colour_of(is_rim, first) & _has_colour_of(is_rim, second)
    outlines = cv2.findContours((is_shared & ~is_flat).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return is_shared
    content, canvas = max(outlines, key=cv2.contourArea), np.zeros(is_shared.shape, np.uint8)
    hull = cv2.convexHull(content)
    is_padding = is_shared & (cv2.fillConvexPoly(canvas, hull, 1) == 0)
    # A picture has straight edges. A subject on a plain ground has not, and its outline does count.
    least_area = max(_LEAST_FILL * cv2.contourArea(hull), _SMALLEST_PICTURE * is_shared.sum())
    is_picture = cv2.contourArea(content) >= least_area and len(cv2.approxPolyDP(hull, 2, True)) <= _MOST_CORNERS
    if is_picture and is_padding.sum() > _LEAST_PADDING * is_shared.sum() and is_flat[is_padding].mean() > _LEAST_FILL:
        return is_shared & ~grown(is_padding, _REACH)
    return is_shared


def _has_colour_of(is_rim: NDArray[np.bool_], grey: Grey) -> NDArray[np.bool_]:
    """The rim's commonest level, since bars may hold under half of it."""
    level = np.bincount(grey[is_rim].clip(0, 255).astype(np.uint8) // 4, minlength=1).argmax() * 4 + 2
    return np.abs(grey.astype(np.float32) - level) <= _RIPPLE

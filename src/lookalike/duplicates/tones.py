"""Undo a change of light or of colour balance, which touches a whole picture, so that what remains is content."""

import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.sketches import Grey, Planes, blurred, scaled

_SAMPLES = 2500
# Chroma is in levels of Cr and Cb, as one complex number. Pure red is about 100 from grey, and sepia about 25.
_STRONGEST_CAST, _FAINTEST_COLOUR, _VIVID = 30, 2.0, 14
_VISIBLE = 12  # levels of change
_MOST_HUE_SHIFT = np.radians(25)


def tone_shift(first: Planes, second: Planes, is_shared: NDArray[np.bool_]) -> float:
    """By how many levels most of the picture has changed. Near 0 unless it was recoloured."""
    places = _spread_over_tones(np.maximum(first[..., 0], second[..., 0]), is_shared)
    ours, theirs = (planes.reshape(-1, planes.shape[2])[places] for planes in (first, second))
    return float(np.median(np.linalg.norm(ours - theirs, axis=1)))


def in_tones_of(target: Planes, source: Planes, is_shared: NDArray[np.bool_]) -> Grey:
    """The source's brightness under the smooth curve that brings it closest to the target's."""
    places = _spread_over_tones(source[..., 0], is_shared)
    samples, wanted = source.reshape(-1, source.shape[2])[places], target[..., 0].ravel()[places]
    powers = ((samples[:, :1] - 128) / 128) ** np.arange(4)
    weights = _robust_fit(np.hstack([powers, samples[:, 1:] / 32]), wanted - samples[:, 0], (0, 0, 1, 1, 3, 3))
    level = (source[..., 0] - 128) / 128
    toned = source[..., 0] + weights[0] + level * (weights[1] + level * (weights[2] + level * weights[3]))
    toned += source[..., 1:] @ (weights[4:] / 32)
    return toned.clip(0, 255, out=toned)


def colour_errors(first: Planes, second: Planes, is_shared: NDArray[np.bool_]) -> tuple[Grey, Grey]:
    """How far the paler picture's chroma is from any saturation and cast of the other's, and how strong that is."""
    vivid, pale = sorted((first, second), key=lambda planes: -np.abs(_chroma(planes)[is_shared]).mean())
    places = _spread_over_tones(pale[..., 0], is_shared)
    ours, theirs, level = _chroma(vivid), _chroma(pale), pale[..., 0] / 255
    shapes = np.stack([np.ones_like(level), level, 4 * level * (1 - level)], axis=-1)
    sampled = shapes.reshape(-1, 3)[places]
    features = np.hstack([ours.ravel()[places, None] / 16, sampled, 1j * sampled])
    wanted = (theirs - ours).ravel()[places]
    weights = _robust_fit(
        np.vstack([features.real, features.imag]), np.hstack([wanted.real, wanted.imag]), (0, 1, 1, 1, 1, 1, 1)
    )
    cast = shapes @ (weights[1:4] + 1j * weights[4:])
    cast *= _STRONGEST_CAST / np.maximum(np.abs(cast), _STRONGEST_CAST)
    expected = max(0, 1 + weights[0] / 16) * ours
    return np.abs(theirs - expected - cast), np.maximum(np.abs(expected), np.abs(theirs))


def compare_colours(
    first: Planes, second: Planes, is_usable: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]] | None:
    """Where, on a coarse grid, each has colour while the other is grey or tinted grey. None if their hues differ."""
    factor = min(1, 96 / np.sqrt(is_usable.size))
    is_usable = scaled(is_usable.astype(np.float32), factor) > 0.99
    is_coloured = np.zeros_like(is_usable), np.zeros_like(is_usable)
    if is_usable.sum() < 16:
        return is_coloured
    pair = [blurred(scaled(planes, factor), 0.8)[is_usable] for planes in (first, second)]
    # A tint follows brightness. Colour is what brightness does not foretell.
    ours, theirs = (_chroma(pixels) - _tint(pixels) for pixels in pair)
    strengths = np.sqrt([np.mean(np.abs(colour) ** 2) for colour in (ours, theirs)])
    common = np.mean(ours * theirs.conj())
    is_coherent = strengths.min() > _FAINTEST_COLOUR and abs(common) > 0.5 * strengths.prod()
    if (is_coherent and abs(np.angle(common)) > _MOST_HUE_SHIFT) or _is_repainted(*pair):
        return None
    for mask, colour, other in zip(is_coloured, (ours, theirs), (theirs, ours), strict=True):
        peak = np.percentile(np.abs(colour), 99.8)
        if peak > 4 * max(_FAINTEST_COLOUR, np.percentile(np.abs(other), 99)):
            mask[is_usable] = np.abs(colour) > peak / 2
    return is_coloured


def _is_repainted(first: NDArray[np.float32], second: NDArray[np.float32]) -> bool:
    """A thing of one colour on an unchanged ground: any other colour would pass for a tint or a shade of it."""
    vivid, pale = sorted((first, second), key=lambda pixels: -np.abs(_chroma(pixels)).mean())
    ours, theirs, change = _chroma(vivid), _chroma(pale), np.abs(first - second).max(axis=1)
    is_changed = change > _VISIBLE
    if np.mean(change < _VISIBLE / 3) < 0.25 or is_changed.mean() < 0.01:
        return False
    spread = np.abs(vivid[is_changed] - np.median(vivid[is_changed], axis=0)).max(axis=1)
    is_solid = is_changed.mean() > 0.12 and np.mean(spread < _VISIBLE) > 0.6
    if is_solid and np.median(change[is_changed]) > 1.5 * _VISIBLE:
        return True
    if (is_thing := is_changed & (np.abs(ours) > _VIVID)).mean() < 0.01:
        return False
    ours, theirs = ours[is_thing], theirs[is_thing]
    if abs(ours.sum()) < 0.97 * np.abs(ours).sum():
        return False
    if abs(theirs.mean()) < min(
        _VIVID, abs(ours.mean()) / 3
    ):  # a grey copy is as bright as the original, and a black or a white thing is not
        return bool(np.median(np.abs(vivid[is_thing, 0] - pale[is_thing, 0])) > 32)
    return bool(abs(np.angle(ours.sum() * theirs.sum().conj())) > _MOST_HUE_SHIFT)


def _tint(pixels: NDArray[np.float32]) -> NDArray[np.complex64]:
    shapes = (pixels[:, :1] / 255) ** np.arange(4)
    tint = shapes @ np.linalg.lstsq(shapes, _chroma(pixels), rcond=1e-6)[0]
    return tint * _STRONGEST_CAST / np.maximum(np.abs(tint), _STRONGEST_CAST)


def _chroma(planes: Planes) -> NDArray[np.complex64]:
    return planes[..., 1] + 1j * planes[..., 2]


def _spread_over_tones(grey: Grey, is_shared: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A sample of places in which a plain ground does not drown out the ink."""
    places = np.flatnonzero(is_shared.ravel()[:: (step := grey.size // (16 * _SAMPLES) | 1)]) * step
    bands = grey.ravel()[places].clip(0, 255).astype(int) // 16
    chances = np.cumsum(np.bincount(bands)[bands] ** -0.5)
    return places[np.searchsorted(chances, np.linspace(0, chances[-1], min(_SAMPLES, len(places)), endpoint=False))]


def _robust_fit(features: NDArray[np.floating], wanted: NDArray[np.floating], ridge: tuple[int, ...]) -> Grey:
    """Least squares in which what only one picture shows gets next to no weight. It starts from no change."""
    penalty = np.diag(ridge[: features.shape[1]]) * 1e-3 + 1e-6 * np.eye(features.shape[1])
    errors = wanted - np.median(wanted)
    for _ in range(6):
        trust = 1 / (1 + (errors / (2 * np.median(np.abs(errors)) + 2)) ** 2) ** 2
        weighted = features.T * (trust / trust.sum())
        weights = np.linalg.solve(weighted @ features + penalty, weighted @ wanted)
        errors = wanted - features @ weights
    return weights.astype(np.float32)

"""Which of two pictures of the same view has more real detail. Neither pixels nor bytes say: enlarging adds both.

Each is foretold from the other, in one window at its own resolution. A file that was made from the other differs from
that forecast by just the noise of its own compression, which is measured by compressing the forecast in the same way.
"""

import io
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dctn

from lookalike.duplicates.alignment import Affine
from lookalike.duplicates.sketches import Grey, blurred
from lookalike.images import Box, Region, load_picture

FINER = 1.12  # a smaller ratio of resolutions counts as none
_WINDOW, _SMALLEST_WINDOW = 192, 24
_KERNELS = (cv2.INTER_CUBIC, cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_LANCZOS4)
_ROUNDING, _FAINTEST_DETAIL = 0.15, 0.25  # energies, in squared grey levels
_MORE, _FAR_MORE = 1.2, 1.5  # times the information. Sharpening gives up to 1.3
_AS_LARGE = (0.72, 1.45)  # the ratios of error to noise that count as 1


class Encoded(NamedTuple):
    path: str
    size: tuple[int, int]
    steps: tuple[int, ...] | None
    """As `Contents.steps`."""


class _Forecast(NamedTuple):
    steps: tuple[int, ...] | None
    window: Grey
    error: Grey
    noise: Grey
    """What the file's compression adds to the forecast. Zero unless it is a JPEG."""
    ratio: float
    """Of the error's energy to that of such noise."""
    gain: float
    """Its information over the other picture's."""

    @property
    def likeness(self) -> float:
        """The correlation of the error with the noise."""
        return float(np.sum(self.error * self.noise) / np.sqrt(np.sum(self.error**2) * np.sum(self.noise**2) + 1e-9))

    def is_derived(self, source: "_Forecast") -> bool:
        """Whether it is just a JPEG of the source. Another codec's noise can be as large, so it asks for more then."""
        is_as_large = _AS_LARGE[0] <= self.ratio <= _AS_LARGE[1]
        is_reenacted = self.likeness >= 0.75 and 0.6 <= self.ratio <= _AS_LARGE[1]
        return is_reenacted or (is_as_large and self.likeness >= 0.42 and source.steps is not None)

    def is_source(self, other: "_Forecast") -> bool:
        """Whether the other is far closer to this JPEG than its original was, and so bears its artefacts."""
        return bool(self.steps) and self.ratio < min(0.6, other.ratio / 2)


def compare_detail(
    finer: Encoded, coarser: Encoded, affine: Affine, centre: NDArray[np.floating], *, by_far: bool = False
) -> int | None:
    """0 if the finer picture holds more, 1 if the coarser does, and None if they hold much the same.

    Args:
        finer: The picture with more pixels to the same view.
        coarser: The other.
        affine: From the finer to the coarser.
        centre: The (x, y, 1) of a detailed place in the coarser.
        by_far: Count only a plain difference, since they differ in other ways that matter more.
    """
    zoom, in_finer = abs(np.linalg.det(affine)) ** -0.5, np.linalg.solve(affine, centre)
    (fine, from_fine), (coarse, from_coarse) = _cut(finer, in_finer, zoom * _WINDOW), _cut(coarser, centre, _WINDOW)
    affine = np.linalg.inv(from_coarse) @ affine @ from_fine
    back = np.linalg.inv(affine).astype(float)
    ours = _forecast(fine, finer.steps, coarse, back, np.linalg.solve(from_fine, in_finer))
    theirs = _forecast(coarse, coarser.steps, fine, affine, np.linalg.solve(from_coarse, centre))
    if ours is None or theirs is None:
        return 0 if zoom > FINER else None
    if by_far:
        is_better = ours.gain > _FAR_MORE or (zoom > FINER and _has_finer_detail(ours, zoom))
        is_worse = theirs.gain > (_MORE if zoom > FINER and not is_better else _FAR_MORE)
        return 1 if is_worse else 0 if is_better else None
    if zoom > FINER:
        return _large_or_small(ours, theirs, zoom)
    for is_better in _SIGNS_AT_ONE_SIZE:
        if is_better(ours, theirs) != is_better(theirs, ours):
            return int(is_better(theirs, ours))
    return None


def _large_or_small(large: _Forecast, small: _Forecast, zoom: float) -> int:
    """The large one wins unless it is shown to be an enlargement."""
    is_small_derived = small.is_derived(large)
    if small.gain > _FAR_MORE or (small.ratio < 0.2 and small.is_source(large) and small.likeness > 0.75):
        return 1
    if _has_finer_detail(large, zoom):
        return 0
    if large.steps is None:
        return int(small.steps is not None and small.gain > 0.9 and not is_small_derived)
    if large.is_derived(small):
        return int(not is_small_derived or large.likeness > small.likeness + 0.15)
    is_exact_enlargement = not large.steps and large.ratio < 3
    return int((is_exact_enlargement or small.gain > 1.1) and not is_small_derived)


def _has_finer_detail(large: _Forecast, zoom: float) -> bool:
    fine = min(_too_fine(large.error, zoom), _too_fine(large.window, zoom))  # the error may be the forecast's own
    if large.steps is None:  # its noise cannot be measured, but lies mostly in the waves that both can hold
        return fine > 0.45 * float(np.mean(large.error**2))
    return fine > 1.3 * _too_fine(large.noise, zoom) + _FAINTEST_DETAIL


_SIGNS_AT_ONE_SIZE: tuple[Callable[[_Forecast, _Forecast], bool], ...] = (  # the surest first
    lambda ours, theirs: theirs.is_derived(ours),
    lambda ours, theirs: ours.is_source(theirs),
    lambda ours, theirs: ours.gain > (1.12 if theirs.ratio > 5 else 1.35),
    lambda ours, theirs: theirs.steps is None and ours.steps is not None and ours.ratio > 3 and ours.gain > 0.97,
)


def _cut(file: Encoded, centre: NDArray[np.floating], side: float) -> tuple[Grey, Affine]:
    """A square of a file at full resolution, and the map from it to the whole."""
    left, top, _, _ = box = _square(centre, side, file.size)
    grey = np.asarray(load_picture(Region(file.path, box)).convert("L"))
    return grey, np.array([[1.0, 0, left], [0, 1, top], [0, 0, 1]])


def _square(centre: NDArray[np.floating], side: float, size: tuple[int, ...]) -> Box:
    """It starts on JPEG's grid."""
    left, top = (int(max(0, min(centre[n] - side / 2, size[n] - side))) // 8 * 8 for n in (0, 1))
    return left, top, min(size[0], left + int(side)), min(size[1], top + int(side))


def _forecast(
    grey: Grey, steps: tuple[int, ...] | None, other: Grey, affine: Affine, centre: NDArray[np.floating]
) -> _Forecast | None:
    """None if they share too little. `affine` leads from the other to `grey`."""
    left, top, right, bottom = _square(centre, _WINDOW, grey.shape[::-1])
    window = grey[top:bottom, left:right].astype(np.float32)
    versions, is_shared = _resampled(other, np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ affine, window.shape)
    if is_shared.sum() < _SMALLEST_WINDOW**2:
        return None
    # Whatever an editor's kernel, sharpening or curve did is a mixture of these.
    base = versions[0]
    shifts = [np.roll(base, (y, x), (0, 1)) for y, x in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    terms = np.stack(
        [*(term - base for term in (*versions[1:], *shifts)), *((base / 128 - 1) ** n for n in range(4))], -1
    )
    samples, wanted = terms[is_shared][::3].astype(np.float64), (window - base)[is_shared][::3]
    weights = np.linalg.lstsq(samples.T @ samples, samples.T @ wanted, rcond=1e-10)[0]
    forecast = np.where(is_shared, (base + terms @ weights.astype(np.float32)).clip(0, 255), window)
    error, noise = window - forecast, _noise(forecast, steps) * is_shared
    usual = _noise(forecast[3:, 3:], steps)[is_shared[3:, 3:]]  # off the grid, which the other may bear
    ratio = (np.mean(error[is_shared] ** 2) + _ROUNDING) / (np.mean(usual**2) + _ROUNDING)
    contrast = window[is_shared].std() / (base[is_shared].std() + 1e-6)
    unfitted = np.where(is_shared, (base - base[is_shared].mean()) * contrast + window[is_shared].mean(), window)
    return _Forecast(steps, window, error, noise, float(ratio), _information(window) / _information(unfitted))


def _information(grey: Grey) -> float:
    """Roughly the bits that a picture's waves take. Compression and blurring remove some, and add next to none."""
    rows, columns = np.array(grey.shape) // 8
    blocks = grey[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8)
    return float(np.log1p((dctn(blocks, axes=(1, 3), norm="ortho") / 3) ** 2).mean()) + 1e-6


def _resampled(grey: Grey, affine: Affine, shape: tuple[int, ...]) -> tuple[list[Grey], NDArray[np.bool_]]:
    """A picture in a window's frame, under several kernels and blurs, and where it covers the window."""
    corners = np.linalg.inv(affine) @ np.array([[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]])
    shrinking = max(1, abs(np.linalg.det(affine)) ** -0.5)
    left, top = (corners[:2].min(1) - 4 * shrinking).clip(0).astype(int)
    right, bottom = (corners[:2].max(1) + 4 * shrinking).clip(0).astype(int)
    part = grey[top:bottom, left:right].astype(np.float32)
    if not part.size:
        return [], np.zeros(shape, bool)
    matrix = (affine @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]]))[:2]

    def moved(source: Grey, kernel: int, border: int = cv2.BORDER_REPLICATE) -> Grey:
        return cv2.warpAffine(source, matrix, shape[::-1], flags=kernel, borderMode=border)

    versions = [moved(part, kernel) for kernel in _KERNELS]
    versions += [moved(blurred(part, share * shrinking), cv2.INTER_CUBIC) for share in (0.35, 0.55, 1)]
    inside = moved(np.ones(part.shape, np.uint8), cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    return versions, cv2.erode(inside, np.ones((7, 7), np.uint8), borderValue=0) > 0


def _noise(grey: Grey, steps: tuple[int, ...] | None) -> Grey:
    if not steps:
        return np.zeros_like(grey)
    buffer = io.BytesIO()
    Image.fromarray(grey.round().astype(np.uint8)).save(buffer, "JPEG", qtables=[[min(step, 255) for step in steps]])
    return np.asarray(Image.open(buffer), np.float32) - grey


def _too_fine(error: Grey, zoom: float) -> float:
    """The energy of the waves that a picture `zoom` times coarser cannot hold."""
    waves = cv2.dct(np.ascontiguousarray(error[: len(error) // 2 * 2, : error.shape[1] // 2 * 2]))
    waves[: round(len(waves) / zoom), : round(waves.shape[1] / zoom)] = 0
    return float(np.mean(waves**2))

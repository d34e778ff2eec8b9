"""Lay two matched pictures on each other again, in colour and finely enough to read a page."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.duplicates.alignment import Affine, resizing
from lookalike.duplicates.overlay import refine, warp
from lookalike.duplicates.sketches import Candidate, Grey, Planes, scaled
from lookalike.images import load_picture
from lookalike.images.opening import with_picture
from lookalike.images.orientation import orientation_of, upright

_PHOTO_SIDE, _PAGE_SIDE, _LONGEST_SIDE = 800, 2048, 16_000  # the first two are of a square of the same area
_FINE_ROUND = (480, 2, 0)
_SNAP = 0.15  # pixels
_FEWEST_WORDS = 30
_UNDER_TRANSPARENCY = 150  # neither white ink nor black hides on this grey


@dataclass(frozen=True)
class Overlay:
    planes: tuple[Planes, Planes]
    """Both in the frame of the coarser."""
    is_shared: NDArray[np.bool_]
    frame: int
    """Which of them that is."""
    greys: tuple[Grey, Grey]
    """Each in its own frame."""
    affine: Affine
    """From the first of `greys` to the second."""


def are_pages(pair: tuple[Candidate, Candidate]) -> bool:
    """Whether they are documents, screenshots or charts, on which any change is one of content."""
    fewer, more = sorted(candidate.sketch.words for candidate in pair)
    return fewer > 0 and more >= _FEWEST_WORDS


def overlaid(
    pair: tuple[Candidate, Candidate], affine: Affine, *, in_colour: bool = True, with_alpha: bool = False
) -> Overlay:
    """`affine` leads from the first's sketch to the second's. `with_alpha` makes transparency visible."""
    side = _PAGE_SIDE if are_pages(pair) else _PHOTO_SIDE
    planes = [_load(candidate.path, side, with_alpha)[..., : 3 if in_colour else 1] for candidate in pair]
    greys = planes[0][..., 0].copy(), planes[1][..., 0].copy()
    ours, theirs = (resizing(c.sketch.size, grey.shape[::-1]) for c, grey in zip(pair, greys, strict=True))
    affine = theirs @ affine @ np.linalg.inv(ours)
    order = -1 if abs(np.linalg.det(affine)) > 1 else 1
    (finer, coarser), affine = planes[::order], np.linalg.matrix_power(affine, order)
    fine, coarse = greys[::order]
    if (snapped := _snapped(affine, fine, coarse)) is None and coarse.size > _FINE_ROUND[0] ** 2:
        refined = refine(fine, coarse, affine, [_FINE_ROUND])
        affine = affine if refined is None else refined
        snapped = _snapped(affine, fine, coarse)
    affine = affine if snapped is None else snapped
    moved, is_shared = warp(finer, affine, coarser)
    moved = moved.reshape(coarser.shape)  # OpenCV drops a lone channel
    both = (moved, coarser) if order == 1 else (coarser, moved)
    return Overlay(both, is_shared, int(order == 1), greys, np.linalg.matrix_power(affine, order))


def _snapped(affine: Affine, first: Grey, second: Grey) -> Affine | None:
    """The exact map, if this one lays frame on frame."""
    squares = [resizing((1, 1), grey.shape[::-1]) for grey in (first, second)]
    exact = squares[1] @ (np.linalg.inv(squares[1]) @ affine @ squares[0]).round() @ np.linalg.inv(squares[0])
    corners = squares[0] @ np.array([[-1, 1, -1, 1], [-1, -1, 1, 1], [2, 2, 2, 2]]) / 2
    return exact if np.abs((exact - affine) @ corners).max() < _SNAP else None


def _load(path: str, side: int, with_alpha: bool) -> Planes:
    rgb = np.asarray(load_picture(path, at_least=side))
    rgb = scaled(rgb, min(1, side / np.sqrt(rgb.size / 3), _LONGEST_SIDE / max(rgb.shape)))
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    planes[..., 1:] -= 128
    if with_alpha:
        opacity = cv2.resize(with_picture(path, _alpha), rgb.shape[1::-1], interpolation=cv2.INTER_AREA) / 255
        planes[..., 0] = planes[..., 0] * opacity + _UNDER_TRANSPARENCY * (1 - opacity)
    return planes


def _alpha(picture: Image.Image) -> Grey:
    orientation = orientation_of(picture)
    return np.asarray(upright(picture.convert("RGBA").getchannel("A"), orientation))

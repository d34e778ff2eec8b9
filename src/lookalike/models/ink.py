"""Writing on paper, freed of the paper's tone, the light, the pen's colour and its place on the page."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Ink = NDArray[np.float32]
"""`[rows, columns]`, from 0 for bare paper to 1 for a full stroke."""

_LARGEST_SIDE = 1024
_WIDEST_STROKE = 0.12
"""Of the picture's shorter side. Anything dark that is wider in every direction is taken for a shadow."""
_FAINTEST = 0.15
"""Of a full stroke. Fainter marks are the paper's grain."""
_CLEAR = 0.25
"""Of a full stroke, on average over 3 × 3 pixels."""
_REACH = 2.4
"""How many of the ink's standard deviations lie between the frame's centre and its nearer edge."""


def framed_ink(picture: Image.Image, height: int, width: int) -> NDArray[np.uint8]:
    """Return `[height, width]` bytes: black writing on white, centred and scaled with its proportions kept."""
    grey = picture.convert("L")
    grey.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    return np.rint(255 * (1 - _framed(find_ink(np.asarray(grey)), height, width))).astype(np.uint8)


def find_ink(grey: NDArray[np.uint8]) -> Ink:
    """Measure each pixel against the paper around it. Light writing on a dark ground is read as its negative."""
    side = 2 * max(3, round(_WIDEST_STROKE * min(grey.shape) / 2)) + 1
    if _is_light_on_dark(grey, side):
        grey = 255 - grey
    paper = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    ink = 1 - (grey + np.float32(1)) / (paper + np.float32(1))
    ink = (ink - np.median(ink)).clip(0, 1)
    level, _ = cv2.threshold((255 * ink).astype(np.uint8), 0, 255, cv2.THRESH_OTSU)
    if not (strokes := ink[255 * ink >= level + 1]).size:
        return np.zeros_like(ink)
    ink = ((ink / np.quantile(strokes, 0.8) - _FAINTEST) / (1 - _FAINTEST)).clip(0, 1).astype(np.float32)
    return _without_specks(ink)


def _without_specks(ink: Ink) -> Ink:
    """Keep a faint mark only where it joins a clear one, as a stroke's tail does and a camera's noise does not."""
    count, marks = cv2.connectedComponents((ink > 0).astype(np.uint8))
    is_clear = np.bincount(marks[cv2.blur(ink, (3, 3)) > _CLEAR], minlength=count) > 0
    return ink * is_clear[marks.astype(np.intp)]


def _is_light_on_dark(grey: NDArray[np.uint8], stroke: int) -> bool:
    """Strokes skew a picture away from its local median, which is the ground."""
    step = max(1, stroke // 5)
    ground = cv2.medianBlur(np.ascontiguousarray(grey[::step, ::step]), 2 * (stroke // step) + 1)
    departure = grey - cv2.resize(ground, grey.shape[::-1]).astype(np.float32)
    return bool((departure * departure * departure).sum() > 0)


def _framed(ink: Ink, height: int, width: int) -> Ink:
    moments = cv2.moments(np.sqrt(ink))
    if not (mass := moments["m00"]):
        return np.zeros((height, width), np.float32)
    centre = np.array([moments["m10"], moments["m01"]]) / mass + 0.5
    spread = np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / mass + 1)
    frame = np.array([width, height])
    half = frame * _REACH * (spread / frame).max()
    margin = int(half.max()) + 1
    box = np.concatenate([centre - half, centre + half]) + margin
    padded = Image.fromarray(np.pad(ink, margin))
    return np.asarray(padded.resize((width, height), Image.Resampling.BILINEAR, tuple(box))).clip(0, 1)

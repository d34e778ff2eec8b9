"""Find faces with YuNet (Wu, Peng and Yu 2023), and align each to the five landmarks that SFace was trained on."""

import functools
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.errors import PictureError
from lookalike.finding.boxes import distinct
from lookalike.models.detector import Detection, Subject
from lookalike.models.faces.networks import SIDE, STRIDES, YUNET, open_network
from lookalike.models.runtime import Session
from lookalike.models.tiling import windows

Rows = NDArray[np.complex128]
"""A row for each face: its score, two corners of its box, and five landmarks. A point is x + iy."""

# The eyes, the tip of the nose and the corners of the mouth in an aligned face (ArcFace's template).
_TEMPLATE = np.array([38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j])
# Scores. Faces mostly have 0.85 or more, and animals and packaging seldom reach 0.8 until they are aligned like a face.
_POSSIBLE, _SURE, _SURE_ALIGNED = 0.4, 0.8, 0.86
_SMALLEST_FACE, _SMALL_FACE = 16, 32  # heights. Below the second, a face's score says little until it is enlarged
_UPRIGHT = np.radians(6)
_SAME_FACE = 0.3  # intersection over union
_LARGEST_FACE, _PYRAMID_STEP = 320, 3  # YuNet was trained on faces of up to about 300 pixels
_TILE_PIXELS, _TILE_MARGIN, _BORDER, _SURROUND = 2_000_000, 96, 16, 24
_CENTRE_SPREAD, _STANDS_OUT = 0.3, 2  # as shares of the picture's sides, and as a ratio of prominences


@dataclass(frozen=True)
class FaceDetector:
    decode_side: int = 640

    def detect(self, picture: Image.Image) -> list[Detection]:
        faces, rows = [], np.vstack(list(_pyramid(picture)))
        for row in rows[distinct(rows[:, 1:3].copy().view(float), rows[:, 0].real, _SAME_FACE)]:
            box = row[1:3].view(float).clip(0, picture.size * 2)
            if (box[2:] - box[:2]).min() < 1 or (height := box[3] - box[1]) < _SMALLEST_FACE:
                continue
            score, landmarks = _refined(picture, row[0].real, row[3:], is_small=height < _SMALL_FACE)
            if score >= _SURE:
                faces.append(Detection(box, score, _aligned(picture, landmarks)[0]))
        return sorted(faces, key=lambda face: face.box[0])

    def subject(self, picture: Image.Image) -> Subject:
        picture = picture.reduce(max(1, min(picture.size) // self.decode_side))
        if not (faces := self.detect(picture)):
            raise PictureError("shows no face that can be found. Give an upright photo of one.", code="no_face")
        boxes = np.array([face.box for face in faces])
        sides, off_centre = boxes[:, 2:] - boxes[:, :2], (boxes[:, :2] + boxes[:, 2:]) / 2 / picture.size - 0.5
        prominence = np.sqrt(sides.prod(1)) * np.exp(-(off_centre**2).sum(1) / (2 * _CENTRE_SPREAD**2))
        if (prominence * _STANDS_OUT > prominence.max()).sum() > 1:
            advice = "Give a box round one of them (--box), or use `find`, which boxes and names them all."
            raise PictureError(f"shows {len(faces)} faces. {advice}", code="several_faces")
        main = prominence.argmax()
        kept = (boxes[main] + np.hstack([-sides[main], sides[main]]) / 3).clip(0, picture.size * 2)
        warning = f"shows {len(faces)} faces, of which the most prominent was taken. For another, give its box (--box)."
        return Subject(faces[main].pixels, picture.crop(tuple(kept)), warning if len(faces) > 1 else None)


def _pyramid(picture: Image.Image) -> Iterator[Rows]:
    """Search at full size, then at smaller ones for large faces. Tiles bound the memory."""
    scale = 1
    while True:
        pixels = np.asarray(picture)
        for rows, columns in windows((picture.height, picture.width), _TILE_PIXELS):
            top, left = max(0, rows.start - _TILE_MARGIN), max(0, columns.start - _TILE_MARGIN)
            tile = pixels[top : rows.stop + _TILE_MARGIN, left : columns.stop + _TILE_MARGIN]
            found = _candidates(np.pad(tile, ((_BORDER, _BORDER), (_BORDER, _BORDER), (0, 0))))
            found[:, 1:] += complex(left - _BORDER, top - _BORDER)
            x, y = found[:, 1:3].mean(1, keepdims=True).view(float).clip(0, np.subtract(picture.size, 1)).T
            found[:, 1:] *= scale
            yield found[(columns.start <= x) & (x < columns.stop) & (rows.start <= y) & (y < rows.stop)]
        if min(picture.size) <= _LARGEST_FACE:
            return
        picture, scale = picture.reduce(_PYRAMID_STEP), scale * _PYRAMID_STEP


def _candidates(pixels: NDArray[np.uint8]) -> Rows:
    pixels = np.pad(pixels, [(0, -side % STRIDES[-1]) for side in pixels.shape[:2]] + [(0, 0)])
    cells, (height, width) = _network().run(None, {"pixels": pixels[None]})[0][0], pixels.shape[:2]
    grids = [(np.arange(0, width, s) + 1j * np.arange(0, height, s)[:, None]).ravel() for s in STRIDES]
    scores = np.sqrt(cells[:, 0] * cells[:, 1])
    kept = scores >= _POSSIBLE
    corners, strides = np.hstack(grids)[kept, None], np.repeat(STRIDES, list(map(len, grids)))[kept, None]
    points = corners + strides * (cells[kept, 2::2] + 1j * cells[kept, 3::2])
    centres, halves = points[:, 0], strides * np.exp(cells[kept, 4:6]) @ [0.5, 0.5j]
    return np.column_stack([scores[kept], centres - halves, centres + halves, points[:, 2:]])


def _refined(picture: Image.Image, score: float, landmarks: Rows, is_small: bool) -> tuple[float, Rows]:
    """Detect a doubtful or tilted face again, upright and at a good size: YuNet underestimates a tilt."""
    first = score
    if not is_small and (first + 1) / 2 < _SURE:  # no second score could save it
        return first, landmarks
    for attempt in range(2):
        if (attempt or score >= _SURE) and abs(np.angle(_similarity(landmarks, 0)[0])) < _UPRIGHT:
            break
        pixels, scale, shift = _aligned(picture, landmarks, _SURROUND)
        rows = _candidates(pixels)
        rows = rows[abs(rows[:, 3:].mean(1) - _TEMPLATE.mean() - complex(_SURROUND, _SURROUND)) < SIDE / 5]
        if not len(rows):
            break
        best = rows[rows[:, 0].real.argmax()]
        again, landmarks = best[0].real, best[3:] * scale + shift
        score = max(score, again if is_small and again >= _SURE_ALIGNED else (first + again) / 2)
    return float(score), landmarks


def _similarity(landmarks: Rows, surround: int) -> tuple[complex, complex]:
    """The least-squares map `z -> scale z + shift` from an aligned face's pixels to the picture's."""
    centred, target = landmarks - landmarks.mean(), _TEMPLATE + complex(surround, surround)
    scale = np.vdot(centred, centred) / np.vdot(centred, target - target.mean())
    return scale, landmarks.mean() - scale * target.mean()


def _aligned(picture: Image.Image, landmarks: Rows, surround: int = 0) -> tuple[NDArray[np.uint8], complex, complex]:
    scale, shift = _similarity(landmarks, surround)
    samples = int(np.clip(abs(scale), 1, 3))  # for each pixel and axis, so that a large face does not alias
    step, side = scale / samples, (SIDE + 2 * surround) * samples
    matrix = step.real, -step.imag, shift.real, step.imag, step.real, shift.imag
    warped = picture.transform((side, side), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    return np.asarray(warped.reduce(samples)), scale, shift


def _network() -> Session:
    with _opening:
        return _opened(YUNET)


_opening, _opened = threading.Lock(), functools.cache(open_network)

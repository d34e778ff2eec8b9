"""The one test of whether a picture holds nothing of its own: resizing another and saving it gives the same pixels.

Saving adds noise, so the two are seldom equal. The noise is measured by compressing as the file itself was compressed,
and the difference may be little more than that, at every place and scale. No kind of edit is looked for by name.
"""

import io
import itertools
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike.duplicates.metadata import Metadata
from lookalike.images import Box, load_picture
from lookalike.images.orientation import upright

_TILE = 512
_KERNELS = [Image.Resampling[name] for name in ("LANCZOS", "BILINEAR", "BICUBIC", "BOX", "NEAREST")]
_KERNEL_DOUBT = 0.3  # of the difference between the first two, for the programs that resize in yet another way
# By scale, how many times the expected squared error a place may have, in brightness and the two colour differences.
# Noise averages out over these many pixels a side, and a change of light does not. Codecs drop the finest colour.
_MOST_ANYWHERE = {1: (4, 20, 20), 4: (4, 4, 4), 16: (4, 4, 4)}
_MOST_OVERALL = 1.6  # likewise, for the whole picture's brightness
_WINDOW = 7  # the side of a place, at each scale
_JPEG_REACH, _OTHER_REACH = 3, 11  # how far from where it is expected noise may lie; other codecs are only imitated
_GOOD_QUALITY = 88
_ROUNDING = 0.7  # squared grey levels by which programs differ even without compression


class Saved(NamedTuple):
    picture: Image.Image
    compression: dict[str, Any] | None
    """Pillow's options that add as much noise as this file has. None if it is lossless."""
    turn: int
    """The EXIF orientation that turns the upright picture into the one that was compressed."""

    @property
    def coarseness(self) -> float:
        """The mean step of its JPEG quantisation. A codec that does not tell counts as a middling JPEG."""
        return float(np.mean(self.compression.get("qtables", [[20]])[0])) if self.compression else 0

    @classmethod
    def read(cls, path: str, metadata: Metadata) -> Self:
        picture, turn = load_picture(path), {6: 8, 8: 6}.get(metadata.orientation, metadata.orientation)
        if metadata.jpeg or metadata.is_lossless:
            return cls(picture, metadata.jpeg, turn)
        # WebP, HEIC and AVIF do not state their quality. Take that of a WebP with as many bytes for a sample's pixels.
        is_sampled = np.arange(picture.height) // 64 % (picture.width * picture.height // _TILE**2 + 1) == 0
        sample = Image.fromarray(np.asarray(picture)[is_sampled, :8192][:8192])
        most_bytes = 0.9 * metadata.bytes * sample.width * sample.height / (picture.width * picture.height)
        ladder = ({"format": "WEBP", "quality": quality} for quality in (90, 80, 70, 50, 30))
        fitting = (options for options in ladder if _compressed(sample, options).tell() <= most_bytes)
        return cls(picture, next(fitting, {"format": "WEBP", "quality": 15}), turn)


def resaving_error(file: Saved, source: Saved) -> float | None:
    """The mean squared difference between a file and `source` resaved like it, or None if it shows something else."""
    ours, theirs = (upright(each.picture, file.turn) if file.turn > 1 else each.picture for each in (file, source))
    # A poorer file may come from the same original as the source does, and then lacks the source's noise.
    is_poorer = ours.size < theirs.size or file.coarseness > source.coarseness
    error = _error(ours, theirs, file.compression, may_be_sibling=is_poorer and source.compression is not None)
    if error is None and (earlier := _earlier_generation(ours, theirs)):
        return _error(ours, earlier, file.compression, may_be_sibling=False)
    return error


def _error(
    picture: Image.Image, source: Image.Image, compression: dict[str, Any] | None, *, may_be_sibling: bool
) -> float | None:
    (width, height), totals = picture.size, np.zeros(3)
    reach = np.ones([_OTHER_REACH if "quality" in (compression or ()) else _JPEG_REACH] * 2)
    sibling = _off_the_grid(source) if may_be_sibling else source
    for left, top in itertools.product(range(0, width, _TILE), range(0, height, _TILE)):
        box = (left, top, min(left + _TILE, width), min(top + _TILE, height))
        actual, tiles = _planes(picture.crop(box)), _resized(source, picture.size, box)
        resaved = [Image.open(_compressed(tile, compression)) if compression else tile for tile in tiles]
        best = np.argmin([cv2.norm(actual, _planes(tile)) for tile in resaved])
        error, noise = actual - _planes(tiles[best]), _planes(resaved[best]) - _planes(tiles[best])
        doubts = [_KERNEL_DOUBT * (_planes(tiles[0]) - _planes(tiles[:2][-1]))]
        doubts += [_planes(_resized(sibling, picture.size, box)[best]) - _planes(tiles[best])] if may_be_sibling else []
        for scale, most in _MOST_ANYWHERE.items():
            expected = cv2.dilate(np.sum([_energy(part, scale) for part in (noise, *doubts)], 0), reach) + _ROUNDING
            if (_energy(error, scale) > expected * most).any():
                return None
        totals += [np.sum(np.square(parts)[..., 0]) for parts in ([error], [noise, *doubts], [error - noise])]
    errors, noises, unexplained = totals / (width * height)
    return float(unexplained) if errors <= _MOST_OVERALL * (noises + _ROUNDING) else None


def _off_the_grid(picture: Image.Image) -> Image.Image:
    """With the noise of a good JPEG. On its old grid, a picture that has been compressed before would hardly change."""
    shifted = Image.fromarray(np.pad(np.asarray(picture), ((3, 0), (3, 0), (0, 0)), "edge"))
    return Image.open(_compressed(shifted, {"format": "JPEG", "quality": _GOOD_QUALITY})).crop((3, 3, *shifted.size))


def _earlier_generation(picture: Image.Image, source: Image.Image) -> Image.Image | None:
    """A poorer JPEG of the source, if the picture was saved from one. Its noise is then no edit."""
    source = source.resize(picture.size, _KERNELS[0])
    left, top = (side // 32 * 16 for side in source.size)  # on JPEG's grid
    ours, theirs = (p.crop((left, top, min(p.width, left + 96), min(p.height, top + 96))) for p in (picture, source))
    tries = ({"format": "JPEG", "quality": quality} for quality in range(5, 96))
    distances = [(cv2.norm(_planes(ours), _planes(Image.open(_compressed(theirs, each)))), each) for each in tries]
    distance, options = min(distances, key=lambda pair: pair[0])
    is_closer = 1.5 * distance < cv2.norm(_planes(ours), _planes(theirs))
    return Image.open(_compressed(source, options)) if is_closer else None


def _resized(source: Image.Image, size: tuple[int, int], box: Box) -> list[Image.Image]:
    """A tile of the source at another size, as each of the common ways of resizing gives it."""
    if source.size == size:
        return [source.crop(box)]
    tile = box[2] - box[0], box[3] - box[1]
    area: Any = tuple(edge * source.size[n % 2] / size[n % 2] for n, edge in enumerate(box))
    unsmoothed = [source.transform(tile, Image.Transform.EXTENT, area, kernel) for kernel in _KERNELS[1:3]]  # OpenCV's
    return [source.resize(tile, kernel, area) for kernel in _KERNELS] + unsmoothed


def _compressed(picture: Image.Image, options: dict[str, Any]) -> io.BytesIO:
    picture.save(buffer := io.BytesIO(), **options)
    return buffer


def _planes(picture: Image.Image) -> NDArray[Any]:
    """Brightness and two colour differences, which compression treats differently."""
    return cv2.cvtColor(np.asarray(picture.convert("RGB"), np.float32), cv2.COLOR_RGB2YCrCb)


def _energy(difference: NDArray[Any], scale: int) -> NDArray[Any]:
    """The mean square around each place, of what remains when the difference is shrunk by `scale`."""
    size = [max(1, side // scale) for side in difference.shape[1::-1]]
    return cv2.blur(cv2.resize(difference, size, interpolation=cv2.INTER_AREA) ** 2, (_WINDOW, _WINDOW))

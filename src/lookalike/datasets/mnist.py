"""MNIST's test digits (LeCun, Cortes, Burges), from its idx files."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lookalike.errors import InputError

IMAGES, LABELS = "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"


def read_mnist(folder: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The digits `[N, 28, 28]`, light on dark, and their labels `[N]`."""
    digits, labels = _read_idx(folder / IMAGES, dimensions=3), _read_idx(folder / LABELS, dimensions=1)
    if len(digits) != len(labels):
        raise InputError(f"{folder} holds {len(digits)} digits but {len(labels)} labels. Download MNIST again.")
    return digits, labels


def _read_idx(plain: Path, dimensions: int) -> NDArray[np.uint8]:
    path = plain if plain.exists() else plain.with_suffix(".gz")
    if not path.exists():
        raise InputError(f"{path} does not exist. Get it with: lookalike download mnist")
    try:
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):  # some browsers unpack the file and keep its name
            content = gzip.decompress(content)
        shape = np.frombuffer(content, ">u4", count=dimensions, offset=4).tolist()
        if content[:4] != bytes([0, 0, 8, dimensions]):
            raise ValueError("it has the wrong header")
        return np.frombuffer(content, np.uint8, count=math.prod(shape), offset=4 + 4 * dimensions).reshape(shape)
    except (OSError, EOFError, ValueError, OverflowError, zlib.error) as error:
        raise InputError(f"{path} is not a whole idx file ({error}). Download it again.") from error

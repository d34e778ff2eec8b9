"""Scans of dark writing, redone on other paper or another device, to measure how much a model minds that."""

import io

import numpy as np
from PIL import Image, ImageFilter


def recoloured(scan: Image.Image, seed: int) -> Image.Image:
    """In a coloured pen on tinted paper."""
    random = np.random.default_rng(seed)
    paper, pen = random.uniform(200, 250) * random.uniform(0.85, 1, 3), random.uniform(10, 110, 3)
    return _picture(pen + (paper - pen) * np.asarray(scan.convert("L"))[:, :, None] / 255)


def rescanned(scan: Image.Image, seed: int) -> Image.Image:
    """With another tone curve, at two thirds of the resolution, with noise, as a JPEG file."""
    random = np.random.default_rng(seed)
    grey = np.asarray(scan.convert("L").resize((scan.width * 2 // 3, scan.height * 2 // 3))) / 255
    return _as_jpeg(240 * grey ** (1.6 ** random.uniform(-1, 1)) + random.normal(0, 2, grey.shape))


def photographed(scan: Image.Image, seed: int) -> Image.Image:
    """Recoloured, off centre and a little out of focus, in uneven light with a shadow across it."""
    random = np.random.default_rng([seed, 1])
    width, height = (round(side * 1.4) for side in scan.size)
    page = Image.new("L", (width, height), 255)
    left, top = map(int, random.integers((width - scan.width, height - scan.height)))
    page.paste(scan.convert("L"), (left, top))
    colours = np.asarray(recoloured(page.filter(ImageFilter.GaussianBlur(0.7)), seed))
    places = np.stack(np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)), axis=2)
    slope, edge = (places @ [np.cos(angle), np.sin(angle)] for angle in random.uniform(0, 2 * np.pi, 2))
    shadow = random.uniform(0.1, 0.45) * (1 + np.tanh((edge - random.uniform(0, 0.7)) / 0.08)) / 2
    light = (0.8 + 0.15 * slope) * (1 - shadow)
    return _as_jpeg(colours * light[:, :, None] + random.normal(0, 3, (height, width, 1)))


def _picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def _as_jpeg(pixels: np.ndarray) -> Image.Image:
    file = io.BytesIO()
    _picture(pixels).save(file, "JPEG", quality=85)
    return Image.open(file).convert("RGB")

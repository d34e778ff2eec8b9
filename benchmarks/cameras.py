"""Other cameras, imitated. Only grocery has real pictures from two, and the judge must learn to bridge any."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps


def studio(picture: Image.Image) -> Image.Image:
    """Cut out, vivid and on white, as in a catalogue."""
    vivid = ImageEnhance.Color(ImageOps.autocontrast(picture.convert("RGB"))).enhance(1.3)
    vivid = ImageOps.contain(vivid, (200, 200))
    outline, page = Image.new("L", vivid.size), Image.new("RGB", (256, 256), "white")
    ImageDraw.Draw(outline).ellipse((0, 0, *vivid.size), 255)
    page.paste(vivid, (128 - vivid.width // 2, 128 - vivid.height // 2), outline)
    return page


def surveillance(picture: Image.Image) -> Image.Image:
    """Grey, coarse, flat and noisy."""
    coarse = ImageOps.contain(picture.convert("L"), (64, 64)).resize((224, 224), Image.Resampling.BICUBIC)
    noisy = 0.7 * np.asarray(coarse) + 30 + np.random.default_rng(0).normal(0, 10, (224, 224))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


CAMERAS = (studio, surveillance)

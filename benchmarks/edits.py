"""Seeded edits that make copies of a picture."""

import io
import random
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

Picture = Image.Image


def resized(picture: Picture, rng: random.Random) -> Picture:
    scale = rng.uniform(max(0.25, 48 / min(picture.size)), 0.8)
    stretch = rng.choice([1, 1, 1, rng.uniform(0.75, 1.3)])
    size = round(picture.width * scale * stretch), round(picture.height * scale)
    return picture.resize(size, rng.choice(list(Image.Resampling)))


def recompressed(picture: Picture, rng: random.Random) -> Picture:
    buffer = io.BytesIO()
    picture.save(buffer, rng.choice(["JPEG", "JPEG", "WEBP"]), quality=rng.randint(15, 60))
    return Image.open(buffer).convert("RGB")


def cropped(picture: Picture, rng: random.Random) -> Picture:
    width, height = (round(side * rng.uniform(0.6, 0.95)) for side in picture.size)
    left, top = rng.randint(0, picture.width - width), rng.randint(0, picture.height - height)
    return picture.crop((left, top, left + width, top + height))


def recoloured(picture: Picture, rng: random.Random) -> Picture:
    picture = ImageEnhance.Color(picture).enhance(rng.choice([0, rng.uniform(0.4, 1.8)]))
    picture = ImageEnhance.Brightness(picture).enhance(rng.uniform(0.7, 1.3))
    picture = ImageEnhance.Contrast(picture).enhance(rng.uniform(0.7, 1.4))
    gammas = [rng.uniform(0.75, 1.3) for _ in "RGB"]
    return picture.point([round(255 * (level / 255) ** gamma) for gamma in gammas for level in range(256)])


def watermarked(picture: Picture, rng: random.Random) -> Picture:
    """Few texts and places, so that different pictures share a mark."""
    marked = picture.convert("RGBA")
    layer = Image.new("RGBA", picture.size)
    draw, (width, height) = ImageDraw.Draw(layer), picture.size
    y = rng.choice([0.1, 0.5, 0.9]) * height
    if rng.random() < 0.3:
        draw.rectangle((0, y - 0.07 * height, width, y + 0.07 * height), fill=(0, 0, 0, rng.choice([128, 255])))
    font = ImageFont.load_default(width * rng.choice([0.08, 0.12, 0.18]))
    colour = (*rng.choice([(255, 255, 255), (220, 30, 30)]), rng.choice([110, 180, 255]))
    draw.text((width / 2, y), rng.choice(["SAMPLE", "© photos"]), colour, font, anchor="mm")
    marked.alpha_composite(layer)
    return marked.convert("RGB")


def rotated(picture: Picture, rng: random.Random) -> Picture:
    if rng.random() < 0.5:
        return picture.rotate(rng.choice([90, 180, 270]), expand=True)
    angle, fill = rng.choice([-1, 1]) * rng.uniform(2, 20), rng.choice(["black", "white"])
    return picture.rotate(angle, rng.choice([Image.NEAREST, Image.BICUBIC]), rng.random() < 0.5, fillcolor=fill)


def mirrored(picture: Picture, rng: random.Random) -> Picture:
    return rng.choice([ImageOps.mirror, ImageOps.mirror, ImageOps.flip])(picture)


SINGLE = [cropped, rotated, mirrored, recoloured, watermarked, resized, recompressed]


def two_edits(picture: Picture, rng: random.Random) -> Picture:
    for edit in sorted(rng.sample(SINGLE, 2), key=SINGLE.index):
        picture = edit(picture, rng)
    return picture


EDITS: list[Callable[[Picture, random.Random], Picture]] = [*SINGLE, two_edits]

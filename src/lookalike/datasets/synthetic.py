"""Drawn pictures of workshop parts, for the demo and the manual's screenshots."""

import functools
import math
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from lookalike.images import Box

_CANVAS = 640  # drawn large and shrunk, for smooth edges
_SIDE = 320
_HOLE = (0, 0, 0, 0)

Pen = ImageDraw.ImageDraw


def _outline(radii: list[float]) -> list[tuple[float, float]]:
    turn = 2 * math.pi / len(radii)
    return [(320 + radius * math.cos(i * turn), 320 + radius * math.sin(i * turn)) for i, radius in enumerate(radii)]


def _gear(pen: Pen) -> None:
    pen.polygon(_outline([250, 250, 195, 195] * 12), "#8a929c", "#3d434b", 6)
    pen.circle((320, 320), 130, "#737b86", "#3d434b", 4)
    pen.circle((320, 320), 55, _HOLE, "#3d434b", 6)


def _nut(pen: Pen) -> None:
    pen.polygon(_outline([220] * 6), "#c9a648", "#6b5417", 8)
    pen.circle((320, 320), 170, "#dcbd63", "#9a7c28", 4)
    pen.circle((320, 320), 100, _HOLE, "#6b5417", 14)


def _screw(pen: Pen) -> None:
    pen.polygon([(280, 150), (360, 150), (360, 500), (320, 590), (280, 500)], "#9aa3ad", "#454b53", 5)
    for y in range(220, 500, 30):
        pen.line([(264, y + 18), (376, y)], "#454b53", 10)
    pen.chord((220, 70, 420, 250), 180, 360, "#b4bcc5", "#454b53", 6)
    pen.rectangle((310, 66, 330, 110), _HOLE)


def _button(pen: Pen) -> None:
    pen.circle((320, 320), 210, "#c8372d", "#7c1a14", 8)
    pen.circle((320, 320), 160, None, "#9c251d", 10)
    for centre in _outline([70] * 4):
        pen.circle(centre, 24, _HOLE)


def _chip(pen: Pen) -> None:
    for x in range(125, 520, 52):
        pen.rectangle((x, 180, x + 24, 460), "#c3c8ce", "#666c74", 3)
    pen.rounded_rectangle((95, 230, 545, 410), 12, "#23262b")
    pen.text((320, 320), "LK 4017", "#d8dadd", anchor="mm", font_size=70)


def _key(pen: Pen) -> None:
    teeth = [(x, 365 + (30 if i % 2 else 0)) for i, x in enumerate(range(560, 300, -32))]
    pen.polygon([(240, 290), (570, 290), (595, 330), *teeth, (240, 365)], "#b98d4e", "#5f4420", 5)
    pen.circle((165, 325), 115, "#b98d4e", "#5f4420", 6)
    pen.circle((120, 325), 30, _HOLE, "#5f4420", 5)


def _leaf(pen: Pen) -> None:
    edge = [(120 + 4.4 * i, 140 * math.sin(math.pi * (i / 100) ** 0.8)) for i in range(101)]
    pen.polygon([(x, 320 + y) for x, y in edge] + [(x, 320 - y) for x, y in reversed(edge)], "#4d9a44", "#255a21", 5)
    pen.line([(50, 320), (540, 320)], "#255a21", 9)
    for x in range(160, 440, 60):
        pen.line([(x + 70, 235), (x, 320), (x + 70, 405)], "#2f6e2a", 5)


def _pencil(pen: Pen) -> None:
    pen.rounded_rectangle((40, 285, 130, 355), 16, "#e58a96")
    pen.rectangle((100, 285, 490, 355), "#f0bf2a", "#946f0c", 4)
    pen.line([(100, 320), (490, 320)], "#d19f12", 20)
    pen.polygon([(490, 285), (605, 320), (490, 355)], "#e8cfa4", "#946f0c", 3)
    pen.polygon([(565, 308), (605, 320), (565, 332)], "#2b2b2b")


ENROLLED: dict[str, Callable[[Pen], None]] = {
    "gear": _gear,
    "nut": _nut,
    "screw": _screw,
    "button": _button,
    "chip": _chip,
    "key": _key,
}
STRANGERS: dict[str, Callable[[Pen], None]] = {"leaf": _leaf, "pencil": _pencil}
DEMO_TRAYS = {"trays/1.jpg": {"gear": 2, "nut": 5, "screw": 3}, "trays/2.jpg": {"nut": 1, "gear": 4, "leaf": 2}}


def draw_part(kind: str, seed: int) -> Image.Image:
    """One view of a part: turned, moved and scaled, on a bench of its own shade."""
    rng = np.random.default_rng([seed, *kind.encode()])
    side = int(_SIDE * rng.uniform(0.72, 0.95))
    part = _drawn(kind).rotate(rng.uniform(-40, 40), Image.Resampling.BICUBIC)
    bench = _bench(rng, _SIDE, _SIDE)
    left, top = (int(offset) for offset in rng.integers(0, _SIDE - side, 2))
    _lay(bench, part.resize((side, side), Image.Resampling.LANCZOS), left, top, lift=1)
    return bench


def draw_tray(
    counts: Mapping[str, int],
    seed: int,
    *,
    size: tuple[int, int] = (800, 600),
    part_side: int = 120,
    scales: tuple[float, float] = (0.85, 1.15),
) -> tuple[Image.Image, list[tuple[str, Box]]]:
    """Parts strewn on a bench, at any angle and often touching, with the label and box of each.

    Args:
        counts: How many of each kind. Those that find no room are left out.
        seed: Chooses the places.
        size: The picture's width and height.
        part_side: About a part's length, in pixels.
        scales: The least and the most that a part is scaled by.
    """
    rng = np.random.default_rng(seed)
    bench, taken, placed = _bench(rng, *size), np.zeros(size[::-1], bool), []
    for kind in rng.permutation([kind for kind, count in counts.items() for _ in range(count)]).tolist():
        side = round(part_side * math.exp(rng.uniform(*np.log(scales))))
        part = _drawn(kind).resize((2 * side, 2 * side), Image.Resampling.LANCZOS)
        part = part.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC).reduce(2)
        part = part.crop(part.getchannel("A").point(lambda opacity: opacity // 128).getbbox())
        solid = np.asarray(part.getchannel("A")) > 127
        for left, top in rng.integers(0, np.subtract(size, part.size), (200, 2)).tolist():
            place = taken[top : top + part.height, left : left + part.width]
            if not place[solid].any():
                place |= solid
                _lay(bench, ImageOps.expand(part, 8), left - 8, top - 8, lift=side / _SIDE)
                placed.append((kind, (left, top, left + part.width, top + part.height)))
                break
    return bench, placed


@functools.cache
def _drawn(kind: str) -> Image.Image:
    part = Image.new("RGBA", (_CANVAS, _CANVAS))
    (ENROLLED | STRANGERS)[kind](ImageDraw.Draw(part))
    return part


def _bench(rng: np.random.Generator, width: int, height: int) -> Image.Image:
    light = rng.uniform(205, 240) + rng.uniform(-6, 6, 3) + np.linspace(-12, 12, height)[:, None, None]
    return Image.fromarray((light + rng.normal(0, 3, (height, width, 1))).clip(0, 255).astype(np.uint8))


def _lay(bench: Image.Image, part: Image.Image, left: int, top: int, lift: float) -> None:
    shadow = part.getchannel("A").filter(ImageFilter.GaussianBlur(5 * lift)).point(lambda opacity: opacity // 3)
    bench.paste("black", (left + round(4 * lift), top + round(6 * lift)), shadow)
    bench.paste(part, (left, top), part)


def write_demo_pictures(folder: Path) -> None:
    """Write `examples/` with one picture a label, and `new/` with another view of each and of two strangers."""
    files = {f"examples/{kind}/1.jpg": (kind, 0) for kind in ENROLLED}
    files |= {f"new/{kind}.jpg": (kind, 1) for kind in ENROLLED | STRANGERS}
    for name, (kind, seed) in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        draw_part(kind, seed).save(folder / name, quality=92)


def write_demo_trays(folder: Path) -> None:
    """Write `boxed.jpg` with one of each part, `boxes.csv` with their boxes, and `trays/` as `DEMO_TRAYS` has it."""
    picture, placed = draw_tray(dict.fromkeys(ENROLLED, 1), seed=0)
    picture.save(folder / "boxed.jpg", quality=92)
    rows = [f"boxed.jpg,{kind},{','.join(map(str, box))}\n" for kind, box in placed]
    (folder / "boxes.csv").write_text("path,label,left,top,right,bottom\n" + "".join(rows), encoding="utf-8")
    for seed, (name, counts) in enumerate(DEMO_TRAYS.items(), 1):
        (folder / name).parent.mkdir(exist_ok=True)
        draw_tray(counts, seed)[0].save(folder / name, quality=92)

"""Drawn pictures of workshop parts, for the demo and the manual's screenshots."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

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


def draw_part(kind: str, seed: int) -> Image.Image:
    """One view of a part: turned, moved and scaled, on a bench of its own shade."""
    rng = np.random.default_rng([seed, *kind.encode()])
    part = Image.new("RGBA", (_CANVAS, _CANVAS))
    (ENROLLED | STRANGERS)[kind](ImageDraw.Draw(part))
    side = int(_SIDE * rng.uniform(0.72, 0.95))
    part = part.rotate(rng.uniform(-40, 40), Image.Resampling.BICUBIC).resize((side, side), Image.Resampling.LANCZOS)
    light = rng.uniform(205, 240) + rng.uniform(-6, 6, 3) + np.linspace(-12, 12, _SIDE)[:, None, None]
    bench = Image.fromarray((light + rng.normal(0, 3, (_SIDE, _SIDE, 1))).clip(0, 255).astype(np.uint8))
    left, top = (int(offset) for offset in rng.integers(0, _SIDE - side, 2))
    shadow = part.getchannel("A").filter(ImageFilter.GaussianBlur(5)).point(lambda opacity: opacity // 3)
    bench.paste("black", (left + 4, top + 6), shadow)
    bench.paste(part, (left, top), part)
    return bench


def write_demo_pictures(folder: Path) -> None:
    """Write `examples/` with one picture a label, and `new/` with another view of each and of two strangers."""
    files = {f"examples/{kind}/1.jpg": (kind, 0) for kind in ENROLLED}
    files |= {f"new/{kind}.jpg": (kind, 1) for kind in ENROLLED | STRANGERS}
    for name, (kind, seed) in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        draw_part(kind, seed).save(folder / name, quality=92)

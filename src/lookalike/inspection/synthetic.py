"""Drawn pictures of a circuit board, sound or with a fault, for the demo and the manual."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from lookalike.errors import InputError

FAULTS = ("scratch", "stain", "missing chip")

_CANVAS, _SIDE = 768, 384  # drawn large and shrunk, for smooth edges
_GREEN, _TRACK, _GOLD = "#1f6b45", "#2f8a5b", "#d9b95c"


def draw_board(seed: int, fault: str | None = None) -> Image.Image:
    """Return one board, a little turned and shifted, under its own light.

    Args:
        seed: Chooses the board.
        fault: One of `FAULTS`, or None for a sound one.
    """
    if fault not in (None, *FAULTS):
        raise InputError(f'There is no fault "{fault}" to draw. Choose one of {", ".join(FAULTS)}.')
    rng = np.random.default_rng(seed)
    board = Image.new("RGB", (_CANVAS, _CANVAS), "#c9ccd1")
    pen = ImageDraw.Draw(board)
    _draw_tracks(pen)
    for top in (170, 460):
        _draw_chip(pen, top, is_fitted=not (fault == "missing chip" and top == 460))
    turn, shift = rng.uniform(-3, 3), tuple(rng.uniform(-14, 14, 2))
    x, y = rng.uniform(420, 520), rng.uniform(310, 400)
    if fault == "scratch":
        pen.line([(x, y), (x + 45, y + 28), (x + 110, y + 44)], "#d5e0d0", 5)
    elif fault == "stain":
        for dx, dy, radius in rng.uniform((-16, -16, 10), (16, 16, 22), (6, 3)):
            pen.circle((x + 40 + dx, y + 20 + dy), radius, "#4a3218")
    board = board.rotate(turn, Image.Resampling.BICUBIC, translate=shift, fillcolor="#c9ccd1").reduce(_CANVAS // _SIDE)
    lit = np.asarray(board) * rng.uniform(0.93, 1.07) + rng.normal(0, 2.5, (_SIDE, _SIDE, 1))
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


def write_demo_boards(folder: Path) -> None:
    """Write `good/` with four sound boards, and `parts/` with two more and one with each fault."""
    files: dict[str, tuple[int, str | None]] = {f"good/{n}.jpg": (n, None) for n in range(1, 5)}
    files |= {f"parts/sound-{n}.jpg": (10 + n, None) for n in (1, 2)}
    files |= {f"parts/{fault.replace(' ', '-')}.jpg": (20 + n, fault) for n, fault in enumerate(FAULTS)}
    for name, (seed, fault) in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        draw_board(seed, fault).save(folder / name, quality=92)


def _draw_tracks(pen: ImageDraw.ImageDraw) -> None:
    pen.rounded_rectangle((70, 70, 698, 698), 26, _GREEN, "#124229", 5)
    for x in (112, 656):
        for y in (112, 656):
            pen.circle((x, y), 20, "#c9ccd1", _GOLD, 8)
    for row, y in enumerate(range(190, 600, 56)):
        pen.line([(380, y), (450, y), (480, y + 22 - 44 * (row % 2)), (620, y + 22 - 44 * (row % 2))], _TRACK, 9)
        pen.circle((630, y + 22 - 44 * (row % 2)), 12, _GOLD)
    for x in range(160, 380, 70):
        pen.rectangle((x, 362, x + 46, 392), "#c3c8ce")
        pen.rectangle((x + 10, 362, x + 36, 392), "#a9763f")


def _draw_chip(pen: ImageDraw.ImageDraw, top: int, is_fitted: bool) -> None:
    for x in range(160, 360, 36):
        for y in (top - 22, top + 116):
            pen.rectangle((x, y, x + 18, y + 26), "#c3c8ce" if is_fitted else _GOLD)
    if is_fitted:
        pen.rounded_rectangle((145, top, 375, top + 120), 8, "#23262b")
        pen.text((260, top + 60), "LK 4017", "#d8dadd", anchor="mm", font_size=40)

"""What each of two matched pictures shows that the other does not. One with a surplus is more than a copy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.alignment import Affine, resizing
from lookalike.duplicates.changes import find_changes
from lookalike.duplicates.detail import FINER, Encoded, compare_detail
from lookalike.duplicates.extras import Contents
from lookalike.duplicates.framing import beyond, is_flat, is_tilted
from lookalike.duplicates.marks import blanked, is_line, is_low, watermarked
from lookalike.duplicates.planes import Overlay, are_pages, overlaid
from lookalike.duplicates.sketches import Candidate, Grey, blurred, grown, scaled
from lookalike.duplicates.tones import compare_colours

_FEWEST_CHANGED = 4  # pixels of a photo. On a page, one is enough
_RIPPLE, _REACH = 28, 3  # what compression adds to padding, in grey levels; how far an edge spills, in pixels


@dataclass
class Surplus:
    view: bool = False
    """Parts of the scene: beyond the other's frame, or under its watermark."""
    colour: bool = False
    detail: bool = False
    watermark: bool = False
    padding: bool = False
    """Borders, bars or empty corners."""

    @property
    def matters(self) -> bool:
        return self.view or self.colour or self.detail


def surpluses(
    pair: tuple[Candidate, Candidate], contents: tuple[Contents, Contents], affine: Affine
) -> tuple[Surplus, Surplus] | None:
    """One for each, or None if they differ in content. `affine` leads from the first's sketch to the second's."""
    overlay = overlaid(pair, affine, with_alpha=all("transparency" in content.extras for content in contents))
    found = _within_frames(overlay, are_pages(pair))
    if found is None:
        return None
    for surplus, order in zip(found, (1, -1), strict=True):
        grey, other = overlay.greys[::order]
        _add_margin(surplus, grey, other, np.linalg.matrix_power(overlay.affine, order))
    if (better := _more_detailed(pair, contents, overlay, found)) is not None:
        found[better].detail = True
    return found


def _within_frames(overlay: Overlay, is_page: bool) -> tuple[Surplus, Surplus] | None:
    changes = find_changes(*overlay.planes, overlay.is_shared, is_page=is_page)
    is_usable, marked, blank = changes.is_compared, None, None
    if not is_usable.any() or (is_page and changes.is_certain.any()):
        return None
    if changes.is_certain.sum() >= _FEWEST_CHANGED:
        if (marked := watermarked(changes)) is None and (blank := blanked(changes)) is None:
            return None
        is_usable = is_usable & ~grown(changes.is_likely, max(is_usable.shape) // 40 + 2)
    if (coloured := compare_colours(*overlay.planes, is_usable)) is None:
        return None
    found, has_plain_ground = (Surplus(), Surplus()), is_flat(overlay.planes[0][..., 0][overlay.is_shared][::7])
    for number, is_coloured in enumerate(coloured):
        if not is_coloured.any():
            continue
        # Coloured letters on a grey picture may show no change of brightness. But a leek on white is a line too.
        if is_low(is_coloured) if marked is not None else is_line(is_coloured) and not (is_page or has_plain_ground):
            marked = number
        else:
            found[number].colour = True
    for number in (0, 1):
        found[number].watermark, found[number].view = number == marked, 1 - number in (marked, blank)
    return found


def _add_margin(surplus: Surplus, grey: Grey, other: Grey, to_other: Affine) -> None:
    """Judge what lies beyond the other's frame: more of the scene, more of a plain ground, or padding."""
    is_beyond = beyond(grey, other, to_other)
    if not is_beyond.any():
        return
    level, is_clear = np.median(grey[is_beyond]), ~grown(~is_beyond, _REACH)
    has_marks = np.count_nonzero(np.abs(blurred(grey, 0.8)[is_clear] - level) > _RIPPLE) >= _FEWEST_CHANGED
    if surplus.watermark and is_tilted(to_other):  # it may run on into the empty corners
        surplus.padding = True
    elif has_marks or (is_clear.any() and not is_flat(grey[is_clear])):
        surplus.view = True
    elif is_clear.any():
        is_inner_rim = grown(is_beyond, 2 * _REACH) & ~grown(is_beyond, _REACH)
        surplus.padding = is_tilted(to_other) or 2 * np.sum(np.abs(grey[is_inner_rim] - level) > 6) > is_inner_rim.sum()


def _more_detailed(
    pair: tuple[Candidate, Candidate],
    contents: tuple[Contents, Contents],
    overlay: Overlay,
    found: tuple[Surplus, Surplus],
) -> int | None:
    ours, theirs = (resizing(grey.shape[::-1], c.size) for grey, c in zip(overlay.greys, contents, strict=True))
    affine = theirs @ overlay.affine @ np.linalg.inv(ours)
    finer = int(abs(np.linalg.det(affine)) > 1)
    to_coarser, coarser = np.linalg.matrix_power(affine, 1 - 2 * finer), 1 - finer
    is_finer = abs(np.linalg.det(to_coarser)) < FINER**-2
    if contents[0].is_master != contents[1].is_master:
        return finer if is_finer else int(contents[1].is_master)
    if any(surplus.watermark for surplus in found):  # its letters would pass for detail
        return finer if is_finer else None
    files = [Encoded(pair[n].path, contents[n].size, contents[n].steps) for n in (finer, coarser)]
    place = (ours, theirs)[overlay.frame] @ _busiest_place(overlay.greys[overlay.frame], overlay.is_shared)
    centre = place if overlay.frame == coarser else to_coarser @ place
    is_decided = any(surplus.matters or surplus.padding for surplus in found)
    better = compare_detail(files[0], files[1], to_coarser, centre, by_far=is_decided)
    return None if better is None else (finer, coarser)[better]


def _busiest_place(grey: Grey, is_shared: NDArray[np.bool_]) -> NDArray[np.float64]:
    detail = np.abs(grey - blurred(grey, 1)).clip(max=20) * ~grown(~is_shared, _REACH)
    coarse = blurred(scaled(detail, min(1, 24 / np.sqrt(grey.size))), 2)
    row, column = np.unravel_index(coarse.argmax(), coarse.shape)
    return resizing(coarse.shape[::-1], grey.shape[::-1]) @ np.array([column, row, 1.0])

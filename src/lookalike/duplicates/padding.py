"""Find the padding that two aligned pictures share. Its edge is their strongest detail, and says nothing of them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike.duplicates.sketches import Grey, grown

_RIPPLE = 16  # grey levels that compression adds to a flat colour
_LEAST_FILL = 0.9
_MOST_CORNERS = 8  # a tilt within the old frame cuts each of the four
_SMALLEST_PICTURE, _LEAST_PADDING = 0.25, 0.02  # of the shared area
_REACH = 6  # pixels over which an edge spills into the detail beside it


def inside_padding(first: Grey, second: Grey, is_shared: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`is_shared`, less a border, bars or the corners of a tilt where both pictures have them."""
    is_rim = is_shared & grown(np.pad(~is_shared, 1, constant_values=True), 1)[1:-1, 1:-1]
    is_flat = _has_colour_of(is_rim, first) & _has_colour_of(is_rim, second)
    outlines = cv2.findContours((is_shared & ~is_flat).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return is_shared
    content, canvas = max(outlines, key=cv2.contourArea), np.zeros(is_shared.shape, np.uint8)
    hull = cv2.convexHull(content)
    is_padding = is_shared & (cv2.fillConvexPoly(canvas, hull, 1) == 0)
    # A picture has straight edges. A subject on a plain ground has not, and its outline does count.
    least_area = max(_LEAST_FILL * cv2.contourArea(hull), _SMALLEST_PICTURE * is_shared.sum())
    is_picture = cv2.contourArea(content) >= least_area and len(cv2.approxPolyDP(hull, 2, True)) <= _MOST_CORNERS
    if is_picture and is_padding.sum() > _LEAST_PADDING * is_shared.sum() and is_flat[is_padding].mean() > _LEAST_FILL:
        return is_shared & ~grown(is_padding, _REACH)
    return is_shared


def _has_colour_of(is_rim: NDArray[np.bool_], grey: Grey) -> NDArray[np.bool_]:
    """The rim's commonest level, since bars may hold under half of it."""
    level = np.bincount(grey[is_rim].clip(0, 255).astype(np.uint8) // 4, minlength=1).argmax() * 4 + 2
    return np.abs(grey.astype(np.float32) - level) <= _RIPPLE

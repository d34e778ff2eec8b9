"""How well anomaly maps match masks, from histograms, so that memory does not grow with the number of pictures."""

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Scores
from lookalike.tasks.inspection.parts import Map
from lookalike.tasks.inspection.regions import enlarged

PRO_LIMIT = 0.3  # the false-positive rate up to which MVTec AD's authors integrate
_BINS, _LOWEST, _HIGHEST = 8192, 0.02, 50  # each bin is 0.1% higher than the one before


class PixelTally:
    def __init__(self) -> None:
        self._sound, self._faulty, self._overlaps = np.zeros((3, _BINS))

    def add(self, heat: Map, mask: NDArray[np.bool_]) -> None:
        """Count a picture's pixels. `heat` is enlarged to the size of `mask`, which is true on defects."""
        import cv2

        levels = np.log(enlarged(heat, (mask.shape[1], mask.shape[0])).clip(_LOWEST, _HIGHEST) / _LOWEST)
        bins = (levels * np.float32((_BINS - 1) / np.log(_HIGHEST / _LOWEST))).astype(np.int16)
        self._sound += np.bincount(bins[~mask], minlength=_BINS)
        if mask.any():
            regions = cv2.connectedComponents(mask.astype(np.uint8), connectivity=8)[1][mask].astype(int)
            self._faulty += np.bincount(bins[mask], minlength=_BINS)
            self._overlaps += np.bincount(bins[mask], 1 / np.bincount(regions)[regions], minlength=_BINS)

    def auroc(self) -> float | None:
        """The chance that a defective pixel scores higher than a sound one. None without masks."""
        return self._area(self._faulty, 1)

    def pro(self) -> float | None:
        """Per-region overlap: the mean share of each defect that is covered, over thresholds up to `PRO_LIMIT`."""
        return self._area(self._overlaps, PRO_LIMIT)

    def _area(self, counts: Scores, limit: float) -> float | None:
        from sklearn.metrics import auc, roc_curve

        if not counts.any():
            return None
        weights = np.hstack([self._sound, counts])
        false, true, _ = roc_curve(np.repeat([0, 1], _BINS), np.tile(np.arange(_BINS), 2), sample_weight=weights)
        kept = false <= limit
        return float(auc(np.r_[false[kept], limit], np.r_[true[kept], np.interp(limit, false, true)]) / limit)

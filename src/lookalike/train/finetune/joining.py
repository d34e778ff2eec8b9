"""Only DINOv2 is tuned. In a joined model SigLIP 2 stays as it is, so the labels' names keep their meaning."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lookalike.core.arrays import Vectors, unit
from lookalike.models import Model
from lookalike.models.pretrained import Pretrained


class Joining:
    def __init__(self, base: Pretrained) -> None:
        self._base = base
        self._model = Model.load(base.reference) if base.siglip_weight else None

    def frozen_part(self, pixels: NDArray[np.uint8]) -> Vectors:
        """SigLIP 2's part of each picture's vector, which is empty for a model without it."""
        if self._model is None:
            return np.empty((len(pixels), 0), np.float32)
        return self._base.siglip_weight * unit(self._model.embed(list(pixels))[:, self._base.recipe.dimension :])

    def joined(self, tuned: Tensor, frozen: Vectors) -> Vectors:
        """The vectors that the finished model will give."""
        return unit(np.hstack([unit(tuned.numpy()), frozen]))

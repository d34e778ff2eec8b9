"""How a vector is read out of DINOv2."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.models.dinov2.checkpoints import PATCH, SMALL, Checkpoint


@dataclass(frozen=True)
class Recipe:
    """A vector joins three unit parts: the class token, the last block's patches, and a middle block's patches.

    After the middle block, the class token's attention is multiplied by a Gaussian round the centre: that gains what
    a centre crop gains, and the edges still count. The next block keeps only the `kept_patches` with the most of that
    attention, and the last block's attention weighs both averages of patches.

    `benchmarks/model_settings.py recipe` compares the numbers with their neighbours.
    """

    checkpoint: Checkpoint = SMALL
    size: int = 224
    middle_block: int = 8
    kept_patches: int | None = None
    centre_spread: float = 0.3

    @property
    def dimension(self) -> int:
        return 3 * self.checkpoint.width

    @property
    def grid(self) -> int:
        return self.size // PATCH

    def attention_bias(self) -> NDArray[np.float32]:
        """What a centred block adds to the class token's attention logits, for itself and then each patch."""
        offsets = (np.arange(self.grid) + 0.5) / self.grid - 0.5
        weights = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * self.centre_spread**2)).ravel()
        return np.log(np.hstack([1, weights / weights.mean()])).astype(np.float32)

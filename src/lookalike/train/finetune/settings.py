"""Everything that can be chosen about fine-tuning. Needs no PyTorch."""

from dataclasses import dataclass
from typing import Literal

from lookalike.errors import InputError
from lookalike.train.options import Options

Tune = Literal["lora", "blocks", "head", "nothing"]
Start = Literal["means", "random"]
Logits = Literal["cosine", "dot"]
Scoring = Literal["adaptive", "cosine"]
Precision = Literal["auto", "bf16", "fp32"]

_RANGES = {
    "blocks": (1, 12),
    "steps": (1, 1_000_000),
    "minutes": (0.001, 1_000_000),
    "learning_rate": (1e-9, 1),
    "entropy": (0, 10),
    "augment": (0, 2),
    "validation": (0, 0.5),
    "seed": (0, 2**32 - 1),
}


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """The options of `finetune`; docs/finetuning.md explains each. None is filled in to suit the rest.

    The defaults, and the fixed numbers of this package, were set by trial on the pictures of `for_tuning` in
    benchmarks/common.py. benchmarks/finetuning.py measures them on others.
    """

    limits = _RANGES

    tune: Tune = "lora"
    blocks: int | None = None
    start: Start = "means"
    logits: Logits = "cosine"
    entropy: float = 0.1
    augment: float = 1.0
    upright: bool = False
    whiten: bool = True
    scoring: Scoring = "adaptive"
    steps: int | None = None
    minutes: float | None = None
    learning_rate: float | None = None
    validation: float = 0.2
    precision: Precision = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.blocks and not self.tunes_encoder:
            raise InputError(f'blocks has no effect when tune is "{self.tune}". Leave it out, or tune lora or blocks.')

    @property
    def tunes_encoder(self) -> bool:
        return self.tune in ("lora", "blocks")

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or {"lora": 1e-3, "blocks": 1e-4}.get(self.tune, 3e-3)

    def steps_for(self, examples: int) -> int:
        """About 30 views of each example, within bounds that keep a run to minutes on a laptop."""
        return self.steps or min(max(100, examples * 5 // 2), 400)

"""Everything that can be chosen about fine-tuning. Needs no PyTorch."""

from dataclasses import dataclass
from typing import Literal

from lookalike.errors import InputError
from lookalike.train.options import Options, option

Tune = Literal["lora", "blocks", "head", "nothing"]


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """The options of `finetune`; docs/finetuning.md explains each. None is filled in to suit the rest.

    The defaults, and the fixed numbers of this package, were set by trial on the pictures of `for_tuning` in
    benchmarks/common.py. benchmarks/finetuning.py measures them on others.
    """

    tune: Tune = option("lora", "Method", "What is trained: lora and blocks change the encoder.")
    blocks: int | None = option(None, "Method", "The last so many change: 12 for lora, 4 for blocks.", limits=(1, 12))
    start: Literal["means", "random"] = option("means", "Method", "The softmax head's first weights.")
    logits: Literal["cosine", "dot"] = option("cosine", "Method", "Scaled cosines, or inner products with a bias.")
    entropy: float = option(0.1, "Method", "The weight of the entropy on unlabelled pictures.", limits=(0, 10))
    whiten: bool = option(True, "Method", "Shrink what differs between views of one picture.")
    scoring: Literal["adaptive", "cosine"] = option("adaptive", "Method", "cosine: plain class means, with no metric.")

    augment: float = option(1.0, "Data", "The strength of crops, tilts and light; 0 for none.", limits=(0, 2))
    upright: bool = option(False, "Data", "Never turn or mirror: for labels such as left and right.")
    validation: float = option(0.2, "Data", "The share held out for the check, and learnt after it.", limits=(0, 0.5))
    seed: int = option(0, "Data", "Decides the views and their order.", limits=(0, 2**32 - 1))

    steps: int | None = option(None, "Budget", "By default from 100 to 400, to suit the examples.", limits=(1, 10**6))
    minutes: float | None = option(None, "Budget", "Cut the training steps short to fit this time.", limits=(1e-3, 1e6))
    learning_rate: float | None = option(None, "Budget", "The peak rate.", limits=(1e-9, 1))
    precision: Literal["auto", "bf16", "fp32"] = option("auto", "Budget", "auto: 16 bits where they are faster.")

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

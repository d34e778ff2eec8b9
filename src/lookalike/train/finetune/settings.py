"""Everything that can be chosen about fine-tuning. Needs no PyTorch."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args, get_origin

from lookalike.errors import InputError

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
class Settings:
    """The options of `finetune`; docs/finetuning.md explains each. None is filled in to suit the rest."""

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
        for option in fields(self):
            value, allowed = getattr(self, option.name), get_args(option.type) or (option.type,)
            if get_origin(option.type) is Literal:
                is_valid, wanted = value in allowed, f"one of {', '.join(allowed)}"
            elif option.name in _RANGES and value is not None:
                low, high = _RANGES[option.name]
                is_valid = isinstance(value, int if int in allowed else int | float) and low <= value <= high
                wanted = f"a {'whole ' * (int in allowed)}number from {low} to {high}"
            else:
                is_valid, wanted = isinstance(value, allowed), f"of type {allowed[0].__name__}"
            if not is_valid:
                raise InputError(f"{option.name} must be {wanted}; got {value!r}.")
        if self.blocks and not self.tunes_encoder:
            raise InputError(f'blocks has no effect when tune is "{self.tune}". Leave it out, or tune lora or blocks.')

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Self:
        names = [option.name for option in fields(cls)]
        for name in options:
            if name not in names:
                raise InputError(f"Fine-tuning has no option {name!r}. It has: {', '.join(names)}.")
        return cls(**options)

    @property
    def tunes_encoder(self) -> bool:
        return self.tune in ("lora", "blocks")

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or {"lora": 1e-3, "blocks": 1e-4}.get(self.tune, 3e-3)

    def steps_for(self, examples: int) -> int:
        """About 30 views of each example, within bounds that keep a run to minutes on a laptop."""
        return self.steps or min(max(100, examples * 5 // 2), 400)

"""What fine-tuning hands back, and what its check on held-out examples allows it to claim."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lookalike.reports.record import Record

Verdict = Literal["helped", "unclear", "not helped", "unchecked"]

_SIGNIFICANT = 0.05
_ENOUGH_TO_SEE_A_GAIN = 100


@dataclass(frozen=True)
class Check:
    """The pretrained and the tuned model on the same held-out examples, which neither had been fitted on."""

    pictures: int = 0
    right_before: int = 0
    right_after: int = 0
    fixed: int = 0
    """How many only the tuned model got right."""

    @property
    def verdict(self) -> Verdict:
        if not self.pictures:
            return "unchecked"
        if self.right_after <= self.right_before:
            return "not helped"
        # A sign test: how often would a coin favour the tuned model this much, where the two disagree?
        changed = 2 * self.fixed - (self.right_after - self.right_before)
        luck = sum(math.comb(changed, wins) for wins in range(self.fixed, changed + 1)) / 2**changed
        return "helped" if luck <= _SIGNIFICANT else "unclear"

    @property
    def summary(self) -> str:
        counts = (
            f"{self.right_after} of {self.pictures} held-out examples are right, against {self.right_before} before"
        )
        advice = "Compare the two models on other labelled pictures (lookalike evaluate) before you switch."
        if self.verdict == "helped":
            return f"Fine-tuning has helped: {counts}."
        if self.verdict == "unclear":
            return f"Fine-tuning may have helped: {counts}, which could be chance.\n{advice}"
        if self.verdict == "unchecked":
            return f"Fine-tuning was not checked: that takes validation, and labels with 3 examples or more.\n{advice}"
        caveat = "So few can hide a gain. " * (self.pictures < _ENOUGH_TO_SEE_A_GAIN)
        return f"Fine-tuning has not helped in its check: {counts}.\n{caveat}{advice}"


@dataclass(frozen=True)
class FinetuningResult(Record):
    folder: Path
    """The model; give it to `Model.load`."""
    check: Check
    labels: int
    examples: int
    unlabelled: int
    steps: int
    seconds: float
    errors: tuple[str, ...]
    """Why each picture that was left out could not be used."""

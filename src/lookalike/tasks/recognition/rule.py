"""What a model brings to a decision."""

from dataclasses import dataclass
from typing import Self

from lookalike.core.arrays import Scores, Vectors
from lookalike.models import Model
from lookalike.models.decisions import DecisionProfile
from lookalike.models.heads import Head, ScoreScale


@dataclass(frozen=True)
class Rule:
    head: Head
    scale: ScoreScale
    profile: DecisionProfile

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.head, model.manifest.calibration, model.profile.decision)

    @property
    def is_adaptive(self) -> bool:
        return self.head.kind == "adaptive"

    def likeness(self, queries: Vectors, others: Vectors) -> Scores:
        """`[Q, R]`, in standard units: a usual pair of different things is 0, give or take 1."""
        return (self.head.unbounded(self.head.compare(queries, others)) - self.scale.pair_mean) / self.scale.pair_spread

    def logits(self, scores: Scores) -> Scores:
        """From the labels' scores to what a softmax takes."""
        levels = scores if self.is_adaptive else self.head.unbounded(scores) / self.scale.pair_spread
        return self.profile.sharpness * levels

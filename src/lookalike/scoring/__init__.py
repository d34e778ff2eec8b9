"""From vectors to one score for each label. Higher always means more alike; only calibration makes probabilities."""

from lookalike.scoring.examples import Examples
from lookalike.scoring.heads import Head, HeadKind, Scorer
from lookalike.scoring.pool import Pool
from lookalike.scoring.pooled import Comparison, Pooling

__all__ = ["Comparison", "Examples", "Head", "HeadKind", "Pool", "Pooling", "Scorer"]

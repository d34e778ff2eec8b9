"""From vectors to one score for each label. Higher always means more alike; only calibration makes probabilities."""

from lookalike.recognition.heads.examples import Examples
from lookalike.recognition.heads.head import Head, HeadKind, Scorer
from lookalike.recognition.heads.pool import Pool
from lookalike.recognition.heads.pooled import Comparison, Pooling

__all__ = ["Comparison", "Examples", "Head", "HeadKind", "Pool", "Pooling", "Scorer"]

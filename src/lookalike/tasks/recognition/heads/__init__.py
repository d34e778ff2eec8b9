"""From vectors to one score for each label. Higher always means more alike; only the judge makes probabilities."""

from lookalike.tasks.recognition.heads.examples import Examples
from lookalike.tasks.recognition.heads.head import Comparison, Head, Pooling, Scorer
from lookalike.tasks.recognition.heads.table import HEADS, make_head

__all__ = ["HEADS", "Comparison", "Examples", "Head", "Pooling", "Scorer", "make_head"]

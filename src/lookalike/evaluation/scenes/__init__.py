"""Measure `Gallery.find` against annotated boxes."""

from lookalike.evaluation.scenes.records import FindingEvaluation
from lookalike.evaluation.scenes.run import evaluate_finding

__all__ = ["FindingEvaluation", "evaluate_finding"]

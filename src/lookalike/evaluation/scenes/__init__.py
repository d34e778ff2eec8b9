"""Measure `Gallery.find` against boxes that people drew."""

from lookalike.evaluation.scenes.run import FindingEvaluation, evaluate_finding

__all__ = ["FindingEvaluation", "evaluate_finding"]

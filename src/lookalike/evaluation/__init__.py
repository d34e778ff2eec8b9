"""Measure a model on labelled pictures, or a gallery against itself, through the path that users run."""

from lookalike.evaluation.checkup import check_up
from lookalike.evaluation.figures import Evaluation
from lookalike.evaluation.findings import CheckUp
from lookalike.evaluation.run import evaluate

__all__ = ["CheckUp", "Evaluation", "check_up", "evaluate"]

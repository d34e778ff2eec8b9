"""Measure a model on labelled pictures, or a gallery against itself, through the path that users run."""

from lookalike.evaluation.checkup.records import CheckUp
from lookalike.evaluation.checkup.run import check_up
from lookalike.evaluation.records import Evaluation
from lookalike.evaluation.run import evaluate

__all__ = ["CheckUp", "Evaluation", "check_up", "evaluate"]

"""What is it? Rank the labels for a vector, and decide whether the best one is right or the picture is unknown."""

from lookalike.tasks.recognition.rule import Rule
from lookalike.tasks.recognition.task import CalibrationSet, Decisions, State, fit, predict

__all__ = ["CalibrationSet", "Decisions", "Rule", "State", "fit", "predict"]

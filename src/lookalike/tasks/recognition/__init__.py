"""All that decides, for galleries and evaluation alike: a head ranks the labels, and the judge weighs the best one."""

from lookalike.tasks.recognition.defaults import Defaults, measure_defaults
from lookalike.tasks.recognition.recognizer import CalibrationSet, Decisions, Recognizer
from lookalike.tasks.recognition.verifier import Verifier

__all__ = ["CalibrationSet", "Decisions", "Defaults", "Recognizer", "Verifier", "measure_defaults"]

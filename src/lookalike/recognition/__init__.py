"""All that decides, for galleries and evaluation alike: a head ranks the labels, and the judge weighs the best one."""

from lookalike.recognition.defaults import Defaults, measure_defaults
from lookalike.recognition.recognizer import CalibrationSet, Decisions, Recognizer
from lookalike.recognition.verifier import Verifier

__all__ = ["CalibrationSet", "Decisions", "Defaults", "Recognizer", "Verifier", "measure_defaults"]

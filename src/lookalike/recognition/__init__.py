"""Scoring and calibration joined: the one path from vectors to decisions, for galleries and evaluation alike."""

from lookalike.recognition.defaults import measure_defaults
from lookalike.recognition.pairs import Verifier
from lookalike.recognition.recognizer import Decisions, Recognizer, References

__all__ = ["Decisions", "Recognizer", "References", "Verifier", "measure_defaults"]

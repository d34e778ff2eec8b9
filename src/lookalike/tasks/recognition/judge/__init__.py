"""The judge: a small model, fitted over galleries of many domains, that gives the odds that a match is right."""

from lookalike.tasks.recognition.judge.features import Neighbourhood
from lookalike.tasks.recognition.judge.model import Judge, LabelsAre, shipped_judge

__all__ = ["Judge", "LabelsAre", "Neighbourhood", "shipped_judge"]

"""Measure inspection on parts whose defects are known."""

from lookalike.evaluation.inspection.layout import categories_in
from lookalike.evaluation.inspection.run import InspectionEvaluation, InspectionFigures, evaluate_inspection
from lookalike.evaluation.inspection.signing import SignOff, sign_off

__all__ = ["InspectionEvaluation", "InspectionFigures", "SignOff", "categories_in", "evaluate_inspection", "sign_off"]

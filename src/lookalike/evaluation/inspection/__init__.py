"""Measure inspection on parts whose defects are known, in MVTec AD's layout."""

from lookalike.evaluation.inspection.layout import categories_in
from lookalike.evaluation.inspection.run import InspectionEvaluation, InspectionFigures, evaluate_inspection

__all__ = ["InspectionEvaluation", "InspectionFigures", "categories_in", "evaluate_inspection"]

"""Is a part sound? `fit` learns from good parts and taught defects, and `predict` scores a new part."""

from lookalike.tasks.inspection.task import Examples, Prediction, State, Taught, fit, lie_at_any_angle, predict

__all__ = ["Examples", "Prediction", "State", "Taught", "fit", "lie_at_any_angle", "predict"]

"""Where are the things in a photo, and how many?

A photo's patches give boxes (`searching`, `scanning`), which are compared with the examples (`matching`) and weighed
against each other (`confidence`). The gallery's recogniser then names a few crops (`naming`).
"""

from lookalike.tasks.finding.prediction import Features, predict
from lookalike.tasks.finding.state import State, fit

__all__ = ["Features", "State", "fit", "predict"]

"""Where are the things in a photo, and how many? Photo -> patches -> boxes -> their labels -> things and counts."""

from lookalike.finding.records import DEFAULT_MIN_CONFIDENCE, Scene, Thing

__all__ = ["DEFAULT_MIN_CONFIDENCE", "Scene", "Thing"]

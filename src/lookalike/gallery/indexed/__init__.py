"""Galleries too large to hold and score whole: an index picks the contenders, and the store supplies their vectors."""

from lookalike.gallery.indexed.view import LARGEST_EXACT, IndexedView

__all__ = ["LARGEST_EXACT", "IndexedView"]

"""The documented entrance for undoing the moves of `sort` and `duplicates`."""

from lookalike.files.journal import undo

__all__ = ["undo"]

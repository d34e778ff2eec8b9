"""The gallery: labelled examples, and the questions that can be asked of them."""

from lookalike.gallery.facade import Gallery

__all__ = ["Gallery"]

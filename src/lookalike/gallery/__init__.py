"""The gallery: labelled examples, and the questions that can be asked of them."""

from lookalike.gallery.gallery import Gallery

__all__ = ["Gallery"]

"""Boxes from labelling tools. Each format has a file here."""

from lookalike.datasets.annotations.reading import ANNOTATION_SUFFIXES, read_annotations, read_source
from lookalike.datasets.annotations.unread import FORMATS

__all__ = ["ANNOTATION_SUFFIXES", "FORMATS", "read_annotations", "read_source"]

"""Boxes from labelling tools: COCO, YOLO and Pascal VOC. A format is a file here."""

from lookalike.datasets.annotations.reading import ANNOTATION_SUFFIXES, read_annotations

__all__ = ["ANNOTATION_SUFFIXES", "read_annotations"]

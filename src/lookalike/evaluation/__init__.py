"""Measure a model on labelled pictures, or a gallery against itself, through the path that users run."""

"""Measuring a gallery against its own examples."""

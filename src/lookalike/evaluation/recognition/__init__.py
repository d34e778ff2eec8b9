"""Measuring "what is it?", in episodes of examples and queries."""

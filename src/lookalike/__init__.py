"""Recognise a new kind of thing from one picture, and say "unknown" when it has not been seen."""

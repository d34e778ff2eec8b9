"""Measuring "is it what it claims to be?", on writers with forgeries or on a list of pairs."""

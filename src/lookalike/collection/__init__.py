"""Stored examples with their details and history, and keeping a fitted state up to date with them."""

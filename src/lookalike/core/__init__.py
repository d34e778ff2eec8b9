"""Numerics, text and settings that every layer shares."""

"""Patch features of pictures of any size, banks to search them in, and heat maps."""

"""The layers from pixels to vectors."""

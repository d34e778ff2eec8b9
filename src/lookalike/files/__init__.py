"""Writing and moving users' files, so that nothing is lost."""

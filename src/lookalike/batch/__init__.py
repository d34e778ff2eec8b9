"""Work over many files: streams of inputs, watching, sorting, and moves that can be undone."""

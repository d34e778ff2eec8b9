"""The training loop, with its optimisers, checks and checkpoints."""

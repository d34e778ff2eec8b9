"""What a run sees: stored pictures, the batches drawn from them, and their distortions."""

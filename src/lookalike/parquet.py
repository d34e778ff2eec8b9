"""Write pictures' vectors to Parquet."""

from lookalike.batch.parquet import Written, embed_to_parquet

__all__ = ["Written", "embed_to_parquet"]

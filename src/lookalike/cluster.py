"""Run a model on the workers of a Dask cluster."""

from lookalike.batch.cluster import ClusterError, ClusterModel

__all__ = ["ClusterError", "ClusterModel"]

"""Embedding on two one-thread Dask workers against one, on loopback, and the vectors against a local run's.

Usage: python benchmarks/cluster.py [PICTURES]
"""

import logging
import sys

import numpy as np
from common import machine, seconds, spaced, target, unpacked
from distributed import LocalCluster

from lookalike import Model
from lookalike.cluster import ClusterModel
from lookalike.images import find_pictures


def on_cluster(workers: int, files: list) -> tuple[float, np.ndarray]:
    """Times the embedding alone: the workers have started and loaded their model."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "processes": True, "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **settings) as cluster,
        ClusterModel(cluster.scheduler_address, cache=False) as model,
    ):
        model.embed(files[:24])
        vectors = []
        wall = seconds(lambda: vectors.append(model.embed(files)))
    print(f"{workers} worker(s): {len(files) / wall:.1f} pictures a second")
    return wall, vectors[0]


def main() -> None:
    files = spaced(list(find_pictures(unpacked("grocery/test"))), int(sys.argv[1]) if sys.argv[1:] else 400)
    print(f"{len(files)} pictures, uncached; {machine()}")
    local, vectors = Model.load(cache=False), []
    local.embed(files[:2])
    print(f"No cluster: {len(files) / seconds(lambda: vectors.append(local.embed(files))):.1f} pictures a second")
    (one, _), (two, from_two) = on_cluster(1, files), on_cluster(2, files)
    results = [
        target("Two workers against one", one / two, at_least=1.7),
        target("Largest difference from the local vectors", float(np.abs(from_two - vectors[0]).max()), at_most=0),
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

"""Time and memory of grouping 100,000 vectors, against 10,000.

Usage: python benchmarks/grouping.py

The vectors are synthetic: classes of 50 pictures, and a tenth of the pictures a noisy copy of another. The pixel
comparison is replaced by the known answer, so that the time is the search's and the joining's alone.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import machine, run_measured, target

from lookalike import Model
from lookalike.duplicates.grouping import Grouping
from lookalike.duplicates.matching import Framing, Match

LAYOUT_WIDTH, CLASS_SIZE, LATENT_WIDTH = 78, 50, 256
WHOLE = Match([Framing(True), Framing(True)])


def synthetic(sources: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Variance falls off along the directions, as it does in real vectors."""
    mixing = rng.standard_normal((LATENT_WIDTH, width), np.float32) / np.arange(1, LATENT_WIDTH + 1)[:, None] ** 0.5
    classes, own, noise = (rng.standard_normal((len(sources), LATENT_WIDTH), np.float32) for _ in range(3))
    latent = classes[sources // CLASS_SIZE] + 0.6 * own[sources] + 0.3 * noise
    return np.vstack([(block @ mixing.astype(np.float32)).astype(np.float16) for block in np.array_split(latent, 20)])


def measure(count: int, result: Path) -> None:
    rng = np.random.default_rng(0)
    originals = count * 9 // 10
    sources = rng.permutation(np.r_[np.arange(originals), rng.choice(originals, count - originals, replace=False)])
    vectors, layouts = (
        synthetic(sources, Model.load("dinov2-small").dimension, rng),
        synthetic(sources, LAYOUT_WIDTH, rng),
    )
    compared = []

    def compare(pairs):
        compared.append(len(pairs))
        return [WHOLE if is_copy else None for is_copy in sources[pairs[:, 0]] == sources[pairs[:, 1]]]

    start = time.perf_counter()
    labels = Grouping(vectors, layouts, compare).within().labels()
    seconds, recall = time.perf_counter() - start, (count - len(np.unique(labels))) / (count - originals)
    result.write_text(json.dumps({"seconds": seconds, "recall": recall, "pairs": sum(compared)}))


def main() -> None:
    print(machine())
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (10_000, 100_000):
            result = Path(folder, "result.json")
            _, peak = run_measured([sys.executable, __file__, count, result])
            run = runs[count] = json.loads(result.read_text()) | {"peak": peak}
            print(f"{count:,} vectors: {run['seconds']:.2f} s, {peak:.0f} MB, {run['pairs']:,} pairs to compare")
    small, large = runs.values()
    results = [
        target("Time of 100,000 against 10,000", large["seconds"] / small["seconds"], at_most=15),
        target("Peak memory of 100,000, with making the vectors (GB)", large["peak"] / 1024, at_most=2),
        target("Planted copies found among 100,000", large["recall"], at_least=0.95),
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    measure(int(sys.argv[1]), Path(sys.argv[2])) if sys.argv[1:] else main()

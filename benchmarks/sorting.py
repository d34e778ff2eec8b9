"""How well `sort` groups pictures with no gallery and the light model, and how its time and memory grow.

Usage: python benchmarks/sorting.py [scale | accuracy [--whole] | watch]

scale     5,000 and 50,000 synthetic vectors, in kinds of 2 to 200.
accuracy  The adjusted Rand index, beside k-means that is given the true number of kinds and the class tokens of
          peer.py, which are kept in lookalike's cache. Without --whole, steel and grocery/test are sampled evenly.
watch     The memory of `recognize --watch` while 10,000 files arrive. They hold 20 pictures, so vectors are cached.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from common import LOOKALIKE, by_label, held_out, machine, run_measured, target

from lookalike import Model
from lookalike.batch.grouping import group_vectors
from lookalike.core.settings import cache_folder
from lookalike.datasets.synthetic import ENROLLED, draw_part

LATENT_WIDTH = 256
SETS = {"objects": None, "faces": None, "steel": "steel", "grocery/test": "grocery"}


def synthetic(count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Variance falls off along the directions, as it does in real vectors."""
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.uniform(np.log(2), np.log(200), count // 10)).astype(int)
    kinds = rng.permutation(np.repeat(np.arange(len(sizes)), sizes)[:count])
    mixing = rng.standard_normal((LATENT_WIDTH, width), np.float32)
    mixing /= np.arange(1, LATENT_WIDTH + 1)[:, None] ** 0.5
    centres, vectors = rng.standard_normal((len(sizes), LATENT_WIDTH), np.float32), np.empty((count, width), np.float32)
    for rows in np.array_split(np.arange(count), 20):
        vectors[rows] = (
            centres[kinds[rows]] + 0.6 * rng.standard_normal((len(rows), LATENT_WIDTH), np.float32)
        ) @ mixing
    return vectors, kinds


def measure(count: int, result: Path) -> None:
    from sklearn.metrics import adjusted_rand_score

    vectors, kinds = synthetic(count, Model.load("dinov2-small").dimension)
    import sklearn.cluster  # noqa: F401 (so that its import is not timed, which would flatter the ratio)

    wall, processor = time.perf_counter(), time.process_time()
    groups = group_vectors(vectors)
    times = {"wall": time.perf_counter() - wall, "processor": time.process_time() - processor}
    result.write_text(json.dumps(times | {"index": adjusted_rand_score(kinds, groups)}))


def scale() -> list[bool]:
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (5_000, 50_000):
            result = Path(folder, "result.json")
            _, peak = run_measured([sys.executable, __file__, "--measure", count, result])
            runs.append(run := json.loads(result.read_text()) | {"peak": peak})
            print("{:,} vectors: {wall:.1f} s, {processor:.1f} s of processor time, {peak:.0f} MB".format(count, **run))
    small, large = runs
    return [
        target("Time of 50,000 against 5,000", large["wall"] / small["wall"], at_most=15),
        target("Processor time of 50,000 against 5,000", large["processor"] / small["processor"], at_most=15),
        target("Peak memory of 50,000, with the vectors (GB)", large["peak"] / 1024, at_most=1),
        target("Adjusted Rand index of 50,000", large["index"], at_least=0.9),
    ]


def peer_vectors(name: str, files: list[Path]) -> np.ndarray:
    kept = cache_folder() / "benchmarks" / f"peer-{name.replace('/', '-')}-{len(files)}.npy"
    if not kept.exists():
        import peer

        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, peer.embed(files))
    return np.load(kept)


def accuracy(whole: bool) -> list[bool]:
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score

    model, rows = Model.load("dinov2-small"), []
    print(f"{'':14}{'pictures':>9}{'kinds':>7}{'groups':>8}{'sort':>7}{'k-means':>9}{'purity':>8}")
    for name, part in SETS.items():
        pictures = held_out(part) if part and not whole else by_label(name)
        files = [file for of_kind in pictures.values() for file in of_kind]
        kinds = np.repeat(np.arange(len(pictures)), [len(of_kind) for of_kind in pictures.values()])
        groups, theirs = group_vectors(model.embed(files)), peer_vectors(name, files)
        tries = (KMeans(len(pictures), n_init=10, random_state=seed).fit_predict(theirs) for seed in range(3))
        ours, peers = (
            adjusted_rand_score(kinds, groups),
            np.mean([adjusted_rand_score(kinds, found) for found in tries]),
        )
        purity = sum(np.bincount(kinds[groups == group]).max() for group in set(groups)) / len(files)
        print(f"{name:14}{len(files):9}{len(pictures):7}{len(set(groups)):8}{ours:7.2f}{peers:9.2f}{purity:8.2f}")
        rows.append((ours, peers))
    ours, peers = np.mean(rows, 0)
    return [target("Mean adjusted Rand index, against k-means given the true number", ours, at_least=round(peers, 3))]


def watch() -> list[bool]:
    contents, memory, answered = [], {}, set()
    for seed in range(20):
        draw_part("nut", seed).resize((64, 64)).save(buffer := io.BytesIO(), "JPEG")
        contents.append(buffer.getvalue())
    with tempfile.TemporaryDirectory() as folder:
        for name in ("examples", "new"):
            Path(folder, name).mkdir()
        for kind in ENROLLED:
            draw_part(kind, 0).save(Path(folder, "examples", f"{kind}.png"))
        command = [*LOOKALIKE, "recognize", "examples", "--watch", "new", "--json"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            try:
                for done in range(1000, 10_001, 1000):
                    for number in range(done - 1000, done):
                        Path(folder, "new", f"{number}.jpg").write_bytes(contents[number % len(contents)])
                    answered |= {json.loads(process.stdout.readline())["path"] for _ in range(1000)}
                    memory[done] = psutil.Process(process.pid).memory_info().rss / 2**20
            finally:
                process.terminate()
            repeats = len(process.stdout.readlines()) + 10_000 - len(answered)
    print(f"Watching: {memory[1000]:.0f} MB after 1,000 files, {memory[10_000]:.0f} MB after 10,000")
    return [
        target("Memory after 10,000 files against 1,000", memory[10_000] / memory[1000], at_most=1.05),
        target("Files answered twice", repeats, at_most=0),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["scale", "accuracy", "watch"])
    parser.add_argument("--whole", action="store_true")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(int(options.measure[0]), Path(options.measure[1]))
        return
    print(machine())
    parts = {"scale": scale, "accuracy": lambda: accuracy(options.whole), "watch": watch}
    results = [is_met for name, part in parts.items() if options.part in (None, name) for is_met in part()]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

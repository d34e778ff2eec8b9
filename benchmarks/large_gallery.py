"""Large galleries beside small ones, and the index beside faiss's exact search.

    python benchmarks/large_gallery.py recognise    # 100,000 examples in 50,000 labels
    python benchmarks/large_gallery.py command      # a repeated command, from 100 to 100,000 examples
    python benchmarks/large_gallery.py search       # 1,000,000 vectors; needs 12 GB of disk and memory

No picture set here is that large, so vectors are simulated: each label is a blend of three real pictures' vectors plus
an offset of its own, and each example adds noise. Offsets and noise follow the covariance of the real vectors.
"""

import argparse
import resource
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import LOOKALIKE, for_tuning, held_out, machine, run_measured, seconds, target

from lookalike import Gallery, Model
from lookalike.core.arrays import unit

LABELS_PER_BATCH = 5000


class Simulation:
    def __init__(self) -> None:
        sets = [for_tuning("grocery"), for_tuning("objects"), held_out("steel")]
        self.files = [file for pictures in sets for files in pictures.values() for file in files]
        self.real = Model.load().embed(self.files)
        _, strengths, directions = np.linalg.svd(self.real - self.real.mean(0), full_matrices=False)
        self.mixing = strengths[:, None] * directions / len(self.real) ** 0.5
        self.rng = np.random.default_rng(0)

    def batches(self, labels: int, examples_each: int) -> Iterator[tuple[list[str], np.ndarray]]:
        for start in range(0, labels, LABELS_PER_BATCH):
            count = min(LABELS_PER_BATCH, labels - start)
            parents = self.real[self.rng.integers(len(self.real), size=(3, count))]
            centres = 0.6 * parents[0] + 0.25 * parents[1] + 0.15 * parents[2] + 0.4 * self._variation(count)
            vectors = np.repeat(centres, examples_each, 0) + 0.35 * self._variation(count * examples_each)
            yield [f"label {start + row // examples_each}" for row in range(len(vectors))], unit(vectors)

    def _variation(self, count: int) -> np.ndarray:
        return self.rng.standard_normal((count, len(self.mixing)), np.float32) @ self.mixing


def recognise(folder: Path, simulation: Simulation, labels: int) -> None:
    model, galleries = Model.load(cache=False), []
    for count in (50, labels):
        galleries.append(Gallery(folder / f"{count}.db", model=model))
        adding = sum(seconds(lambda b=batch: galleries[-1].add_vectors(*b)) for batch in simulation.batches(count, 2))
        first = seconds(lambda: galleries[-1].recognize(simulation.files[0]))
        print(f"{2 * count:,} examples: added in {adding:.1f} s, first answer in {first:.1f} s")
    small, large = galleries
    times = [[seconds(lambda g=g, f=file: g.recognize(f)) for g in galleries] for file in simulation.files[:400:8]]
    against_small, against_large = np.median(times, 0)
    print(f"One recognition: {1000 * against_small:.1f} ms and {1000 * against_large:.1f} ms")
    target("Recognising against the large gallery / the small", against_large / against_small, at_most=1.5)

    def teach_and_ask(file: Path) -> None:
        large.add(file.stem, file)
        assert large.recognize(file).label == file.stem

    teaching = statistics.median(seconds(lambda f=file: teach_and_ask(f)) for file in simulation.files[:400:40])
    target("Adding a label, then recognising / one recognition", teaching / against_large, at_most=10)
    target("Peak memory of this whole run, MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, at_most=2000)
    small.close()


def command(folder: Path, simulation: Simulation, labels: int) -> None:
    """The first command fits and indexes. The sizes take turns, so that a busy moment does not favour one."""
    sizes, times = [count for count in (50, 500, 2000, 10_000) if count < labels] + [labels], {}
    for count in sizes:
        with Gallery(folder / f"{count}.db") as gallery:
            for batch in simulation.batches(count, 2):
                gallery.add_vectors(*batch)
    for _ in range(6):
        for count in sizes:
            asked = [*LOOKALIKE, "recognize", folder / f"{count}.db", simulation.files[1]]
            times.setdefault(count, []).append(run_measured(asked, LOOKALIKE_CACHE_MB="0")[0])
    later = {count: statistics.median(each[1:]) for count, each in times.items()}
    for count in sizes:
        name = f"{2 * count:,} examples: {times[count][0]:.1f} s, then {later[count]:.2f} s; / 100 examples"
        target(name, later[count] / later[sizes[0]], at_most=1.5)


def search(folder: Path, simulation: Simulation, labels: int) -> None:
    import faiss

    gallery, exact = Gallery(folder / "large.db"), faiss.IndexFlatIP(simulation.real.shape[1])
    for names, vectors in simulation.batches(labels, 2):
        gallery.add_vectors(names, vectors)
        exact.add(vectors)
    print(f"Indexing {exact.ntotal:,} vectors: {seconds(lambda: gallery.search(simulation.files[0])):.0f} s")
    recalls, times = [], []
    for row in range(0, len(simulation.files), 12):
        # Ours includes reading the picture and finding its vector in the cache.
        file, vector = simulation.files[row], simulation.real[row : row + 1]
        found, best = [], []
        ours = seconds(lambda file=file, found=found: found.extend(gallery.search(file, top=10)))
        theirs = seconds(
            lambda vector=vector, best=best: best.extend(exact.search(vector, 10)[1][0] + 1)
        )  # ids start at 1
        recalls.append(len({match.example.id for match in found} & set(best)) / 10)
        times.append((ours, theirs))
    ours, theirs = np.median(times, 0)
    print(f"One search: {1000 * ours:.1f} ms; faiss, exact: {1000 * theirs:.0f} ms")
    target("Recall@10", float(np.mean(recalls)), at_least=0.95)
    target("Speed / faiss's exact search", theirs / ours, at_least=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["recognise", "command", "search"])
    parser.add_argument("--labels", type=int, help="a smaller trial")
    options = parser.parse_args()
    print(machine())
    job, labels = {"recognise": (recognise, 50_000), "command": (command, 50_000), "search": (search, 500_000)}[
        options.job
    ]
    with tempfile.TemporaryDirectory() as folder:
        job(Path(folder), Simulation(), options.labels or labels)


if __name__ == "__main__":
    main()

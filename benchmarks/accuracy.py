"""Accuracy and rejection of unknowns on the held-out pictures, in percent, as means over seeded galleries.

    python benchmarks/accuracy.py [MODEL...]

"baseline" stands for the usual recipe: transformers' class token, the cosine to class means, and a threshold at the
quantile of the examples' best wrong-label scores.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from common import Pictures, by_label, enrolled, held_out, spaced

from lookalike import Model
from lookalike.core.arrays import unit
from lookalike.evaluation.metrics import Roc
from lookalike.models.catalogue import DEFAULT, LIGHT

DRAWS = 8
RATE = 0.10

# Gives each query's best label, whether it is accepted, and the confidence.
System = Callable[[Pictures, list[Path]], tuple[np.ndarray, np.ndarray, np.ndarray]]


def ours(name: str) -> System:
    model = Model.load(name)

    def answer(examples: Pictures, queries: list[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        results = enrolled(model, examples).recognize_many(model.embed(queries), top=1, false_accept_rate=RATE)
        best, accepted, confidence = zip(
            *((r.candidates[0].label, bool(r.label), r.confidence) for r in results), strict=True
        )
        return np.array(best), np.array(accepted), np.array(confidence)

    return answer


def baseline() -> System:
    import peer

    known: dict[Path, np.ndarray] = {}

    def embed(files: list[Path]) -> np.ndarray:
        if new := [file for file in files if file not in known]:
            known.update(zip(new, peer.embed(new), strict=True))
        return np.array([known[file] for file in files])

    def answer(examples: Pictures, queries: list[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores = embed(queries) @ (means := unit(np.array([embed(files).mean(0) for files in examples.values()]))).T
        wrong = [
            np.where(np.arange(len(means)) == own, -1, embed(files) @ means.T).max(1)
            for own, files in enumerate(examples.values())
        ]
        threshold = np.quantile(np.hstack(wrong), 1 - RATE, method="higher")
        return np.array(list(examples))[scores.argmax(1)], scores.max(1) > threshold, scores.max(1)

    return answer


def measure(system: System, pictures: Pictures, shots: int, catalogue: Pictures | None) -> np.ndarray:
    """Accuracy with every label enrolled; then, with half of them, AUROC, found and false accepts."""
    rng, rows = np.random.default_rng(0), []
    labels = [label for label, files in pictures.items() if len(files) > shots]
    for _ in range(DRAWS):
        drawn = {label: list(rng.permutation(pictures[label])) for label in labels}
        examples = catalogue or {label: files[:shots] for label, files in drawn.items()}
        truth, queries = zip(*((label, file) for label in labels for file in drawn[label][shots:]), strict=True)
        half = rng.permutation(labels)[: len(labels) // 2].tolist()
        is_known = np.isin(truth, half)
        best, accepted, confidence = system({label: examples[label] for label in half}, list(queries))
        rows.append(
            [
                np.mean(system(examples, list(queries))[0] == truth),
                Roc.of(confidence[is_known], confidence[~is_known]).auc,
                np.mean((accepted & (best == truth))[is_known]),
                np.mean(accepted[~is_known]),
            ]
        )
    return 100 * np.mean(rows, 0)


def tasks() -> Iterator[tuple[str, Pictures, int, Pictures | None]]:
    for shots in (1, 5):
        for name in ("steel", "faces", "blood", "grocery"):
            yield f"{name}, {shots}", held_out(name), shots, None
    yield "grocery catalogue, 1", held_out("grocery"), 0, by_label("grocery/iconic")
    # One exposure only, since each tile recurs under the others.
    tiles = {
        label: spaced([f for f in files if f.name.startswith("exp1")], 16) for label, files in by_label("tiles").items()
    }
    for shots in (1, 3):
        yield f"tiles, {shots}", tiles, shots, None


def main() -> None:
    logging.disable(logging.WARNING)
    for name in sys.argv[1:] or ["baseline", DEFAULT, LIGHT]:
        system, rows = baseline() if name == "baseline" else ours(name), []
        print(f"{name:24} accuracy   AUROC   found  false accepts")
        for task, *arguments in tasks():
            rows.append(measure(system, *arguments))
            print(f"{task:24}", *(f"{value:7.1f}" for value in rows[-1]), flush=True)
        for task, part in (("mean of the four, 1", rows[:4]), ("mean of the four, 5", rows[4:8])):
            print(f"{task:24}", *(f"{value:7.1f}" for value in np.mean(part, 0)))


if __name__ == "__main__":
    main()

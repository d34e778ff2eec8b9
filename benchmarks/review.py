"""How many labels the review queue saves over a random order.

A gallery starts with one example of each of up to 12 labels, or of half of them. Two pictures of each label are held
out, and the rest wait to be labelled. One is taught at a time, and the accuracy is the share of the held-out pictures
that `recognize` names rightly, so "unknown" counts as wrong. The order was chosen on the sets that --tuning runs.

    python benchmarks/review.py [--draws 4] [--tuning]
"""

import argparse
import logging
from collections.abc import Callable

import numpy as np
from common import by_label, target, unpacked
from domains import SETS

from lookalike import Gallery, Model
from lookalike.results import Recognition
from lookalike.review import review_order

TUNING = ("steel", "faces", "tiles", "characters", "digits", "signatures", "cards", "snacks", "shop", "blood")
MOST_LABELS, PICTURES, HELD_OUT = 12, 8, 2
BUDGETS = np.linspace(0, 2, 25)  # pictures labelled, for each label

Order = Callable[[np.ndarray, list[Recognition]], list[int]]
ORDERS: dict[str, Order] = {
    "random": lambda vectors, answers: [0],  # the waiting pictures are shuffled
    "queue": lambda vectors, answers: review_order(vectors, answers, top=1),
}


def curve(model: Model, pictures: list[np.ndarray], is_half_new: bool, order: Order, seed: int) -> np.ndarray:
    """The accuracy at each of `BUDGETS`. Labels are numbers, so their names are of no help."""
    rng, gallery, held_out, waiting = np.random.default_rng(seed), Gallery(model=model), [], []
    chosen = rng.permutation(len(pictures))[:MOST_LABELS]
    for place, label in enumerate(chosen):
        own = [(str(label), vector) for vector in rng.permutation(pictures[label])[:PICTURES]]
        held_out += own[:HELD_OUT]
        if not (is_half_new and place % 2):
            gallery.add_vectors([str(label)], own.pop()[1][None])
        waiting += own[HELD_OUT:]
    waiting, accuracy = [waiting[row] for row in rng.permutation(len(waiting))], []
    for _ in range(int(BUDGETS[-1]) * len(chosen) + 1):
        vectors = np.array([vector for _, vector in held_out + waiting])
        answers = gallery.recognize_many(vectors)
        accuracy.append(np.mean([answer.label == label for answer, (label, _) in zip(answers, held_out, strict=False)]))
        for row in order(vectors[len(held_out) :], answers[len(held_out) :]):  # none, once nothing is in doubt
            label, vector = waiting.pop(row)
            gallery.add_vectors([label], vector[None])
    return 100 * np.interp(BUDGETS, np.arange(len(accuracy)) / len(chosen), accuracy)


def share_needed(curves: dict[str, np.ndarray], name: str, budget: float) -> float:
    """The labels with which an order first reaches the random order's accuracy at `budget`, over that budget."""
    wanted = np.interp(budget, BUDGETS, curves["random"])
    return float(np.interp(wanted, np.maximum.accumulate(curves[name]), BUDGETS, right=np.inf) / budget)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--draws", type=int, default=4, help="galleries for each set and start")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--model")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    model, names = Model.load(options.model), sorted(folder.name for folder in unpacked("domains").iterdir())
    sets = {name: SETS[name]() for name in TUNING} if options.tuning else {n: by_label(f"domains/{n}") for n in names}
    vectors = {name: [model.embed(files[:PICTURES]) for files in labels.values()] for name, labels in sets.items()}
    for start, is_half_new in {"Every label taught": False, "Half the labels new": True}.items():
        print(f"\n{start:24}{'at first':>9}{'after 1 and 2 more for each label: ' + ', '.join(ORDERS):>50}")
        by_set = {}
        for name, pictures in vectors.items():
            draws = range(options.draws)
            by_set[name] = {
                kind: np.mean([curve(model, pictures, is_half_new, order, seed) for seed in draws], axis=0)
                for kind, order in ORDERS.items()
            }
        means = {kind: np.mean([curves[kind] for curves in by_set.values()], axis=0) for kind in ORDERS}
        for name, curves in (by_set | {"mean": means}).items():
            later = (np.interp(budget, BUDGETS, curves[kind]) for budget in (1, 2) for kind in ORDERS)
            print(f"{name:24}{curves['random'][0]:9.1f}", *(f"{value:9.1f}" for value in later))
        for kind in list(ORDERS)[1:]:
            for budget in (1, 2):
                title = f"Share of random's labels that {kind} needs, at {budget} for each label"
                target(title, share_needed(means, kind, budget), at_most=2 / 3)


if __name__ == "__main__":
    main()

"""How many labels the review queue saves over a random order.

A gallery starts with one example of each of up to 12 labels, or of half of them. Two pictures of each label are held
out, and the rest wait to be labelled. One is taught at a time, and the held-out pictures are recognised: "named" is the
share that get the right label, and "best" the share whose best candidate is right, even if they are called unknown.
The order was chosen on the sets that --tuning runs.

    python benchmarks/review.py [--draws 4] [--tuning]
"""

import argparse
import logging
from collections.abc import Callable

import numpy as np
from common import by_label, target, unpacked
from domains import DOMAINS

from lookalike import Gallery, Model
from lookalike.results import Recognition
from lookalike.review import review_order

TUNING = ("steel", "faces", "tiles", "characters", "digits", "signatures", "cards", "snacks", "later", "blood")
MOST_LABELS, PICTURES, HELD_OUT = 12, 8, 2
MEASURES = ("named", "best")
BUDGETS = np.linspace(0, 2, 25)  # pictures labelled, for each label

Order = Callable[[np.ndarray, list[Recognition]], list[int]]
ORDERS: tuple[Order, Order] = (
    lambda vectors, answers: [0],  # at random, since the waiting pictures are shuffled
    lambda vectors, answers: review_order(vectors, answers, top=1),
)


def curve(model: Model, pictures: list[np.ndarray], is_half_new: bool, order: Order, seed: int) -> np.ndarray:
    """Each measure at each of `BUDGETS`. Labels are numbers, so their names are of no help."""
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
        scored = zip(answers, held_out, strict=False)
        accuracy.append(np.mean([(a.label == label, a.candidates[0].label == label) for a, (label, _) in scored], 0))
        for row in order(vectors[len(held_out) :], answers[len(held_out) :]):  # none, once nothing is in doubt
            label, vector = waiting.pop(row)
            gallery.add_vectors([label], vector[None])
    spent = np.arange(len(accuracy)) / len(chosen)
    return 100 * np.array([np.interp(BUDGETS, spent, measure) for measure in np.transpose(accuracy)])


def share_needed(random: np.ndarray, queue: np.ndarray, budget: float) -> float:
    """The labels with which the queue first reaches the random order's accuracy at `budget`, over that budget."""
    wanted = np.interp(budget, BUDGETS, random)
    return float(np.interp(wanted, np.maximum.accumulate(queue), BUDGETS, right=np.inf) / budget)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--draws", type=int, default=4, help="galleries for each set and start")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--model")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    model, names = Model.load(options.model), sorted(folder.name for folder in unpacked("domains").iterdir())
    sets = (
        {name: DOMAINS[name].pictures() for name in TUNING}
        if options.tuning
        else {n: by_label(f"domains/{n}") for n in names}
    )
    vectors = {name: [model.embed(files[:PICTURES]) for files in labels.values()] for name, labels in sets.items()}
    for start, is_half_new in {"Every label taught": False, "Half the labels new": True}.items():
        draws = range(options.draws)
        curves = {  # [order, measure, budget]
            name: np.mean([[curve(model, pictures, is_half_new, o, seed) for o in ORDERS] for seed in draws], axis=0)
            for name, pictures in vectors.items()
        }
        curves["mean"] = np.mean(list(curves.values()), axis=0)
        for place, measure in enumerate(MEASURES):
            print(f"\n{start}, {measure}: at first; random and queue after 1 more for each label; the same after 2")
            for name, (random, queue) in ((name, each[:, place]) for name, each in curves.items()):
                later = (np.interp(budget, BUDGETS, order) for budget in (1, 2) for order in (random, queue))
                print(f"{name:16}", *(f"{value:7.1f}" for value in (random[0], *later)))
            for budget in (1, 2):
                share = share_needed(*curves["mean"][:, place], budget)
                target(f"The queue's labels over random's, at {budget} for each label", share, at_most=2 / 3)


if __name__ == "__main__":
    main()

"""How well "unknown" holds in the small galleries that users start with, in percent, with 5% false accepts asked for.

    python benchmarks/trust.py [--left-out FOLDER] [--seed N]

With the folder that `fit_judge.py --left-out` wrote, each domain is judged by a model that was fitted without it.
The judge's settings were chosen that way on seed 1. Figures are reported on seed 0.
"""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import Pictures, enrolled, target
from domains import SETS

from lookalike import Model
from lookalike.evaluation.metrics import Reliability
from lookalike.tasks.recognition.judge import model as judges

GALLERIES, PILE, RATE = 18, 40, 0.05
FEW, DOZEN = (1, 2, 3), (12,)


class Task(NamedTuple):
    name: str
    domain: str
    queries: str
    examples: str
    sizes: tuple[int, ...]
    shots: int


TASKS = [
    *(Task(f"{name}, few, {shots}", name, name, name, FEW, shots) for name in ("steel", "faces") for shots in (1, 3)),
    Task("objects, few, 1", "objects", "objects", "objects", FEW, 1),
    *(Task(f"later, few, {shots}", "grocery", "shop", "earlier", FEW, shots) for shots in (1, 4)),
    *(Task(f"later, dozen, {shots}", "grocery", "shop", "earlier", DOZEN, shots) for shots in (1, 4)),
    Task("catalogue, dozen, 1", "grocery", "shop", "catalogue", DOZEN, 1),
]


def draws(task: Task, seed: int) -> Iterator[tuple[Pictures, list[Path], list[tuple[str, Path]]]]:
    """Yield examples, a pile and labelled queries, no picture being in two of them."""
    rng, asked, taught = np.random.default_rng(seed), SETS[task.queries](), SETS[task.examples]()
    for number in range(GALLERIES):
        unused = {str(label): list(rng.permutation(asked[label])) for label in rng.permutation(list(asked))}
        examples = {}
        for label in list(unused)[: task.sizes[number % len(task.sizes)]]:
            is_apart = task.examples != task.queries
            examples[label] = taught[label][: task.shots] if is_apart else unused[label][-task.shots :]
            unused[label] = unused[label][: None if is_apart else -task.shots]
        others = [(label, file) for label, files in unused.items() for file in files]
        pile, others = np.split(np.array(others, object)[rng.permutation(len(others))], [PILE])
        is_known = np.isin(others[:, 0], list(examples))
        if is_known.any():
            yield examples, list(pile[:, 1]), [*others[is_known][:60], *others[~is_known][:100]]


def measure(model: Model, task: Task, has_pile: bool, seed: int) -> tuple[list[float], np.ndarray]:
    """Found and false accepts, each with its worst gallery in ten; and each query's confidence and outcome."""
    founds, let_in, answers = [], [], []
    for examples, pile, queries in draws(task, seed):
        gallery, truth = enrolled(model, examples), np.array([label for label, _ in queries])
        if has_pile:
            gallery.calibrate(unlabelled=model.embed(pile))
        results = gallery.recognize_many(model.embed(file for _, file in queries), top=1, false_accept_rate=RATE)
        is_known, is_right = np.isin(truth, list(examples)), truth == [r.candidates[0].label for r in results]
        is_accepted = np.array([result.label is not None for result in results])
        founds.append((is_right & is_accepted)[is_known].mean())
        let_in.append(is_accepted[~is_known].mean())
        answers += zip((result.confidence for result in results), is_right, is_known, strict=True)
    return [np.mean(founds), np.quantile(founds, 0.1), np.mean(let_in), np.quantile(let_in, 0.9)], np.array(answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--left-out", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=0)
    options, model, by_set = parser.parse_args(), Model.load(), {}
    logging.disable(logging.WARNING)
    for has_pile, (found, usually, at_worst) in ((False, (56, 8, 20)), (True, (70, 7, 15))):
        print(f"{'With a pile' if has_pile else 'Alone':24}  found   worst  let in   worst")
        rows = []
        for task in TASKS:
            if options.left_out:
                judges.WEIGHTS = options.left_out / f"{task.domain}.json"
                judges.shipped_judge.cache_clear()
            row, answers = measure(model, task, has_pile, options.seed)
            rows.append(100 * np.array(row))
            by_set.setdefault((task.name.split(",")[0], has_pile), []).append(answers)
            print(f"{task.name:24}", *(f"{value:6.1f} " for value in rows[-1]), flush=True)
        means = np.mean(rows, 0)
        target(f"Mean found ({means[1]:.1f} at worst)", means[0], at_least=found)
        target("Mean false accepts", means[2], at_most=usually)
        target("The same in the worst gallery in ten", means[3], at_most=at_worst)
    for (name, has_pile), answers in by_set.items():
        confidence, is_right, is_known = np.vstack(answers).T
        sure = np.mean(confidence[is_known == 0] >= 0.9)
        name = f"Calibration error, {name}{', pile' * has_pile} ({sure:.1%} of unknowns get 90%)"
        target(name, Reliability.of(confidence, is_right).ece, at_most=0.08)


if __name__ == "__main__":
    main()

"""Teaching must not hurt: what more examples, and further labels, do to seeded galleries' answers. In points.

python benchmarks/teaching.py
"""

import logging

import numpy as np
from common import Pictures, enrolled, target
from domains import SETS

from lookalike import Model
from lookalike.core.arrays import unit

GALLERIES = 12


def named(model: Model, examples: Pictures, queries: np.ndarray) -> np.ndarray:
    return np.array([result.label for result in enrolled(model, examples).recognize_many(queries, top=1)], object)


def main() -> None:
    logging.disable(logging.WARNING)
    model, rng = Model.load(), np.random.default_rng(0)
    for name, size in (("steel", 3), ("faces", 3), ("faces", 10), ("shop", 1), ("shop", 3), ("shop", 10)):
        asked = SETS[name]()
        taught = SETS["earlier"]() if name == "shop" else {label: files[:4] for label, files in asked.items()}
        vectors = {label: model.embed(files[0 if name == "shop" else 4 :]) for label, files in asked.items()}
        means = unit(np.array([each.mean(0) for each in vectors.values()]))
        likeness, labels, rows = means @ means.T - 2 * np.eye(len(means)), np.array(list(asked), object), []
        for _ in range(GALLERIES):
            chosen, (first, *_) = np.split(rng.permutation(len(labels)), [size])
            free = np.setdiff1d(np.arange(len(labels)), chosen)
            twins = [first, free[likeness[first, free].argmax()]]
            queries = np.vstack([vectors[label] for label in labels[chosen]])
            truth = np.repeat(labels[chosen], [len(vectors[label]) for label in labels[chosen]])
            ways = ((chosen, 1), (chosen, 4), ([*chosen, *twins], 1))
            galleries = ({label: taught[label][:shots] for label in labels[some]} for some, shots in ways)
            rows.append([100 * np.mean(named(model, examples, queries) == truth) for examples in galleries])
        one, four, with_twins = np.transpose(rows)
        print(f"{name}, {size} labels: found {one.mean():.1f} from one example")
        target(f"  Four examples (worst gallery {min(four - one):+.0f})", np.mean(four - one), at_least=-2)
        target(f"  Two look-alikes more (worst {min(with_twins - one):+.0f})", np.mean(with_twins - one), at_least=-5)


if __name__ == "__main__":
    main()

"""Teaching must not hurt: what more examples, further labels and wrong names do to what is found. In points.

python benchmarks/teaching.py
"""

import numpy as np
from common import target
from domains import embedded
from galleries import CODES

from lookalike import Gallery, Model
from lookalike.core.arrays import unit

GALLERIES = 12
CASES = (("steel", 3), ("faces", 3), ("faces", 10), ("later", 1), ("later", 3), ("later", 10), ("clothing", 5))
CHANGES = {"Four examples": -2, "Two look-alikes more": -5, "Codes, beside no names": -2, "Wrong names, likewise": -5}


def found(model: Model, examples: dict, queries: dict, names: list[str] | None) -> float:
    """The first labels of `examples` are those of `queries`. With no `names`, they are switched off."""
    gallery, called = Gallery(model=model), dict(zip(examples, names or examples, strict=True))
    gallery.add_vectors([called[k] for k, each in examples.items() for _ in each], np.vstack(list(examples.values())))
    gallery.calibrate(use_names=bool(names))
    return 100 * np.mean([r.label == called[k] for k, each in queries.items() for r in gallery.recognize_many(each)])


def main() -> None:
    model, rng = Model.load(), np.random.default_rng(0)
    for name, size in CASES:
        taught, asked = embedded(model, name)
        means, labels, rows = unit(np.array([each.mean(0) for each in asked.values()])), np.array(list(asked)), []
        for _ in range(GALLERIES):
            chosen, (first, *free) = np.split(rng.permutation(len(labels)), [size])
            own, twins = labels[chosen].tolist(), labels[[first, free[(means[free] @ means[first]).argmax()]]].tolist()
            queries = {label: asked[label][4 * (taught is asked) :] for label in own}
            wrong = [*own[1:], own[0]] if size > 1 else twins[:1]
            ways = [(own, 1, own), (own, 1, None), (own, 4, own), (own + twins, 1, own + twins)]
            ways += [(own, 1, CODES[:size]), (own, 1, wrong)]
            rows.append(
                [found(model, {k: taught[k][:shots] for k in some}, queries, names) for some, shots, names in ways]
            )
        one, unnamed, *changed = np.transpose(rows)
        print(f"{name}, {size} labels: found {one.mean():.1f} from one example, and {unnamed.mean():.1f} without names")
        for (change, bound), after, before in zip(CHANGES.items(), changed, (one, one, unnamed, unnamed), strict=True):
            target(f"  {change} (worst gallery {min(after - before):+.0f})", np.mean(after - before), at_least=bound)


if __name__ == "__main__":
    main()

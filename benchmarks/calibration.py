"""What `calibrate` buys: a pile of unlabelled pictures, and a confidence that means what it says.

python benchmarks/calibration.py
"""

import logging

import numpy as np
from common import Pictures, by_label, enrolled, for_tuning, held_out, target

from lookalike import Gallery, Model
from lookalike.evaluation.metrics import Reliability

DRAWS = 8
RATE = 0.10


def ask(gallery: Gallery, queries: Pictures) -> dict[str, np.ndarray]:
    truth = np.array([label for label, files in queries.items() for _ in files])
    results = gallery.recognize_many(
        [file for files in queries.values() for file in files], top=1, false_accept_rate=RATE
    )
    return {
        "is_known": np.isin(truth, list(gallery.labels())),
        "is_right": truth == [result.candidates[0].label for result in results],
        "is_accepted": np.array([result.label is not None for result in results]),
        "confidence": np.array([result.confidence for result in results]),
    }


def half(labels: list[str], rng: np.random.Generator) -> list[str]:
    return [labels[index] for index in rng.permutation(len(labels))[: len(labels) // 2]]


def with_pile(model: Model) -> None:
    """Catalogue examples, all of grocery/train without its labels as the pile, and all of grocery/test as queries."""
    catalogue, queries, rng = by_label("grocery/iconic"), by_label("grocery/test"), np.random.default_rng(0)
    pile = [file for files in by_label("grocery/train").values() for file in files]

    def answers(labels: list[str]) -> dict[str, np.ndarray]:
        gallery = enrolled(model, {label: catalogue[label] for label in labels})
        gallery.calibrate(unlabelled=pile)
        return ask(gallery, queries)

    print(f"Catalogue without a pile: accuracy {100 * ask(enrolled(model, catalogue), queries)['is_right'].mean():.1f}")
    target("Catalogue with a pile: accuracy", 100 * answers(list(catalogue))["is_right"].mean(), at_least=58)
    draws = [answers(half(list(catalogue), rng)) for _ in range(DRAWS)]
    found = np.mean([(a["is_right"] & a["is_accepted"])[a["is_known"]].mean() for a in draws])
    target("  half the labels enrolled: found", 100 * found, at_least=20)
    target(
        "  false accepts, with 10 asked",
        100 * np.mean([a["is_accepted"][~a["is_known"]].mean() for a in draws]),
        at_most=15,
    )


def confidence(model: Model, name: str, shots: int, samples_each: int | None) -> None:
    """Half the labels are enrolled. Examples and calibration pictures never come from among the queries."""
    rng, before, after = np.random.default_rng(0), [], []
    for _ in range(DRAWS):
        files = {
            label: list(rng.permutation(paths)) for label, paths in held_out(name).items() if len(paths) > shots + 1
        }
        rest = {label: paths[shots:] for label, paths in files.items()}
        if samples_each:
            samples, queries = for_tuning(name, samples_each), rest
        else:  # their other files are from other shops, or do not exist
            samples, queries = ({label: paths[start::2] for label, paths in rest.items()} for start in (0, 1))
        gallery = enrolled(model, {label: files[label][:shots] for label in half(list(files), rng)})
        before.append(ask(gallery, queries))
        gallery.calibrate(known=samples)  # those of labels that are not enrolled count as unknown
        after.append(ask(gallery, queries))
    errors = [
        Reliability.of(*(np.hstack([a[key] for a in draws]).astype(float) for key in ("confidence", "is_right"))).ece
        for draws in (before, after)
    ]
    rate = np.mean([a["is_accepted"][~a["is_known"]].mean() for a in after])
    target(
        f"  {shots}-shot: before {errors[0]:.3f}; after, at {rate:.1%} false accepts",
        errors[1],
        at_most=0.05,
    )


def main() -> None:
    logging.disable(logging.WARNING)
    model = Model.load()
    with_pile(model)
    for name, samples_each in (
        ("steel", 24),
        ("steel", 70),
        ("blood", 24),
        ("blood", 70),
        ("faces", None),
        ("grocery", None),
    ):
        print(f"Calibration error on {name}, given {samples_each or 'half the'} pictures of each kind")
        for shots in (1, 5):
            confidence(model, name, shots, samples_each)


if __name__ == "__main__":
    main()

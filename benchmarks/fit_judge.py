"""Fit the judge on seeded galleries of every domain, and write it into the package. About 10 CPU minutes at first.

python benchmarks/fit_judge.py [--left-out FOLDER]

With --left-out, it also writes one judge for each scored domain, fitted without that domain, for trust.py.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cameras import CAMERAS
from common import by_label
from domains import INDIVIDUALS, KINDS, SCORED, SETS
from galleries import DOMAINS, Draw, Embedded, draw
from scipy.optimize import minimize
from scipy.special import expit, softmax

from lookalike import Model
from lookalike.images import load_picture
from lookalike.tasks.recognition import CalibrationSet, Defaults, Recognizer, measure_defaults
from lookalike.tasks.recognition.heads import Examples, Head, make_head
from lookalike.tasks.recognition.judge.features import FEATURES, PILE_FEATURES
from lookalike.tasks.recognition.judge.model import RATES, WEIGHTS, Judge, judge_name

GALLERIES = {"grocery": 300, "assorted": 300, "objects": 70}  # the others have 150
# The sets whose examples are also taken through each other camera, with their domains, and the galleries of each.
RETAKEN = {"objects": "objects", "snacks": "packets", "faces": "faces", "steel": "steel", "drawn": "packets"}
RETAKEN_GALLERIES = 25
TESTS, DECAY, STEPS = 5, 3e-4, 120
ORDERING = 2.0  # the weight of putting known before unknown within one gallery, against that of honest odds
# Times the rate, alone and with a pile. Some galleries no threshold could save, such as one blood cell among others.
# Their false accepts past this are not counted, or they would set the bar for everyone.
HOPELESS = {False: 2.7, True: 4.0}
VALIDATION = "omniglot/images_background/Gujarati"


class Judged(NamedTuple):
    """One gallery's queries."""

    domain: str
    source: str
    labels: int
    features: np.ndarray
    is_right: np.ndarray
    is_known: np.ndarray


def embedded(model: Model, names: tuple[str, ...]) -> dict[str, Embedded]:
    return {name: {label: model.embed(pictures) for label, pictures in SETS[name]().items()} for name in names}


def judged(head: Head, defaults: Defaults, domain: str, drawn: Draw, has_pile: bool) -> Judged:
    examples = drawn.examples
    recognizer = Recognizer(
        head, defaults, examples, CalibrationSet(unlabelled=drawn.pile if has_pile else np.empty(0))
    )
    # Not the recognizer's own scorer, which a judge has already helped to refine.
    scores = head.fit(examples, pile=recognizer.pile).scores(drawn.queries)
    features = recognizer.neighbourhood.features(drawn.queries, examples, scores.argmax(1), scores).astype(np.float32)
    is_right, is_known = examples.names[scores.argmax(1)] == drawn.truth, np.isin(drawn.truth, examples.names)
    return Judged(domain, drawn.source, len(examples.counts), features, is_right, is_known)


def galleries(is_fitted: bool, sets: dict[str, Embedded]) -> Iterator[tuple[Head, Defaults, str, Draw]]:
    """A fixed head's scale is measured in its own domain, give or take, as training would do it."""
    rng, model, cosine = np.random.default_rng(0), Model.load(), make_head("cosine")
    scales = {name: measure_defaults(cosine, [grouped(labelled)]) for name, labelled in sets.items()}
    for domain in DOMAINS:
        for _ in range(GALLERIES.get(domain, 150) // (1 if is_fitted else 2)):
            drawn = draw(sets, DOMAINS[domain], rng)
            if is_fitted:
                yield model.head, model.manifest.calibration, domain, drawn
            else:
                own = scales.get(drawn.source, scales["shop"])
                mean, spread = (
                    rng.normal(own.pair_mean, 0.4 * own.pair_spread),
                    own.pair_spread * rng.lognormal(0, 0.15),
                )
                yield cosine, Defaults(mean, spread), domain, drawn
    if not is_fitted:
        trained = Model.load("handwriting")
        # Its validation alphabet, since the characters that it was trained on part more cleanly than new ones do.
        unseen = {label: trained.embed(files[:10]) for label, files in by_label(VALIDATION).items()}
        writing = embedded(trained, ("digits", "signatures")) | {"characters": unseen}
        for _ in range(600):
            drawn = draw(writing, DOMAINS["writing"], rng, mixes=False)
            yield trained.head, trained.manifest.calibration, "writing", drawn


def across_cameras(sets: dict[str, Embedded]) -> Iterator[tuple[Head, Defaults, str, Draw]]:
    """Each label's first picture, retaken, is its example, and its others are the queries."""
    rng, model = np.random.default_rng(0), Model.load()
    for name, domain in RETAKEN.items():
        firsts = {label: load_picture(pictures[0]) for label, pictures in SETS[name]().items()}
        others = {label: vectors[1:] for label, vectors in sets[name].items()}
        for camera in CAMERAS:
            retaken = {label: model.embed([camera(first)]) for label, first in firsts.items()}
            with_both = sets | {"retaken": retaken, "others": others}
            for _ in range(RETAKEN_GALLERIES):
                drawn = draw(with_both, [("retaken", "others")], rng)
                yield model.head, model.manifest.calibration, domain, drawn


def grouped(labelled: Embedded) -> Examples:
    return Examples.group(np.vstack(list(labelled.values())), [k for k, vectors in labelled.items() for _ in vectors])


def fit_tests(rows: list[Judged], signs: np.ndarray) -> np.ndarray:
    """Minimise the log loss, plus a ranking loss over known and unknown queries of the same gallery."""
    rng, features = np.random.default_rng(0), np.vstack([row.features for row in rows])
    is_right, is_known = np.hstack([row.is_right for row in rows]), np.hstack([row.is_known for row in rows])
    centre, scale = features.mean(0), np.maximum(features.std(0), 1e-3)
    centre[0], scale[0] = 0, 1
    standard, decay = (features - centre) / scale, DECAY * (np.arange(len(signs)) > 0)
    sizes = np.array([len(row.features) for row in rows])
    known = np.tile(np.flatnonzero(is_known), 2)
    other = np.repeat(np.cumsum(sizes) - sizes, sizes)[known] + rng.integers(np.repeat(sizes, sizes)[known])
    known, unknown = known[~is_known[other]], other[~is_known[other]]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        tests = flat.reshape(TESTS, -1)
        each = tests.astype(np.float32) @ standard.T
        shares = softmax(-each, axis=0)
        odds = each.min(0) + np.log(shares.max(0))
        lead = odds[known] - odds[unknown]
        pull = ORDERING * expit(-lead) / len(lead)
        slope = (expit(odds) - is_right) / len(odds)
        slope += np.bincount(unknown, pull, len(odds)) - np.bincount(known, pull, len(odds))
        value = np.mean(np.logaddexp(0, odds) - is_right * odds) + ORDERING * np.logaddexp(0, -lead).mean()
        return value + (decay * tests**2).sum() / 2, ((shares * slope) @ standard + decay * tests).ravel()

    start = 0.3 * rng.normal(size=(TESTS, len(signs))) * (features.std(0) > 0)
    start = np.where(signs, np.abs(start) * signs, start) + (np.arange(len(signs)) == 1)
    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs] * TESTS
    tests = (
        minimize(loss, start.ravel(), jac=True, bounds=bounds, options={"maxiter": STEPS}).x.reshape(TESTS, -1) / scale
    )
    tests[:, 0] -= tests @ centre
    return tests


def thresholds(judge: Judge, rows: list[Judged], hopeless: float) -> list[float]:
    """For each rate, the lowest threshold at which these galleries let in no more than that, on average."""
    grid = np.arange(-8, 8, 0.01)
    odds = [np.sort(judge.log_odds(row.features[~row.is_known])) for row in rows]
    let_in = np.array([1 - np.searchsorted(each, grid) / len(each) for each in odds])
    caps = np.maximum(hopeless * np.array(RATES), 0.12)  # one query of a small draw is already a few percent
    return [grid[np.argmax(let_in.clip(max=cap).mean(0) <= rate)] for rate, cap in zip(RATES, caps, strict=True)]


def tables(judge: Judge, rows: list[Judged], is_fitted: bool, has_pile: bool) -> dict[str, np.ndarray]:
    """In an unknown domain, up to a dozen labels share a threshold: for the same false accepts, that finds the most.

    A fixed head works in its own domain, so each size of gallery holds the rate by itself, hopeless ones included.
    """
    sizes = ((1, 16), (1, 16), (17, 999)) if is_fitted else ((1, 3), (8, 16), (17, 999))
    groups = [[row for row in rows if low <= row.labels <= high] for low, high in sizes]
    usual = np.maximum.accumulate([thresholds(judge, g, HOPELESS[has_pile] if is_fitted else np.inf) for g in groups])
    found = {"any": usual}
    for name, sources, bound in (("individuals", INDIVIDUALS, np.maximum), ("kinds", KINDS, np.minimum)):
        # The word matters most where there are too few labels to show it.
        own = thresholds(judge, [row for row in rows if row.source in sources and row.labels < 4], np.inf)
        found[name] = usual + np.outer([1, 0.3, 0], bound(own - usual[0], 0))
    return found


def fit(rows: list[Judged], is_fitted: bool, has_pile: bool) -> dict:
    signs = FEATURES | PILE_FEATURES if has_pile else FEATURES
    rows = [row for row in rows if (~row.is_known).sum() > 4]
    judge = Judge(fit_tests(rows, np.array(list(signs.values()))), {}, 0)
    spans = [np.diff(np.quantile(judge.log_odds(row.features[~row.is_known]), [0.5, 0.95])) for row in rows]
    judge = replace(judge, thresholds=tables(judge, rows, is_fitted, has_pile), tail=float(np.mean(spans) / np.log(10)))
    return {
        "tests": dict(zip(signs, judge.tests.T.round(4).tolist(), strict=True)),
        "thresholds": {name: table.round(2).tolist() for name, table in judge.thresholds.items()},
        "tail": round(judge.tail, 3),
    }


def write(judges: dict[str, dict], file: Path) -> None:
    """One row of numbers a line, so that the file can be read."""
    lines = json.dumps(judges, indent=1, ensure_ascii=False).splitlines()
    text = "".join(line.strip() if line.startswith(("    ", "   ]")) else f"\n{line}" for line in lines)
    file.write_text(text.lstrip() + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--left-out", type=Path, metavar="FOLDER")
    folder, sets = parser.parse_args().left_out, embedded(Model.load(), tuple(SETS))
    rows = {}
    for is_fitted in (True, False):
        for gallery in galleries(is_fitted, sets):
            for has_pile in (False, True):
                rows.setdefault((is_fitted, has_pile), []).append(judged(*gallery, has_pile))
    # Only a pile can show that the camera is another. Without one, these would just lower every threshold.
    rows[True, True] += [judged(*gallery, has_pile=True) for gallery in across_cameras(sets)]
    save(rows, folder)


def save(rows: dict[tuple[bool, bool], list[Judged]], folder: Path | None) -> None:
    write({judge_name(*key): fit(each, *key) for key, each in rows.items()}, WEIGHTS)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for domain in SCORED:
            others = {key: [row for row in each if row.domain != domain] for key, each in rows.items() if key[0]}
            write({judge_name(*key): fit(each, *key) for key, each in others.items()}, folder / f"{domain}.json")


if __name__ == "__main__":
    main()

"""Say in plain words how far a threshold can be trusted, and why a run rejected nearly everything."""

import math

from lookalike.recognition.calibration import WrongLevels
from lookalike.recognition.heads import Head
from lookalike.results import Threshold

_SOURCES = {
    "model": "the model's default alone, since one label has nothing to be compared with",
    "gallery": "how the enrolled labels score against each other",
    "tuned": "the examples that the model was tuned on, and blends of them",
    "unlabelled": "guesses about the unlabelled pictures",
    "calibration": "real unknown pictures",
}
_FEWEST_TO_JUDGE = 5
_NEARLY_ALL = 0.9


def describe_threshold(head: Head, wrong: WrongLevels, rate: float) -> Threshold:
    is_rough, evidence = wrong.is_rough(rate), round(wrong.evidence)
    note = f"The threshold for {rate * 100:g}% false accepts is {'rough' if is_rough else 'firm'}. "
    note += f"It rests on {_SOURCES[wrong.source]}" + (
        f" (worth about {evidence:,} observations)." if evidence else "."
    )
    if is_rough:
        note += (
            f" The true rate may be several times that. For a firm one, give `lookalike calibrate` at least "
            f"{max(10, math.ceil(2 / rate)):,} pictures of things that are not enrolled."
        )
    return Threshold(rate, round(head.bounded(wrong.threshold(rate)), 6), is_rough, wrong.source, evidence, note)


def explain_rejections(rejected: int, total: int) -> str | None:
    if total < _FEWEST_TO_JUDGE or rejected < _NEARLY_ALL * total:
        return None
    return (
        f"{rejected:,} of {total:,} pictures came out unknown. If many of them are of enrolled things, then either\n"
        "- the examples look different from them (catalogue against camera): add examples from the same camera, or "
        "give its pictures to `lookalike calibrate --unlabelled`; or\n"
        "- the labels look very alike: add more examples, or raise --false-accept-rate.\n"
        "If every picture is of an enrolled thing, use --closed-set."
    )

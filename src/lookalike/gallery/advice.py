"""Say in plain words how far an answer can be trusted, and name the one step that will help next."""

import numpy as np

from lookalike.core.calibration import needed_for, sigmoid
from lookalike.core.text import counted
from lookalike.results import Threshold, Verification
from lookalike.tasks.recognition import CalibrationSet, Rule, State
from lookalike.tasks.recognition.calibration import score_of
from lookalike.tasks.recognition.task import FEWEST_PICTURES

ROUGH = "The threshold is rough. `lookalike calibrate --unknown` makes it firm."
NO_GALLERY = "With no gallery the threshold is rough. A gallery of several labels of this sort makes it firmer."
CANNOT_TELL = (
    "It cannot tell without knowing the kind of picture: two different faces can look more alike than two pictures "
    "of one product. Give it a gallery with a few labels of this sort."
)
_SOURCES = {
    "model": "what is usual for one label, since it has nothing to be compared with",
    "gallery": "how close each label's rivals come",
    "tuned": "the examples that the model was tuned on, and blends of them",
    "unlabelled": "what is usual in the unlabelled pictures",
    "calibration": "real unknown pictures",
}
_FEWEST_NEAR_MISSES = 4


def threshold(rule: Rule, state: State, given: CalibrationSet, held: dict[str, int], rate: float) -> Threshold:
    """`held` counts the stored calibration pictures of each kind."""
    calibration, profile = state.calibration, rule.profile
    is_rough, unknown = calibration.is_rough(profile, rate), len(calibration.unknown)
    applies = {
        "calibration": unknown >= FEWEST_PICTURES,
        "tuned": len(calibration.stand_ins),
        "unlabelled": len(state.backgrounds.centres),
        "gallery": len(state.labels.counts) > 1,
    }
    source = next((name for name in applies if applies[name]), "model")
    evidence, needed = unknown + len(calibration.probes) * (source != "calibration"), max(0, needed_for(rate) - unknown)
    note = f"The threshold for {rate * 100:g}% false accepts is {'rough' if is_rough else 'firm'}. "
    note += f"It rests on {_SOURCES[source]}" + (
        f" (with about {counted(evidence, 'observation')})." if evidence else "."
    )
    advice = None
    if calibration.outdated:
        note += f" {outdated_note(calibration.outdated)}"
    if share := calibration.share_like_enrolled(profile):
        advice = "check_unknown"
        note += (
            f" {share:.0%} of the unknown pictures look like enrolled things. If they are, true matches will now be "
            "rejected: calibrate again with pictures of other things."
        )
    elif is_rough:
        advice, pictures = "unknown", counted(needed, "more picture" if unknown else "picture")
        command = f"lookalike calibrate{' --add' * bool(unknown)} --unknown"
        note += f" For a firm one, give `{command}` {pictures} of things that are not enrolled."
    if held["forged"]:
        for_claims = claim_note(is_rough, given, rate) or "Claims are checked against the forgeries."
        note = f"{for_claims} For recognising: {note}"
    if 0 < held["unlabelled"] < FEWEST_PICTURES:
        note += f" The unlabelled pictures count once there are {FEWEST_PICTURES}."
    score = float(score_of(calibration.threshold(profile, rate)))
    about_pictures = needed * is_rough, given.labels_are, dict(held), calibration.outdated
    return Threshold(rate, score, is_rough, source, evidence, note, advice, *about_pictures)


def outdated_note(count: int) -> str:
    return (
        f"{counted(count, 'unknown picture')} of the calibration no longer count as unknown: they look like a label "
        "that was taught since."
    )


def claim_note(is_rough: bool, given: CalibrationSet, rate: float) -> str | None:
    """Why the threshold for claims is rough, if it is."""
    if given.forged is None:
        return ROUGH if is_rough else None
    if (missing := needed_for(rate) - len(given.forged.vectors)) <= 0:
        return None
    more = counted(missing, "more forged picture")
    return f"Against forgers the threshold is rough. For a firm one, give `lookalike calibrate --add` {more}."


def verification(margin: float, score: float, note: str | None, *, undecided: bool = False) -> Verification:
    confidence = round(float(sigmoid(np.asarray(margin))), 6)
    return Verification(confidence > 0.5, round(score, 6), confidence, note is not None, undecided, note)


def after_batch(rule: Rule, state: State, near_misses: int, total: int) -> str | None:
    """Advice, if a third of a batch was unknown but close to a label."""
    if near_misses < max(_FEWEST_NEAR_MISSES, total / 3):
        return None
    step = "add one of each as an example"
    if state.calibration.share_like_enrolled(rule.profile):
        step = "calibrate again: its unknown pictures look enrolled too"
    return f"{near_misses:,} of {total:,} pictures are unknown, but close to a label. If they are enrolled, {step}."

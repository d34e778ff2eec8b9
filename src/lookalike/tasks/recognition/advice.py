"""Say in plain words how far a threshold can be trusted, and name the one step that will help next."""

from lookalike.core.text import counted
from lookalike.results import Threshold
from lookalike.tasks.recognition.calibration import score_of
from lookalike.tasks.recognition.heads.pile import FEWEST_PICTURES
from lookalike.tasks.recognition.recognizer import Recognizer
from lookalike.tasks.recognition.verifier import Verifier

_SOURCES = {
    "model": "what is usual for one label, since it has nothing to be compared with",
    "gallery": "how close each label's neighbours come",
    "tuned": "the examples that the model was tuned on, and blends of them",
    "unlabelled": "how close the unlabelled pictures come",
    "calibration": "real unknown pictures",
}
_FEWEST_TO_JUDGE = 5
_MOST = 0.8


def describe_threshold(verifier: Verifier, rate: float, held: dict[str, int]) -> Threshold:
    """`held` counts the stored calibration pictures of each kind."""
    recognizer, calibration = verifier.recognizer, verifier.recognizer.calibration
    is_rough, evidence, needed = (
        calibration.is_rough(rate),
        round(calibration.evidence),
        calibration.unknown_needed(rate),
    )
    note = f"The threshold for {rate * 100:g}% false accepts is {'rough' if is_rough else 'firm'}. "
    note += f"It rests on {_SOURCES[calibration.source]}"
    note += f" (with about {counted(evidence, 'observation')})." if evidence else "."
    advice = None
    if share := calibration.share_like_enrolled:
        advice = "check_unknown"
        note += (
            f" {share:.0%} of the unknown pictures look like enrolled things. If they are, true matches will now be "
            "rejected: calibrate again with pictures of other things."
        )
    elif is_rough:
        advice, step = _next_step(recognizer, needed)
        note += f" The true rate may be several times that. {step}"
    if held["forged"]:
        note = f"{verifier.claim_note(rate) or 'Claims are checked against the forgeries.'} For recognising: {note}"
    if 0 < held["unlabelled"] < FEWEST_PICTURES:
        note += f" The unlabelled pictures count once there are {FEWEST_PICTURES}."
    score = float(score_of(calibration.threshold(rate)))
    return Threshold(
        rate,
        score,
        is_rough,
        calibration.source,
        evidence,
        note,
        advice,
        needed * is_rough,
        calibration.labels_are,
        held,
    )


def explain_rejections(recognizer: Recognizer, rejected: int, total: int, has_adapted: bool) -> str | None:
    if total < _FEWEST_TO_JUDGE or rejected < _MOST * total:
        return None
    if recognizer.calibration.share_like_enrolled:
        step = "the unknown pictures that it was calibrated on may be of enrolled things too. Replace them."
    elif recognizer.pile is None and not has_adapted and not len(recognizer.given.unlabelled):
        step = (
            f"let it learn from {FEWEST_PICTURES} or more pictures from this camera, with --adapt or with "
            "`lookalike calibrate --unlabelled`."
        )
    else:
        step = 'add a few of these pictures as examples, starting with those marked "perhaps".'
    return (
        f"{rejected:,} of {total:,} pictures came out unknown. If many are of enrolled things, {step}\n"
        "If every one is of an enrolled thing, use --closed-set."
    )


def _next_step(recognizer: Recognizer, needed: int) -> tuple[str, str]:
    """The cheapest one that has not been taken."""
    unknown = len(recognizer.given.unknown)
    if not unknown and not len(recognizer.given.unlabelled):
        if recognizer.label_count == 1 and recognizer.given.labels_are is None:
            return "labels_are", (
                "Say whether a label is one individual (this face) or a kind (any scratch), with "
                "`lookalike calibrate --labels-are`."
            )
        return "unlabelled", (
            "It gets better from any pictures of your camera: give about 40 to `lookalike calibrate --unlabelled`, "
            "or recognise them with --adapt."
        )
    return "unknown", (
        f"For a firm one, give `lookalike calibrate{' --add' * bool(unknown)} --unknown` "
        f"{counted(needed, 'more picture' if unknown else 'picture')} of things that are not enrolled."
    )

"""Keep the real pictures that a gallery is calibrated on, so that its calibration follows later changes."""

import hashlib
import logging
import os
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from lookalike.collection.enrolment import embed_labelled, stamp
from lookalike.collection.stores import NewPicture, Role, Store, StoredPicture
from lookalike.core.examples import Examples
from lookalike.core.progress import Progress
from lookalike.core.sampling import evenly_spaced
from lookalike.core.text import counted
from lookalike.datasets import given
from lookalike.datasets.forgeries import read_forged
from lookalike.errors import InputError, PictureError
from lookalike.gallery.names import USE_NAMES
from lookalike.gallery.queries import checked_vector, is_bare_vector
from lookalike.images import ImageSource
from lookalike.models import Model
from lookalike.tasks.recognition import CalibrationSet
from lookalike.tasks.recognition.calibration import LabelsAre

logger = logging.getLogger(__name__)

ROLES: tuple[Role, ...] = ("known", "forged", "unknown", "unlabelled")
MOST_KEPT = 3000  # of each role
LABELS_ARE = "labels_are"

Listed = list[tuple[str, ImageSource]]


def listed_forgeries(store: Store, forged: given.LabelledPictures) -> Listed:
    """Forgeries of labels that are not enrolled are passed over, since they imitate nothing."""
    listed = given.labelled(read_forged(forged) if isinstance(forged, str | os.PathLike) else forged)
    enrolled = store.enrolled(label for label, _ in listed)
    kept = [(label, image) for label, image in listed if label in enrolled]
    if listed and not kept:
        raise InputError(f'No forgery is of an enrolled label (the first is of "{listed[0][0]}"). Add examples first.')
    if len(kept) < len(listed):
        logger.warning(
            "Left out: %s of labels that are not enrolled.", counted(len(listed) - len(kept), "forged picture")
        )
    return kept


def check_labels_are(labels_are: str | None) -> None:
    if labels_are is not None and labels_are not in get_args(LabelsAre):
        raise InputError(f'labels_are is {labels_are!r}; give "individuals" (this face) or "kinds" (any scratch).')


def embed_role(model: Model, role: Role, pictures: Listed, progress: Progress | None) -> list[NewPicture]:
    """Unreadable pictures are named and passed over, unless none is left."""
    if len(pictures) > MOST_KEPT:
        logger.info("Using %d evenly spaced pictures of the %d %s ones.", MOST_KEPT, len(pictures), role)
        pictures = evenly_spaced(pictures, MOST_KEPT)
    vectors = [(label, checked_vector(image, model)) for label, image in pictures if is_bare_vector(image)]
    embedded = [NewPicture(label, hashlib.sha256(vector.tobytes()).hexdigest(), vector) for label, vector in vectors]
    for outcome in embed_labelled(model, [each for each in pictures if not is_bare_vector(each[1])], progress):
        if isinstance(outcome, PictureError):
            logger.warning("%s", outcome)
        else:
            embedded.append(outcome)
    if not embedded:
        raise InputError(f"There are no readable {role} pictures. Check the path.")
    return embedded


def keep(store: Store, model: Model, embedded: Mapping[Role, list[NewPicture]], add: bool) -> None:
    """Store each role's pictures beside the earlier ones, or in their place. Call it inside a transaction."""
    for role, pictures in embedded.items():
        digests, earlier = {picture.digest for picture in pictures}, store.pictures(role)
        others = [picture for picture in earlier if picture.digest not in digests]
        dropped = others[: max(0, len(others) + len(digests) - MOST_KEPT)] if add else others
        if dropped:
            why = f"A gallery keeps the newest {MOST_KEPT:,}." if add else "To keep earlier ones next time, use --add."
            logger.warning("Forgetting %s. %s", counted(len(dropped), f"earlier {role} picture"), why)
        store.delete(dropped + [picture for picture in earlier if picture.digest in digests])
        store.insert(role, pictures, stamp(model))


def forget(store: Store) -> None:
    store.delete([picture for role in ROLES for picture in store.pictures(role)])
    for setting in (LABELS_ARE, USE_NAMES, "false_accept_rate"):
        store.set_setting(setting, None)


def read_calibration_set(store: Store) -> tuple[CalibrationSet, dict[str, int]]:
    """Return the pictures as they count today, and how many are held. Call it inside a transaction.

    A known picture counts as unknown while its label is not enrolled. Neither counts once it is an example.
    """
    held = {role: sorted(store.pictures(role), key=lambda picture: picture.digest) for role in ROLES}
    taught = store.with_digests([picture.digest for picture in held["known"] + held["unknown"]])
    enrolled = store.enrolled(picture.label for picture in held["known"] + held["forged"])
    untaught = [picture for picture in held["known"] + held["unknown"] if picture.digest not in taught]
    known, forged = ([p for p in pictures if p.label in enrolled] for pictures in (untaught, held["forged"]))
    unknown = [picture for picture in untaught if picture.label not in enrolled]

    def is_taught_since(labels: NDArray[Any]) -> NDArray[np.bool_]:
        oldest = store.oldest_ids(labels)
        return np.array([oldest.get(label, 0) > p.id for label, p in zip(labels, unknown, strict=True)], bool)

    calibration_set = CalibrationSet(
        known=grouped(store, known) if known else None,
        forged=grouped(store, forged) if forged else None,
        unknown=store.vectors(unknown),
        unlabelled=store.vectors(held["unlabelled"]),
        labels_are=store.state().settings.get(LABELS_ARE),
        is_taught_since=is_taught_since,
    )
    return calibration_set, {role: len(pictures) for role, pictures in held.items()}


def grouped(store: Store, pictures: list[StoredPicture]) -> Examples:
    return Examples.group(store.vectors(pictures), np.array([picture.label for picture in pictures], object))

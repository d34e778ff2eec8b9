"""The review queue: the kept recognitions that are worth labelling."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query

from lookalike.collection.stores.answers import KeptAnswer
from lookalike.results import Recognition
from lookalike.review import is_doubtful, review_order
from lookalike.server.routes.recent import Chosen
from lookalike.server.service import TheGallery, heavy

router = APIRouter(tags=["gallery"])


@dataclass(frozen=True)
class Skipping(Chosen):
    skipped: bool


@dataclass(frozen=True)
class Doubt:
    kept: KeptAnswer
    now: Recognition
    """What the gallery answers today."""


@dataclass(frozen=True)
class Review:
    next: list[Doubt]
    waiting: int
    """How many doubtful answers there are in all."""
    skipped: list[int]


@router.get("/review")
@heavy(slow=True)
def review(gallery: TheGallery, limit: Annotated[int, Query(ge=1, le=100)] = 1) -> Review:
    """The kept recognitions that are doubtful today, in the order that teaches most. Ask again after teaching."""
    vectors = gallery.recent.vectors(gallery.model.fingerprint)
    # A picture that was asked about twice is offered once, and skipping it skips both.
    untaught = [answer for answer in gallery.recent.all() if answer.id in vectors and answer.taught is None]
    distinct = {vectors[answer.id].tobytes(): answer for answer in sorted(untaught, key=lambda kept: kept.skipped)}
    offered = [answer for answer in distinct.values() if not answer.skipped]
    rows = np.array([vectors[answer.id] for answer in offered], np.float32).reshape(-1, gallery.model.dimension)
    results = gallery.recognize_many(rows) if offered else []
    doubts = [Doubt(offered[row], results[row]) for row in review_order(rows, results, top=limit)]
    skipped = [answer.id for answer in untaught if answer.skipped]
    return Review(doubts, sum(map(is_doubtful, results)), skipped)


@router.patch("/review", status_code=204)
def skip_answers(gallery: TheGallery, skipping: Skipping) -> None:
    """Take answers out of the review queue, or put them back."""
    gallery.recent.set_skipped(skipping.answers, skipping.skipped)

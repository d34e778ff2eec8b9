"""The answers that the server has kept, of the gallery or of the inspector."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import Field

from lookalike.collection.stores.answers import KeptAnswer
from lookalike.server.answers import A_PICTURE, Side, picture_response
from lookalike.server.failures import Refusal
from lookalike.server.service import TheCollection

router = APIRouter()

_MOST_ID = 2**62


@dataclass(frozen=True)
class Chosen:
    answers: list[Annotated[int, Field(ge=0, le=_MOST_ID)]]


@router.get("/recent")
def list_answers(collection: TheCollection) -> list[KeptAnswer]:
    """The kept answers as they were given, newest first."""
    return collection.recent.all()


@router.get("/recent/{answer_id}/picture", response_class=Response, responses=A_PICTURE)
def answered_picture(
    collection: TheCollection, answer_id: Annotated[int, Path(ge=0, le=_MOST_ID)], side: Side = None
) -> Response:
    """The small copy. Teaching it, with no `side`, takes its answer out of the review queue."""
    if (copy := collection.recent.picture(answer_id)) is None:
        raise Refusal(404, "not_found", "That answer is no longer kept.")
    return picture_response(copy, side)


@router.post("/recent/erasures", status_code=204)
def erase_answers(collection: TheCollection, chosen: Chosen) -> None:
    """Erase these answers and their pictures for good."""
    collection.recent.erase(chosen.answers)


@router.delete("/recent", status_code=204)
def erase_all_answers(collection: TheCollection) -> None:
    """Erase every kept answer for good."""
    collection.recent.erase()

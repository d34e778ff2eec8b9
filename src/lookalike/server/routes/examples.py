"""Labels and their examples, of the gallery or of the inspector.

A label travels in the query or the body, since it may hold "/" or be "..".
"""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import JSONResponse

from lookalike.collection.following import Label, labels_of
from lookalike.errors import LookalikeError
from lookalike.images import COPY_SIDE, encode_copy, load_picture
from lookalike.results import Example
from lookalike.server import uploads
from lookalike.server.answers import A_PICTURE, added, picture_response
from lookalike.server.failures import Refusal
from lookalike.server.schemas import Addition, Relabelling, Removed, Removing, Renaming
from lookalike.server.service import MOST_QUICK_PICTURES, Served, TheCollection
from lookalike.server.undo import Removal

router = APIRouter()


@router.get("/labels", response_model_exclude_none=True)
def list_labels(collection: TheCollection) -> list[Label]:
    """The labels, with their numbers of examples and any details."""
    return labels_of(collection)


@router.patch("/labels", status_code=204)
def rename_label(collection: TheCollection, label: str, renaming: Renaming) -> None:
    """Rename a label. Joining it to another cannot be undone, so that needs `merge`."""
    collection.rename(label, renaming.label, merge=renaming.merge)


@router.put("/labels/details", status_code=204)
def set_details(collection: TheCollection, label: str, details: dict[str, str]) -> None:
    """Replace a label's details, which come back with each of its candidates."""
    collection.set_details(label, details)


@router.delete("/labels", status_code=204)
def remove_label(collection: TheCollection, label: str) -> None:
    """Remove a label and all its examples, for good."""
    collection.remove(label)


@router.get("/examples")
def list_examples(
    collection: TheCollection,
    label: str | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> list[Example]:
    """The examples, of one label or of all, oldest first."""
    return collection.examples(label)[offset:][:limit]


@router.post("/examples", response_model=Addition)
async def add_examples(
    service: Served,
    collection: TheCollection,
    label: Annotated[str, Form()],
    file: uploads.Files,
    box: uploads.Box = None,
) -> Addition | JSONResponse:
    """Add examples of a label. 200 means that every picture is safely stored, so a retry does no harm.

    If any is left out, the others are still stored, and the failure also holds this answer's fields. Its `held` lists
    the examples that stood in the way.
    """

    def job() -> Addition | JSONResponse:
        pictures = [uploads.read(upload, box) for upload in file]
        return added(collection, pictures, collection.add(label, *pictures, skip_errors=True))

    return await service.work(job, slow=len(file) > MOST_QUICK_PICTURES)


@router.patch("/examples/{example_id}", status_code=204)
def relabel_example(collection: TheCollection, example_id: int, relabelling: Relabelling) -> None:
    """Move an example to another label, which may be new."""
    collection.relabel_example(example_id, relabelling.label)


@router.delete("/examples/{example_id}", status_code=204)
def remove_example(collection: TheCollection, example_id: int) -> None:
    """Remove one example, for good."""
    collection.remove_example(example_id)


@router.get("/examples/{example_id}/thumbnail", response_class=Response, responses=A_PICTURE)
def thumbnail(
    collection: TheCollection, example_id: int, side: Annotated[int, Query(ge=16, le=COPY_SIDE)] = COPY_SIDE
) -> Response:
    """The stored copy of an example, at no more than `side` pixels a side."""
    copy = collection.picture(example_id)
    if copy is None:
        raise Refusal(404, "no_picture", f"Example {example_id} was added as a vector, and has no picture.")
    if side < COPY_SIDE:
        copy = encode_copy(load_picture(copy, at_least=side), side=side, quality=85)
    return picture_response(copy)


@router.post("/removals")
async def remove_examples(service: Served, collection: TheCollection, removing: Removing) -> Removed:
    """Remove these examples, as far as they are still under the label. For ten minutes, it can be undone."""
    removal = await service.work(lambda: Removal(collection, removing.label, removing.examples))
    return Removed(service.removals.keep(removal), removal.count)


@router.delete("/removals/{removal_id}")
async def undo_removal(service: Served, removal_id: str) -> list[Example]:
    """Put the examples of a removal back, under new ids. Only the process that removed them can."""
    removal = service.removals.take(removal_id)
    try:
        examples = await service.work(removal.undo)
    except LookalikeError:
        service.removals.keep(removal, removal_id)  # for another try
        raise
    removal.close()
    return examples

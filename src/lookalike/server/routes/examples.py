"""Labels, their examples and the history of edits, of the gallery or of the inspector.

A label travels in the query or the body, since it may hold "/" or be "..".
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import JSONResponse

from lookalike.collection.stores.history import MOST_EDITS, Edit
from lookalike.collection.undoing import Undone
from lookalike.errors import NotFoundError
from lookalike.images import COPY_SIDE, encode_copy, load_picture
from lookalike.results import Example
from lookalike.server import uploads
from lookalike.server.answers import A_PICTURE, added, picture_response
from lookalike.server.failures import Refusal
from lookalike.server.schemas import Addition, Relabelling, Removed, Removing, Renaming
from lookalike.server.service import MOST_QUICK_PICTURES, Served, TheCollection

router = APIRouter()

_EDIT_HEADER = "Lookalike-Edit"


@contextlib.contextmanager
def edit_named_in(response: Response, collection: TheCollection) -> Iterator[None]:
    """Tell the client the id of the edit that the block makes, so that it can undo its own and not another's."""
    with collection.editing() as edit:
        yield
    if edit.id:
        response.headers[_EDIT_HEADER] = str(edit.id)


@dataclass(frozen=True)
class Label:
    label: str
    examples: int
    details: dict[str, str] | None = None
    """None where no label has any."""


@router.get("/labels", response_model_exclude_none=True)
def list_labels(collection: TheCollection) -> list[Label]:
    """The labels, with their numbers of examples and any details."""
    details, counts = collection.all_details(), collection.labels()
    return [Label(label, count, details.get(label, {}) if details else None) for label, count in counts.items()]


@router.patch("/labels", status_code=204)
def rename_label(collection: TheCollection, response: Response, label: str, renaming: Renaming) -> None:
    """Rename a label. Joining it to another needs `merge`."""
    with edit_named_in(response, collection):
        collection.rename(label, renaming.label, merge=renaming.merge)


@router.put("/labels/details", status_code=204)
def set_details(collection: TheCollection, response: Response, label: str, details: dict[str, str]) -> None:
    """Replace a label's details, which come back with each of its candidates."""
    with edit_named_in(response, collection):
        collection.set_details(label, details)


@router.patch("/labels/details", status_code=204)
def update_details(collection: TheCollection, response: Response, label: str, changes: dict[str, str | None]) -> None:
    """Change these details, or remove those that are null. The label's others stay."""
    with edit_named_in(response, collection):
        collection.update_details(label, changes)


@router.delete("/labels", status_code=204)
def remove_label(collection: TheCollection, label: str) -> None:
    """Erase a label for good, from the history too. `POST /removals` is the removal that can be undone."""
    collection.erase(label)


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
    response: Response,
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
        with edit_named_in(response, collection):
            changes = collection.add(label, *pictures, skip_errors=True)
        if isinstance(answer := added(collection, pictures, changes), JSONResponse):
            answer.headers.update(response.headers)
        return answer

    return await service.work(job, slow=len(file) > MOST_QUICK_PICTURES)


@router.patch("/examples/{example_id}", status_code=204)
def relabel_example(collection: TheCollection, response: Response, example_id: int, relabelling: Relabelling) -> None:
    """Move an example to another label, which may be new."""
    with edit_named_in(response, collection):
        collection.relabel_example(example_id, relabelling.label)


@router.delete("/examples/{example_id}", status_code=204)
def remove_example(collection: TheCollection, example_id: int) -> None:
    """Erase one example for good, from the history too."""
    collection.erase_example(example_id)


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
def remove_examples(collection: TheCollection, response: Response, removing: Removing) -> Removed:
    """Remove these examples, as far as they are still under the label. `id` is empty if there is nothing to undo."""
    with edit_named_in(response, collection):
        count = collection.remove_examples(removing.label, removing.examples)
    return Removed(response.headers.get(_EDIT_HEADER, ""), count)


@router.delete("/removals/{removal_id}")
def undo_removal(collection: TheCollection, removal_id: str) -> list[Example]:
    """Put the examples of a removal back."""
    edit = int(removal_id) if removal_id.isdecimal() and len(removal_id) < 19 else 0
    if [(found.id, found.action) for found in collection.history(1, before=edit + 1)] != [(edit, "remove")]:
        raise NotFoundError(code="cannot_undo")
    return list(collection.undo(edit).restored)


@router.get("/history")
def list_edits(
    collection: TheCollection, limit: Annotated[int, Query(ge=1, le=MOST_EDITS)] = 20, before: int | None = None
) -> list[Edit]:
    """The latest edits, newest first. For the next page, give the last one's id as `before`."""
    return collection.history(limit, before=before)


@router.post("/history/{edit_id}/undo")
def undo_edit(collection: TheCollection, response: Response, edit_id: int) -> Undone:
    """Take an edit back, but for what has been changed again since. The undo is itself an edit."""
    with edit_named_in(response, collection):
        return collection.undo(edit_id)


@router.delete("/history", status_code=204)
def erase_history(collection: TheCollection) -> None:
    """Forget every edit for good, with all that was removed."""
    collection.erase_history()

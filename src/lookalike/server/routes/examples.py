"""Labels, their examples and the history of edits, of the gallery or of the inspector.

A label travels in the query or the body, since it may hold "/" or be "..".
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask

from lookalike.collection.stores.history import MOST_EDITS, Edit
from lookalike.collection.undoing import Undone
from lookalike.errors import NotFoundError
from lookalike.export import to_onnx
from lookalike.results import Example
from lookalike.server import uploads
from lookalike.server.answers import A_PICTURE, Side, added, picture_response
from lookalike.server.editing import EDIT_HEADER, TheEdit, correct, with_doubts
from lookalike.server.failures import Refusal
from lookalike.server.schemas import Addition, Correction, Relabelling, Removed, Removing, Renaming
from lookalike.server.service import MOST_QUICK_PICTURES, Served, TheCollection, heavy

router = APIRouter()

_SQLITE, _ONNX = "application/vnd.sqlite3", "application/octet-stream"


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
def rename_label(collection: TheCollection, edit: TheEdit, label: str, renaming: Renaming) -> None:
    """Rename a label. Joining it to another needs `merge`."""
    with edit:
        collection.rename(label, renaming.label, merge=renaming.merge)


@router.put("/labels/details", status_code=204)
def set_details(collection: TheCollection, edit: TheEdit, label: str, details: dict[str, str]) -> None:
    """Replace a label's details, which come back with each of its candidates."""
    with edit:
        collection.set_details(label, details)


@router.patch("/labels/details", status_code=204)
def update_details(collection: TheCollection, edit: TheEdit, label: str, changes: dict[str, str | None]) -> None:
    """Change these details, or remove those that are null. The label's others stay."""
    with edit:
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
    ids: Annotated[list[int] | None, Query(alias="id", description="In place of `label`: these, if held")] = None,
) -> list[Example]:
    """The examples, of one label or of all, oldest first."""
    examples = collection.examples_with(ids) if ids else collection.examples(label)
    return examples[offset:][:limit]


@router.post("/examples", response_model=Addition)
async def add_examples(
    service: Served,
    collection: TheCollection,
    edit: TheEdit,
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
        with edit:
            changes = collection.add(label, *pictures, skip_errors=True)
        if isinstance(answer := added(collection, pictures, with_doubts(collection, changes)), JSONResponse):
            answer.headers.update(response.headers)
        return answer

    return await service.work(job, slow=len(file) > MOST_QUICK_PICTURES)


@router.post("/corrections")
@heavy()
def correct_answer(
    collection: TheCollection,
    edit: TheEdit,
    file: uploads.OneFile,
    label: Annotated[str | None, Form(description="Leave it out to teach a counterexample")] = None,
    box: uploads.Box = None,
    replaces: Annotated[int | None, Form(description="An example of this photo, whose box has been moved")] = None,
) -> Correction:
    """Add an example in place of whatever was taught about that part of that photo, as one edit."""
    with edit:
        return correct(collection, label, uploads.read_one(file, box), replaces)


@router.patch("/examples/{example_id}", status_code=204)
def relabel_example(collection: TheCollection, edit: TheEdit, example_id: int, relabelling: Relabelling) -> None:
    """Move an example to another label, which may be new."""
    with edit:
        collection.relabel_example(example_id, relabelling.label)


@router.delete("/examples/{example_id}", status_code=204)
def remove_example(collection: TheCollection, example_id: int) -> None:
    """Erase one example for good, from the history too."""
    collection.erase_example(example_id)


@router.get("/examples/{example_id}/thumbnail", response_class=Response, responses=A_PICTURE)
def thumbnail(collection: TheCollection, example_id: int, side: Side = None) -> Response:
    """The stored copy of an example, at no more than `side` pixels a side."""
    copy = collection.picture(example_id)
    if copy is None:
        raise Refusal(404, "no_picture", f"Example {example_id} was added as a vector, and has no picture.")
    return picture_response(copy, side)


@router.post("/removals")
def remove_examples(collection: TheCollection, edit: TheEdit, response: Response, removing: Removing) -> Removed:
    """Remove these examples, as far as they are still under the label. `id` is empty if there is nothing to undo."""
    with edit:
        count = collection.remove_examples(removing.label, removing.examples)
    return Removed(response.headers.get(EDIT_HEADER, ""), count)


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
def undo_edit(collection: TheCollection, edit: TheEdit, edit_id: int) -> Undone:
    """Take an edit back, but for what has been changed again since. The undo is itself an edit."""
    with edit:
        return collection.undo(edit_id)


@router.delete("/history", status_code=204)
def erase_history(collection: TheCollection) -> None:
    """Forget every edit for good, with all that was removed."""
    collection.erase_history()


@router.get("/backup", response_class=FileResponse, responses={200: {"content": {_SQLITE: {}}}})
@heavy(slow=True)
def backup(collection: TheCollection) -> FileResponse:
    """One moment as a file, without the history or the recent answers."""
    folder = tempfile.TemporaryDirectory()  # which also cleans up when it is dropped, if the client goes away
    collection.backup(file := Path(folder.name, "backup.db"))
    return FileResponse(file, media_type=_SQLITE, filename=file.name, background=BackgroundTask(folder.cleanup))


@router.get("/export", response_class=Response, responses={200: {"content": {_ONNX: {}}}})
@heavy(slow=True)
def export(collection: TheCollection) -> Response:
    """One ONNX file from a picture's pixels to the decision, checked against the server's own answers."""
    headers = {"Content-Disposition": 'attachment; filename="export.onnx"'}
    return Response(to_onnx(collection)[0], media_type=_ONNX, headers=headers)

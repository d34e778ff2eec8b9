"""Labels and their examples. A label travels in the query or the body, since it may hold "/" or be ".."."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.responses import JSONResponse

from lookalike.images import COPY_SIDE, encode_copy, load_picture, media_type
from lookalike.results import Example
from lookalike.server import uploads
from lookalike.server.schemas import Addition, Label, Relabelling, Renaming
from lookalike.server.service import Served
from lookalike.text import clean_label

router = APIRouter(tags=["gallery"])

_PREVIEW_SIDE = 1024
_A_PICTURE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}, "image/png": {}}}}


@router.get("/labels")
def list_labels(service: Served) -> list[Label]:
    """The labels, with their numbers of examples."""
    return [Label(*counted) for counted in service.gallery.labels().items()]


@router.patch("/labels", status_code=204)
def rename_label(service: Served, label: str, renaming: Renaming) -> None:
    """Rename a label. Joining it to another cannot be undone, so that needs `merge`."""
    labels, old, new = service.gallery.labels(), clean_label(label), clean_label(renaming.label)
    if old in labels and new in labels and new != old and not renaming.merge:
        raise HTTPException(409, f'There is already a label "{new}". Choose another name, or set "merge".')
    service.gallery.rename(old, new, merge=renaming.merge)


@router.delete("/labels", status_code=204)
def remove_label(service: Served, label: str) -> None:
    """Remove a label and all its examples."""
    service.gallery.remove(label)


@router.get("/examples")
def list_examples(
    service: Served,
    label: str | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> list[Example]:
    """The examples, of one label or of all, oldest first."""
    return service.gallery.examples(label)[offset:][:limit]


@router.post("/examples", response_model=Addition)
async def add_examples(
    service: Served, label: Annotated[str, Form()], file: uploads.Files, box: uploads.Box = None
) -> Addition | JSONResponse:
    """Add examples of a label. 200 means that every picture is safely stored, so a retry does no harm.

    If any is left out, the others are still stored, and the failure also holds this answer's fields.
    """
    changes = await service.work(
        lambda: service.gallery.add(label, *(uploads.read(upload, box) for upload in file), skip_errors=True)
    )
    addition = Addition(**{**vars(changes), "added": len(changes.added), "examples": changes.added})
    if faults := changes.errors + changes.conflicts:
        return JSONResponse({"error": "\n".join(faults), **asdict(addition)}, 422 if changes.errors else 409)
    return addition


@router.patch("/examples/{example_id}", status_code=204)
def relabel_example(service: Served, example_id: int, relabelling: Relabelling) -> None:
    """Move an example to another label, which may be new."""
    service.gallery.relabel_example(example_id, relabelling.label)


@router.delete("/examples/{example_id}", status_code=204)
def remove_example(service: Served, example_id: int) -> None:
    """Remove one example."""
    service.gallery.remove_example(example_id)


@router.get("/examples/{example_id}/thumbnail", response_class=Response, responses=_A_PICTURE)
def thumbnail(
    service: Served, example_id: int, side: Annotated[int, Query(ge=16, le=COPY_SIDE)] = COPY_SIDE
) -> Response:
    """The gallery's copy of an example, at no more than `side` pixels a side."""
    copy = service.gallery.picture(example_id)
    if copy is None:
        raise HTTPException(404, f"Example {example_id} was added as a vector, and has no picture.")
    if side < COPY_SIDE:
        copy = encode_copy(load_picture(copy, at_least=side), side=side, quality=85)
    return Response(copy, media_type=media_type(copy))


@router.post("/preview", response_class=Response, responses=_A_PICTURE)
async def preview(service: Served, file: uploads.OneFile, box: uploads.Box = None) -> Response:
    """A picture as lookalike reads it, in a form that browsers show. Nothing is stored."""

    def job() -> bytes:
        picture = load_picture(uploads.read_one(file, box), at_least=_PREVIEW_SIDE)
        return encode_copy(picture, side=_PREVIEW_SIDE, quality=85)

    copy = await service.work(job)
    return Response(copy, media_type=media_type(copy))

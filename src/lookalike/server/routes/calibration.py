"""How far a gallery can be trusted, and making its threshold firmer."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Form, Query, UploadFile

from lookalike import evaluation
from lookalike.core.text import counted
from lookalike.errors import InputError
from lookalike.images import ImageSource, load_picture
from lookalike.results import Threshold
from lookalike.server import uploads
from lookalike.server.editing import TheEdit
from lookalike.server.service import Served, TheGallery, heavy

router = APIRouter(tags=["calibration"])


@router.get("/threshold")
def threshold(gallery: TheGallery, false_accept_rate: Annotated[float | None, Query(gt=0, lt=1)] = None) -> Threshold:
    """The threshold that a false-accept rate would give, and how firm it is. By default, the gallery's own rate."""
    return gallery.threshold(false_accept_rate)


@router.get("/check-up")
@heavy(slow=True)
def check_up(gallery: TheGallery) -> evaluation.CheckUp:
    """Labels that are confused, examples that may be wrong, and labels that another picture would help."""
    return evaluation.check_up(gallery)


@router.post("/calibrate")
async def calibrate(
    service: Served,
    gallery: TheGallery,
    edit: TheEdit,
    known: Annotated[list[UploadFile] | None, File(description="Pictures of enrolled things")] = None,
    known_label: Annotated[list[str] | None, Form(description="The label of each known picture, in order")] = None,
    unknown: Annotated[list[UploadFile] | None, File(description="Pictures of things that are not enrolled")] = None,
    unlabelled: Annotated[list[UploadFile] | None, File(description="Any pictures from your camera")] = None,
    add: Annotated[bool, Form(description="Keep the earlier pictures too")] = False,
    labels_are: Annotated[
        Literal["individuals", "kinds"] | None, Form(description="Whether a label is this one face, or any apple")
    ] = None,
    use_names: Annotated[bool | None, Form(description="Whether the labels' names count beside their examples")] = None,
    false_accept_rate: uploads.Rate = None,
    reset: Annotated[bool, Form(description="Forget all earlier calibration first")] = False,
    keep_settings: Annotated[bool, Form(description="With `reset`, forget only the pictures")] = False,
) -> Threshold:
    """Learn from real pictures that are not examples. Without `add`, each kind replaces the earlier ones of that kind.

    `false_accept_rate` becomes the gallery's default. If any picture is unreadable, nothing changes.
    """

    def job() -> Threshold:
        given: dict[str, Any] = {
            "labels_are": labels_are,
            "use_names": use_names,
            "false_accept_rate": false_accept_rate,
        }
        stored = gallery.stored_state().settings if keep_settings else {}
        with edit:
            return gallery.calibrate(
                known=_paired(known_label or [], _readable(known)) or None,
                unknown=_readable(unknown) or None,
                unlabelled=_readable(unlabelled) or None,
                add=add,
                reset=reset,
                **{name: stored.get(name) if value is None else value for name, value in given.items()},
            )

    return await service.work(job, slow=bool(known or unknown or unlabelled))


def _readable(files: list[UploadFile] | None) -> list[ImageSource]:
    """The gallery would pass over a damaged picture with a warning, which the client would never see."""
    pictures = [uploads.read(upload) for upload in files or []]
    for picture in pictures:
        load_picture(picture, at_least=1)
    return pictures


def _paired(labels: list[str], pictures: list[ImageSource]) -> list[tuple[str, ImageSource]]:
    if len(pictures) != len(labels):
        given = f"{counted(len(pictures), 'known picture')} came with {counted(len(labels), 'label')}"
        raise InputError(f'{given}. Give one "known_label" for each.')
    return list(zip(labels, pictures, strict=True))

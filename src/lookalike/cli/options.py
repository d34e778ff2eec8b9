"""Arguments and options that several commands share, and opening what they name."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, TypeVar, cast

import typer

from lookalike.batch.streams import BoxSpec
from lookalike.cli.output import progress_bar, say
from lookalike.cluster import ClusterModel
from lookalike.collection.collection import Collection
from lookalike.collection.stores import is_database_url, model_reference_of
from lookalike.datasets.labelled import is_labelled
from lookalike.errors import InputError, PictureError
from lookalike.files import overwriting
from lookalike.gallery import Gallery
from lookalike.images import ImageSource
from lookalike.models import Model
from lookalike.models.runtime import Device, check_device
from lookalike.results import Changes

C = TypeVar("C", bound=Collection)


def _allow_overwriting(context: typer.Context, allowed: bool) -> bool:
    context.with_resource(overwriting(allowed))  # until the command ends, so that it need not pass the option on
    return allowed


GalleryArgument = Annotated[str, typer.Argument(metavar="GALLERY", help="A gallery file, or a postgresql:// URL.")]
ExamplesArgument = Annotated[
    str,
    typer.Argument(
        metavar="GALLERY_OR_FOLDER", help="A gallery, a labelled folder, or a CSV list of paths and labels."
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME_OR_FOLDER",
        help="dinov2-siglip2 (the default), dinov2-small (light; the default for inspecting and duplicates), faces, "
        "handwriting-2, another of the manual's, or a model folder. A gallery remembers its own.",
    ),
]
DeviceOption = Annotated[str, typer.Option("--device", metavar="cpu|cuda", help="Where the model runs.")]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address: tcp://host:8786."),
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only print what would be done.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
ReportOption = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Also write a self-contained HTML page.")
]
LogOption = Annotated[
    Path | None,
    typer.Option("--log", metavar="FILE", help="Append each answer as a JSON line, with its time and checksum."),
]
OverwriteOption = Annotated[
    bool,
    typer.Option("--overwrite", callback=_allow_overwriting, help="Also replace files that lookalike did not write."),
]
AdaptOption = Annotated[
    bool, typer.Option("--adapt", help="First learn from the pictures asked about, if there are 10 or more.")
]
RateOption = Annotated[
    float | None,
    typer.Option(
        "--false-accept-rate",
        metavar="RATE",
        help="The share of unknown pictures that may be accepted. By default the gallery's setting, or 0.05.",
    ),
]
BoxesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--box",
        metavar="L,T,R,B",
        help="Use only this part of each picture: left, top, right, bottom, in pixels or with %. May be repeated.",
    ),
]


def load_model(name: str | None, device: str = "cpu") -> Model:
    return Model.load(name, device=cast(Device, device))


def running_model(name: str | None, device: str, scheduler: str | None) -> contextlib.AbstractContextManager[Model]:
    if scheduler is None:
        return contextlib.nullcontext(load_model(name, device))
    return ClusterModel(scheduler, name, device=cast(Device, device))


def open_gallery(
    location: str | None, model: str | Model | None = None, device: str = "cpu", *, create: bool = False
) -> Gallery:
    return open_as(Gallery, location, model, device, create=create)


def open_as(kind: type[C], location: str | None, model: str | Model | None, device: str, *, create: bool = False) -> C:
    check_device(device)
    if isinstance(model, str) or (model is None and device != "cpu"):
        model = load_model(model or model_reference_of(location) or kind.DEFAULT_MODEL, device)
    return kind(location, model=model, create=create)


def is_labelled_source(location: str) -> bool:
    return not is_database_url(location) and is_labelled(Path(location))


def open_examples(location: str | None, model: str | Model | None = None, device: str = "cpu") -> tuple[Gallery, bool]:
    """Open a gallery, or enrol a folder or list in memory. Also returns whether any example had to be left out."""
    if location is None or not is_labelled_source(location):
        return open_gallery(location, model, device), False
    gallery = open_gallery(None, model, device)
    with progress_bar("Reading the examples") as progress:
        changes = gallery.add_folder(location, skip_errors=True, progress=progress)
    has_faults = report_faults(changes)
    if not changes.added:
        raise InputError(f"{location} holds no readable pictures.")
    return gallery, has_faults


@contextlib.contextmanager
def running_examples(
    location: str, model: str | None, device: str, scheduler: str | None
) -> Iterator[tuple[Gallery, bool]]:
    """As `open_examples`, with pictures embedded on the cluster if there is one."""
    if scheduler is None:
        yield open_examples(location, model, device)
    else:
        stored = None if model or is_labelled_source(location) else model_reference_of(location)
        with running_model(model or stored, device, scheduler) as on_cluster:
            yield open_examples(location, on_cluster)


def report_faults(changes: Changes) -> bool:
    """Print the errors (conflicts have been logged already), and return whether any picture was left out."""
    for error in changes.errors:
        say(error, kind="error")
    return bool(changes.errors or changes.conflicts)


def regions(path: Path, boxes: Sequence[str] | None) -> list[ImageSource]:
    """A picture's part in each `--box`, or the whole picture if there is none."""
    parsed = [BoxSpec.parse(box) for box in boxes or ()]
    try:
        return [box.on(path) for box in parsed] or [path]
    except PictureError:  # the loader meets the same fault, and names it among the other results
        return [path]

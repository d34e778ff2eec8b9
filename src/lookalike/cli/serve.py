"""Put a gallery on the web."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import say
from lookalike.collection.stores import Kind, is_database_url, kind_of
from lookalike.errors import InputError
from lookalike.inspection import Inspector
from lookalike.server.settings import Settings


def serve(
    gallery: options.GalleryArgument,
    inspector: Annotated[
        str | None,
        typer.Option(
            metavar="FILE_OR_URL",
            help="Where good parts and defects are kept. By default beside the gallery, as NAME.inspector.db.",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Any address but loopback needs a token.")
    ] = Settings.host,
    token: Annotated[
        str | None,
        typer.Option(
            "--token",
            envvar="LOOKALIKE_TOKEN",
            metavar="SECRET",
            help="What clients must present. Prefer the variable: other users can read a command line.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that clients or a proxy use for this server.")
    ] = None,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="The largest request.")] = Settings.max_upload_mb,
    max_queue: Annotated[
        int, typer.Option(min=1, help="How many requests may be waiting or at work.")
    ] = Settings.max_queue,
    log: options.LogOption = None,
    keep_answers: Annotated[
        int, typer.Option(min=0, max=20_000, help="How many of the page's recent answers are kept, for 30 days.")
    ] = Settings.keep_answers,
    keep_from_api: Annotated[bool, typer.Option("--keep-from-api", help="Keep other clients' answers too.")] = False,
    keep_faces: Annotated[bool, typer.Option("--keep-faces", help="Keep answers even with the face model.")] = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Recognise, sort, find and inspect in a browser, or over HTTP. What is served is created if need be.

    GALLERY may also be an inspector. Its gallery is then NAME.gallery.db.

    Example:
      lookalike serve parts.db
    """
    from lookalike.server import running

    settings = Settings(
        host=host,
        token=token,
        allowed_hosts=allow_host or (),
        max_upload_mb=max_upload_mb,
        max_queue=max_queue,
        log=log,
        keep_answers=keep_answers,
        keep_from_api=keep_from_api,
        keep_faces=keep_faces,
        offers_models=model is None,
    )
    inspector_model = None
    if inspector is None and kind_of(gallery, create=True) == "inspector":
        if is_database_url(gallery):
            raise InputError("That database holds an inspector. Name a gallery to serve, and give this as --inspector.")
        gallery, inspector, model, inspector_model = _beside(gallery, "gallery"), gallery, None, model
    elif inspector is None and not is_database_url(gallery):
        inspector = _beside(gallery, "inspector")
    with contextlib.ExitStack() as stack:
        opened = stack.enter_context(options.open_gallery(gallery, model, device, create=True))
        parts = None
        if inspector:
            parts = stack.enter_context(options.open_as(Inspector, inspector, inspector_model, device, create=True))
        running.serve(opened, settings, port, announce=say, inspector=parts)


def _beside(file: str, kind: Kind) -> str:
    return str(Path(file).with_suffix(f".{kind}.db"))

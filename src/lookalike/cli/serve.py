"""Put a gallery on the web."""

from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import say
from lookalike.server.settings import Settings


def serve(
    gallery: options.GalleryArgument,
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
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Teach and recognise in a browser, or over HTTP. The gallery is created if need be.

    Example:
      lookalike serve parts.db
    """
    from lookalike.server import running

    settings = Settings(
        host=host, token=token, allowed_hosts=allow_host or (), max_upload_mb=max_upload_mb, max_queue=max_queue
    )
    with options.open_gallery(gallery, model, device, create=True) as opened:
        running.serve(opened, settings, port, announce=say)

"""Listen on a port, and run the application there until it is stopped."""

import socket
from collections.abc import Callable

from lookalike.core.text import counted
from lookalike.errors import InputError, require
from lookalike.gallery import Gallery
from lookalike.inspection import GOOD, Inspector
from lookalike.server.settings import Settings

_SECONDS_TO_FINISH = 30


def serve(
    gallery: Gallery, settings: Settings, port: int, announce: Callable[[str], None], inspector: Inspector | None = None
) -> None:
    for module in ("fastapi", "uvicorn", "python_multipart", "prometheus_client"):
        require(module, "server", "Serving")
    import uvicorn

    from lookalike.server.app import create_app
    from lookalike.server.workspace import warm_up

    with _listen(settings.host, port) as listener:
        labels = gallery.labels()
        if labels or not settings.offers_models:  # else the page asks which model, and shows its download
            warm_up(gallery)
        config = uvicorn.Config(
            create_app(gallery, settings, inspector),
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,  # longer than proxies keep theirs, so that they never reuse a closing connection
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        address, port = listener.getsockname()[:2]
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        holding = counted(len(labels), "label") if labels else "an empty gallery"
        if parts := inspector.labels() if inspector else {}:
            inspecting = f"an inspector with {counted(parts.get(GOOD, 0), 'good picture')}"
            holding = f"{holding} and {inspecting}" if labels else inspecting
        announce(f"Serving {holding} at {url} (Ctrl-C stops it)")
        if not settings.is_on_loopback:
            announce("The token and the pictures travel unencrypted. Outside a trusted network, use a TLS proxy.")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    # Connections inherit it. Without it, each answer's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

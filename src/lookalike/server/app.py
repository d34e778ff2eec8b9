"""Put the routes, the guards and the page together."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from lookalike import __version__
from lookalike.gallery import Gallery
from lookalike.inspection import Inspector
from lookalike.server import failures
from lookalike.server.admission import Admission
from lookalike.server.guard import Guard
from lookalike.server.metrics import Measuring
from lookalike.server.raw_bodies import RawBodies
from lookalike.server.routes import (
    batches,
    calibration,
    demos,
    examples,
    finding,
    inspection,
    monitoring,
    questions,
    recent,
    review,
    state,
)
from lookalike.server.service import INSPECTOR_PREFIX, Service
from lookalike.server.settings import MAX_FILES, Settings
from lookalike.server.workspace import Workspace

_STATIC = Path(__file__).parent / "static"

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers will not run


def create_app(gallery: Gallery, settings: Settings, inspector: Inspector | None = None) -> FastAPI:
    app = FastAPI(
        title="lookalike",
        summary='Recognise a new kind of thing from one picture, and say "unknown" when it has not been seen.',
        description="A route that takes a picture in a form also takes it as the whole body. The other fields then "
        "stand in the query, with `name` for its file name, and `as` for its field where that is not `file`.",
        version=__version__,
        docs_url=None,  # these two pages load from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        form_limits={"max_files": MAX_FILES, "max_fields": 2 * MAX_FILES, "max_part_size": 2**14},
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers=failures.HANDLERS,
    )
    service = app.state.service = Service(Workspace(gallery, inspector), settings)
    for router in (examples.router, recent.router):
        app.include_router(router, prefix="/v1", tags=["gallery"], responses=failures.DOCUMENTED)
        app.include_router(
            router,
            prefix=INSPECTOR_PREFIX,
            tags=["inspection"],
            responses=failures.DOCUMENTED,
            generate_unique_id_function=lambda route: f"inspector_{route.name}",
        )
    for routes in (questions, batches, finding, inspection, calibration, review, state, demos):
        app.include_router(routes.router, prefix="/v1", responses=failures.DOCUMENTED)
    app.include_router(monitoring.router)
    app.add_route("/", _page, name="page", include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC), name="static")
    # The last one added is the first to see a request.
    app.add_middleware(Admission, settings=settings, queue=service.queue)
    app.add_middleware(RawBodies, description=app.openapi)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Measuring, metrics=service.metrics)
    _describe_token(app, settings)
    return app


async def _page(request: Request) -> FileResponse:
    return FileResponse(_STATIC / "index.html")


def _describe_token(app: FastAPI, settings: Settings) -> None:
    """The guard checks it before any upload is read, which FastAPI's own security schemes cannot do."""
    if settings.token:
        description = app.openapi()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"token": []}]

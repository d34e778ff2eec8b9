"""What load balancers, Prometheus and clients poll. None of it waits in the queue."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lookalike.server import failures
from lookalike.server.schemas import State
from lookalike.server.service import TheWorkspace

router = APIRouter(tags=["monitoring"])


@router.get("/healthz", openapi_extra={"security": []})
async def health() -> dict[str, str]:
    """Answers once the model is loaded, however busy the server is."""
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> PlainTextResponse:
    """Metrics in Prometheus's text format."""
    return PlainTextResponse(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/state", responses=failures.DOCUMENTED)
def state(workspace: TheWorkspace) -> State:
    """Tokens that change when the gallery or the inspector does. It costs the same at any size."""
    inspector = workspace.status_of(workspace.inspector) if workspace.inspector else None
    return State(workspace.status_of(workspace.gallery), inspector)

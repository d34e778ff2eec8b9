"""What load balancers and Prometheus poll. None of it waits in the queue."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lookalike.server.service import Served

router = APIRouter(tags=["monitoring"])


@router.get("/healthz", openapi_extra={"security": []})
async def health() -> dict[str, str]:
    """Answers however busy the server is."""
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Served) -> PlainTextResponse:
    """Metrics in Prometheus's text format."""
    return PlainTextResponse(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

"""Every failure is answered with `{"error": "what went wrong, and what to do"}`."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import Receive, Send

from lookalike.errors import EmptyGalleryError, InputError, LookalikeError, NotFoundError
from lookalike.server.schemas import Failure
from lookalike.text import storable

logger = logging.getLogger(__name__)

_SECONDS_TO_LINGER = 5

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": description}
    for status, description in {
        400: "A malformed request, or an unexpected Host header",
        401: "The token is missing or wrong",
        403: "A write from another site's page",
        404: "No such label or example",
        408: "The upload stalled",
        409: "Not possible as the gallery stands",
        413: "The request is too large",
        422: "A field or a picture cannot be used",
        429: "The queue is full",
        503: "The database or the model is out of reach",
    }.items()
}


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": storable(message)}, status, headers)


async def refuse(response: JSONResponse, receive: Receive, send: Send) -> None:
    """Answer a request whose body has not been read.

    The answer goes at once, but the connection lingers: a client that is still sending would otherwise see a broken
    pipe, and never the reason.
    """
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_LINGER):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


async def _http_failure(request: Request, error: HTTPException) -> JSONResponse:
    return failure(error.status_code, error.detail, error.headers)


async def _invalid_fields(request: Request, error: RequestValidationError) -> JSONResponse:
    return failure(422, " ".join(dict.fromkeys(_describe(problem) for problem in error.errors())))


def _describe(problem: dict[str, Any]) -> str:
    name = next(part for part in reversed(problem["loc"]) if isinstance(part, str))
    if problem["type"] == "missing":
        return f'"{name}" is missing or empty.'
    if "Expected UploadFile" in problem["msg"]:
        return f'"{name}" must be an uploaded file, as in curl -F {name}=@a.jpg. The server opens no paths or URLs.'
    return f'"{name}": {problem["msg"]}.'


async def _own_failure(request: Request, error: LookalikeError) -> JSONResponse:
    if isinstance(error, InputError):
        return failure(404 if isinstance(error, NotFoundError) else 422, str(error))
    if isinstance(error, EmptyGalleryError):
        return failure(409, "The gallery is empty. Teach it an example first.")
    logger.warning("%s", error)
    return failure(503, str(error))


HANDLERS: dict[Any, Any] = {
    HTTPException: _http_failure,
    RequestValidationError: _invalid_fields,
    LookalikeError: _own_failure,
}

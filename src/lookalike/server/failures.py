"""Every failure is answered with `{"error": "what went wrong, and what to do", "code": "its_cause"}`."""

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

from lookalike.core.text import storable
from lookalike.errors import InputError, LookalikeError
from lookalike.server.schemas import Failure

logger = logging.getLogger(__name__)

_SECONDS_TO_LINGER = 5

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": description}
    for status, description in {
        400: "A malformed request, or an unexpected Host header",
        401: "The token is missing or wrong",
        403: "A write from another site's page",
        404: "No such label, example, removal or demo",
        408: "The upload stalled",
        409: "Not possible as the gallery stands",
        413: "The request is too large",
        422: "A field or a picture cannot be used",
        429: "The queue is full",
        503: "The database or the model is out of reach",
    }.items()
}
_SEE_THE_LOG = "The server's log has the details."
# The library's own sentences for these name the server's files, and advise commands.
_REWORDED = {
    "not_found": (404, "There is no such label or example."),
    "cannot_undo": (404, "That edit has been undone already, or has left the history."),
    "empty_gallery": (409, "The gallery is empty. Teach it an example first."),
    "label_exists": (409, 'That label exists already. Choose another name, or set "merge".'),
    "no_patches": (409, "This needs patch features, which DINOv2 models have and this gallery's model does not."),
    "missing_extra": (422, "This server cannot read that kind of file. Send it as JPEG or PNG."),
    "read_only": (503, "The gallery is read-only."),
    "disk_full": (503, "The server's disk is full."),
    "connection_lost": (503, "The database went away. Send the request again."),
    "log": (503, f"The log of decisions cannot be written, so no answer is given. {_SEE_THE_LOG}"),
    "model": (503, f"The model cannot be run. {_SEE_THE_LOG}"),
}


class Refusal(HTTPException):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, message)
        self.code = code


def failure(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": storable(message), "code": code}, status, headers)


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
    if isinstance(error.__cause__, OSError):  # a large upload is spooled to a temporary file
        logger.warning("An upload cannot be written to the temporary folder (%s).", error.__cause__)
        return failure(503, "disk_full", _REWORDED["disk_full"][1])
    return failure(error.status_code, getattr(error, "code", "bad_request"), error.detail, error.headers)


async def _invalid_fields(request: Request, error: RequestValidationError) -> JSONResponse:
    return failure(422, "input", " ".join(dict.fromkeys(_describe(problem) for problem in error.errors())))


def _describe(problem: dict[str, Any]) -> str:
    name = next(part for part in reversed(problem["loc"]) if isinstance(part, str))
    if problem["type"] == "missing":
        return f'"{name}" is missing or empty.'
    if "Expected UploadFile" in problem["msg"]:
        return f'"{name}" must be an uploaded file, as in curl -F {name}=@a.jpg. The server opens no paths or URLs.'
    return f'"{name}": {problem["msg"]}.'


async def _own_failure(request: Request, error: LookalikeError) -> JSONResponse:
    usual = (422, str(error)) if isinstance(error, InputError) else (503, f"The gallery cannot be used. {_SEE_THE_LOG}")
    status, message = _REWORDED.get(error.code, usual)
    if status == 503:
        logger.warning("%s", error)
    return failure(status, error.code, message)


async def _bug(request: Request, error: Exception) -> JSONResponse:
    return failure(500, "internal", f"Something went wrong. {_SEE_THE_LOG}")


HANDLERS: dict[Any, Any] = {
    Exception: _bug,  # which is still raised, and so logged
    HTTPException: _http_failure,
    RequestValidationError: _invalid_fields,
    LookalikeError: _own_failure,
}

"""How much is let in: the size of a request, and the length of the queue."""

import asyncio
from dataclasses import dataclass

from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.server.failures import failure, refuse
from lookalike.server.settings import Settings

_MAX_JSON_MB = 1
_TAIL_BYTES = 1024


@dataclass
class Queue:
    """Counts the requests for heavy work, from their first byte to their answer. Only the event loop changes it."""

    limit: int
    length: int = 0


@dataclass
class Admission:
    app: ASGIApp
    settings: Settings
    queue: Queue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        is_upload = scope["method"] == "POST"
        megabytes = self.settings.max_upload_mb if is_upload else _MAX_JSON_MB
        headers = Headers(scope=scope)
        if int(headers.get("content-length", 0)) > megabytes << 20:
            return await refuse(failure(413, _too_large(megabytes)), receive, send)
        places = int(is_upload or scope["path"] == "/v1/check-up")
        if self.queue.length + places > self.queue.limit:
            advice = f"The queue is full: its limit is {self.queue.limit} requests. Try again in a moment."
            return await refuse(failure(429, advice, {"Retry-After": "1"}), receive, send)
        self.queue.length += places
        try:
            return await self.app(scope, _whole(self._limited(receive, megabytes), headers), send)
        finally:
            self.queue.length -= places

    def _limited(self, receive: Receive, megabytes: int) -> Receive:
        """A chunked upload declares no length, and a phone that leaves the network never says goodbye."""
        received = 0

        async def receive_within_limits() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(self.settings.stall_seconds):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The upload stalled. Check the connection, and send it again.") from None
            received += len(message.get("body", b""))
            if received > megabytes << 20:
                raise HTTPException(413, _too_large(megabytes))
            return message

        return receive_within_limits


def _whole(receive: Receive, headers: Headers) -> Receive:
    """The form parser does not notice a form that ends early, and would go on without its missing parts."""
    boundary = parse_options_header(headers.get("content-type"))[1].get(b"boundary")
    tail = b""

    async def receive_to_the_end() -> Message:
        nonlocal tail
        message = await receive()
        tail = (tail + message.get("body", b"")[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if message["type"] == "http.request" and not message.get("more_body") and b"--%s--" % boundary not in tail:
            raise HTTPException(400, "The upload is truncated: the form has no closing boundary. Send it again.")
        return message

    return receive_to_the_end if boundary else receive


def _too_large(megabytes: int) -> str:
    return f"The request is too large: the limit is {megabytes} MB. Send smaller pictures, or fewer at a time."

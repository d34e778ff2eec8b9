"""How much is let in: the size of a request, and the length of the queue."""

import asyncio
import re
from dataclasses import dataclass

from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.server.failures import Refusal, failure, refuse
from lookalike.server.settings import Settings

_MAX_JSON_MB = 16
_SLOW_PATH = re.compile(
    "/v1/(find|inspect|sort|annotations|calibrate|check-up|demos|review|model|(inspector/)?(backup|export))"
)
_TAIL_BYTES = 1024


@dataclass
class Queue:
    """Counts the requests for heavy work, from their first byte to their answer. Only the event loop changes it."""

    limit: int
    length: int = 0
    slow: int = 0

    def has_room(self, is_slow: bool) -> bool:
        """Slow requests leave a quarter of the places to quick ones."""
        return self.length < self.limit and (not is_slow or self.slow < self.limit - self.limit // 4)


@dataclass
class Admission:
    app: ASGIApp
    settings: Settings
    queue: Queue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        is_post, is_slow = scope["method"] == "POST", bool(_SLOW_PATH.fullmatch(scope["path"]))
        megabytes = self.settings.max_upload_mb
        if not (is_post and headers.get("content-type", "").lower().startswith("multipart/")):
            megabytes = min(megabytes, _MAX_JSON_MB)  # anything but a form is read into memory
        if int(headers.get("content-length", 0)) > megabytes << 20:
            return await refuse(failure(413, "too_large", _too_large(megabytes)), receive, send)
        places = int(is_post or is_slow)
        if places and not self.queue.has_room(is_slow):
            advice = f"The queue is full: its limit is {self.queue.limit} requests. Try again in a moment."
            return await refuse(failure(429, "busy", advice, {"Retry-After": "1"}), receive, send)
        self.queue.length += places
        self.queue.slow += is_slow
        try:
            return await self.app(scope, _whole(self._limited(receive, megabytes), headers), send)
        finally:
            self.queue.length -= places
            self.queue.slow -= is_slow

    def _limited(self, receive: Receive, megabytes: int) -> Receive:
        """A chunked upload declares no length, and a phone that leaves the network never says goodbye."""
        received = 0

        async def receive_within_limits() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(self.settings.stall_seconds):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, "stalled", "The upload stalled. Check the connection, and send it again.") from None
            received += len(message.get("body", b""))
            if received > megabytes << 20:
                raise Refusal(413, "too_large", _too_large(megabytes))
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
            raise Refusal(400, "bad_request", "The upload is truncated: the form has no end. Send it again.")
        return message

    return receive_to_the_end if boundary else receive


def _too_large(megabytes: int) -> str:
    return f"The request is too large: the limit is {megabytes} MB. Send smaller pictures, or fewer at a time."

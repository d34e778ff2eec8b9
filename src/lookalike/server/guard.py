"""Who is let in: the Host header, the origin of writes, and the token. It runs before any upload is read."""

import secrets
from dataclasses import dataclass

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.server.failures import failure, refuse
from lookalike.server.settings import Settings

# Everything else needs the token, so that a new route is closed until it is listed here.
_OPEN_PATHS = ("/", "/healthz", "/openapi.json")
_OPEN_FOLDER = "/static/"
_READS = ("GET", "HEAD")
_RESPONSE_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),  # other sites may not embed the thumbnails
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass
class Guard:
    app: ASGIApp
    settings: Settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
            await send(message)

        if refusal := self._refusal(scope):
            return await refuse(refusal, receive, send_with_headers)
        return await self.app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers, path = Headers(scope=scope), scope["path"]
        host = headers.get("host", "")
        if not self.settings.expects(host):
            advice = f'The Host header "{host}" is unexpected. If it is yours, serve with --allow-host.'
            return failure(400, "host", advice)
        if scope["method"] not in _READS and _is_from_another_origin(headers):
            return failure(
                403, "origin", "This request comes from a page of another origin. Use the server's own page."
            )
        is_open = path in _OPEN_PATHS or path.startswith(_OPEN_FOLDER)
        if self.settings.token and not is_open and not _presents(headers, self.settings.token):
            advice = 'The token is missing or wrong. Send the header "Authorization: Bearer TOKEN".'
            return failure(401, "token", advice, {"WWW-Authenticate": "Bearer"})
        return None


def _is_from_another_origin(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site over HTTPS and to loopback, and Origin everywhere. Other clients send neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2].lower() != headers["host"].lower()


def _presents(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())

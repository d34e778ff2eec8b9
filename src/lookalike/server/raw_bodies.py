"""A picture may be a request's whole body, as cameras send it. The form's other fields may always stand in the query.

Such a request is wrapped as a form while it streams in, so that routes, checks and limits know only forms.
"""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from python_multipart.multipart import parse_options_header
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.server.failures import Refusal

_FIELDS_AS_TEXT = re.compile(rb'\w+=|\s*\{\s*"')
_NOT_IN_A_HEADER = re.compile(r'["\\\x00-\x1f]')


@dataclass
class RawBodies:
    """In the query, `name` is the picture's file name, and `as` its field where that is not "file"."""

    app: ASGIApp
    description: Callable[[], dict[str, Any]]
    """Gives the OpenAPI description, which tells which routes take pictures."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "POST" and scope["path"] in self._fields:
            headers = MutableHeaders(scope=scope)
            head, tail = _form_round(headers, QueryParams(scope["query_string"]), self._fields[scope["path"]])
            if head and "content-length" in headers:
                headers["content-length"] = str(len(head) + int(headers["content-length"]) + len(tail))
            receive = _between(head, receive, tail) if head else receive
        await self.app(scope, receive, send)

    @cached_property
    def _fields(self) -> dict[str, list[str]]:
        """Of each path that takes uploads."""
        description, fields = self.description(), {}
        for path, operations in description["paths"].items():
            if form := operations.get("post", {}).get("requestBody", {}).get("content", {}).get("multipart/form-data"):
                schema = description["components"]["schemas"][form["schema"]["$ref"].rpartition("/")[2]]
                fields[path] = list(schema["properties"])
        return fields


def _form_round(headers: MutableHeaders, query: QueryParams, fields: list[str]) -> tuple[bytes, bytes]:
    """What goes before the body, and after it. Any but a form is a picture, since curl calls every body urlencoded."""
    kind, options = parse_options_header(headers.get("content-type"))
    boundary = options.get(b"boundary", b"").decode("latin-1") or secrets.token_hex(16)
    start = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = "".join(f'{start}"{name}"\r\n\r\n{value}\r\n' for name, value in query.multi_items() if name in fields)
    if kind.lower().startswith(b"multipart/"):
        return head.encode(), b""
    has_body = int(headers.get("content-length", 0)) or "transfer-encoding" in headers
    if not has_body or (field := query.get("as", "file")) not in fields:
        return b"", b""
    headers["content-type"] = f"multipart/form-data; boundary={boundary}"
    head += f'{start}"{field}"; filename="{_quotable(query.get("name") or "upload")}"\r\n\r\n'
    return head.encode(), f"\r\n--{boundary}--\r\n".encode()


def _quotable(text: str) -> str:
    """As browsers write it."""
    return _NOT_IN_A_HEADER.sub(lambda match: f"%{ord(match[0]):02X}", text)


def _between(head: bytes, receive: Receive, tail: bytes) -> Receive:
    async def receive_as_form() -> Message:
        nonlocal head
        message = await receive()
        if message["type"] != "http.request":
            return message
        body = message.get("body", b"")
        if head and _FIELDS_AS_TEXT.match(body):
            raise Refusal(422, "input", "Send a picture, in a form or as the body. The server opens no paths or URLs.")
        body, head = head + body + (b"" if message.get("more_body") else tail), b""
        return {**message, "body": body}

    return receive_as_form

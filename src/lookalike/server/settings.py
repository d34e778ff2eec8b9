"""Who may reach a server, how much they may send, and what it keeps."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from lookalike.errors import InputError

MAX_FILES = 1000  # in one request
MAX_VECTORS = 10_000
_TOKEN = re.compile(r"[!-~]{16,}")
_MAKE_TOKEN = 'export LOOKALIKE_TOKEN=$(python -c "import secrets; print(secrets.token_urlsafe())")'


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Settings that would leave the gallery open to other machines cannot be made."""

    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    allowed_hosts: Sequence[str] = ()
    max_upload_mb: int = 128
    max_queue: int = 64
    log: Path | None = None
    stall_seconds: float = 60
    """How long an upload may send nothing before it loses its place in the queue."""
    keep_answers: int = 2000
    """How many recent answers the gallery and the inspector each keep."""
    keep_from_api: bool = False
    keep_faces: bool = False
    offers_models: bool = False
    """Whether the page may choose an empty gallery's model."""

    def __post_init__(self) -> None:
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise InputError(f"A token needs at least 16 ASCII characters, and no spaces. To make one:\n{_MAKE_TOKEN}")
        for name in self.allowed_hosts:
            if "*" in name or not _name_in(name):
                raise InputError(f'--allow-host is "{name}". Give just a name, such as parts.example.com.')
        # An allowed name means a proxy, which opens even a loopback server to the network.
        outside = [name for name in (self.host, *map(_name_in, self.allowed_hosts)) if not _is_loopback(name)]
        if outside and not self.token:
            raise InputError(
                f'Other machines could reach the gallery at "{outside[0]}", so it needs a token. Run this first:\n'
                f"{_MAKE_TOKEN}"
            )

    @property
    def is_on_loopback(self) -> bool:
        return _is_loopback(self.host)

    def most_answers(self, *, biometric: bool) -> int:
        return 0 if biometric and not self.keep_faces else self.keep_answers

    def expects(self, host_header: str) -> bool:
        """Any other name may be a stranger's that has been pointed at this machine (DNS rebinding)."""
        name = _name_in(host_header)
        if _is_loopback(name) or name in map(_name_in, self.allowed_hosts):
            return True
        if self.is_on_loopback or not name:
            return False
        return _address(name) is not None or name in (self.host.lower(), socket.gethostname().lower())


def _name_in(host_and_port: str) -> str:
    """Empty if it is malformed."""
    try:
        return "" if re.search(r"[/@?#\s]", host_and_port) else urlsplit(f"//{host_and_port}").hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"

"""Pinned weights from their makers: found in `LOOKALIKE_WEIGHTS` or Hugging Face's cache, or else downloaded."""

import hashlib
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import safe_open

from lookalike.errors import ModelError

Weights: TypeAlias = Mapping[str, NDArray[np.float32]]
"""With the names of the official safetensors file."""

_SECONDS_TO_ANSWER = 300
_ATTEMPTS = 3
_QUICK_BYTES = 20_000_000  # a smaller file shows no progress


@dataclass(frozen=True)
class Pinned:
    """One file of a repository on huggingface.co."""

    repository: str
    revision: str
    name: str
    sha256: str
    size: int

    @property
    def cached(self) -> Path:
        """Its place in Hugging Face's cache, where other libraries look for it too."""
        from huggingface_hub import constants

        folder = "models--" + self.repository.replace("/", "--")
        return Path(constants.HF_HUB_CACHE, folder, "snapshots", self.revision, self.name)

    def matches(self, file: Path) -> bool:
        if not file.is_file() or file.stat().st_size != self.size:
            return False
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256


@dataclass(frozen=True)
class Download:
    repository: str
    done: int
    total: int
    """In bytes, as is `done`."""


under_way: dict[Pinned, Download] = {}
"""This process's downloads, for a front end to show."""


def fetch(files: Sequence[Pinned], advice: str = "") -> list[Path]:
    """Return where each file lies, after downloading those that this machine lacks.

    Args:
        files: All that a model needs.
        advice: Follows the notice that a download is starting.
    """
    found = [_on_this_machine(file) for file in files]
    if missing := [file for file, path in zip(files, found, strict=True) if path is None]:
        sources = " and ".join(dict.fromkeys(file.repository for file in missing))
        megabytes = sum(file.size for file in missing) / 1e6
        notice = f"Downloading {sources} from huggingface.co ({megabytes:,.0f} MB, once). {advice}"
        print(notice.rstrip(), file=sys.stderr)
    return [path or _downloaded(file) for file, path in zip(files, found, strict=True)]


def read_weights(file: Path, prefix: str = "") -> dict[str, NDArray[np.float32]]:
    """Return those tensors of a safetensors file whose names start with `prefix`, without it."""
    with safe_open(file, "numpy") as opened:
        names = [name for name in opened.keys() if name.startswith(prefix)]  # noqa: SIM118 (it is no dictionary)
        return {name.removeprefix(prefix): opened.get_tensor(name) for name in names}


def _on_this_machine(pinned: Pinned) -> Path | None:
    """The folder is searched at any depth, since several models call their file "model.safetensors"."""
    folder = os.environ.get("LOOKALIKE_WEIGHTS")
    offered = Path(folder).expanduser().rglob("*") if folder else ()
    return next(filter(pinned.matches, offered), None) or (pinned.cached if pinned.matches(pinned.cached) else None)


def _downloaded(pinned: Pinned) -> Path:
    """Resumable, unlike `hf_hub_download`, which starts again from nothing after an interruption."""
    target = pinned.cached
    partial = target.with_name(f"{pinned.name}.partial")
    try:
        with FileLock(target.with_name(f"{pinned.name}.lock")):
            if pinned.matches(target):  # another process has fetched it meanwhile
                return target
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    _complete(partial, pinned)
                except Exception:
                    if not attempts_left:
                        raise
                    continue
                if pinned.matches(partial):
                    return partial.replace(target)
                partial.unlink()
    except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
        raise ModelError(
            f"{pinned.repository} could not be downloaded from huggingface.co ({type(error).__name__}).\n"
            "Check the connection and the free disk space, and run it again: it goes on where it stopped. On a machine "
            f"that stays offline, put its {pinned.name} in a folder, and set LOOKALIKE_WEIGHTS to that folder."
        ) from error
    finally:
        under_way.pop(pinned, None)
    raise ModelError(f"The download of {pinned.repository} is damaged. Check any proxy, and try again.")


def _complete(partial: Path, pinned: Pinned) -> None:
    from huggingface_hub import get_session, hf_hub_url

    url = hf_hub_url(pinned.repository, pinned.name, revision=pinned.revision)
    with partial.open("ab") as file:
        if (done := file.tell()) >= pinned.size:
            return
        headers = {"Range": f"bytes={done}-"} if done else {}
        with get_session().stream("GET", url, headers=headers, timeout=_SECONDS_TO_ANSWER) as response:
            response.raise_for_status()
            if response.status_code != 206:  # the server sends all of it
                done = file.truncate(0)
            for chunk in response.iter_bytes():
                before, done = done, done + file.write(chunk)
                under_way[pinned] = Download(pinned.repository, done, pinned.size)
                if (tenths := 10 * done // pinned.size) > 10 * before // pinned.size and pinned.size > _QUICK_BYTES:
                    print(f"  {pinned.repository}/{pinned.name}: {tenths}0%", file=sys.stderr)

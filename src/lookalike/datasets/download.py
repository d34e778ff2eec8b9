"""Fetching the public sets that the published experiments use."""

import hashlib
import http.client
import shutil
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from lookalike.datasets import mnist, omniglot
from lookalike.errors import InputError

TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Source:
    address: str
    files: dict[str, str | None]
    """Each file's path below the address, and its MD5 where one is published. A zip also carries its own sums."""


SOURCES = {
    "omniglot": Source(
        "https://raw.githubusercontent.com/brendenlake/omniglot/master/python",
        {
            f"{omniglot.BACKGROUND}.zip": "68d2efa1b9178cc56df9314c21c6e718",
            f"{omniglot.EVALUATION}.zip": "6b91aef0f799c5bb55b94e3f2daec811",
            f"one-shot-classification/{omniglot.RUNS}.zip": None,
        },
    ),
    "mnist": Source(
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        {
            f"{mnist.IMAGES}.gz": "9fb629c4189551a2d022fa330f9573f3",
            f"{mnist.LABELS}.gz": "ec29112dd5afa0611ce80d1b7f02629c",
        },
    ),
}


def download(name: Literal["omniglot", "mnist"], data: Path, *, mirror: str | None = None) -> Path:
    """Put the set in `data / name`, with its zips unpacked. Each part appears whole or not at all, and only once."""
    source, folder = SOURCES[name], data / name
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise InputError(f"The mirror must be an http or https address; got {mirror}.")
    for remote, checksum in source.files.items():
        url, file_name = f"{(mirror or source.address).rstrip('/')}/{remote}", PurePosixPath(remote).name
        target = folder / file_name.removesuffix(".zip")
        if target.exists():
            continue
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder, prefix=".download-") as temporary:
                _fetch(url, checksum, Path(temporary, file_name)).rename(target)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise InputError(
                f"{url} could not be downloaded ({error}).\nTry again, give --mirror, or put the file in {folder}."
            ) from error
    return folder


def _fetch(url: str, checksum: str | None, path: Path) -> Path:
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
    if checksum and hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() != checksum:
        raise ValueError("it arrived with the wrong checksum")
    if path.suffix != ".zip":
        return path
    omniglot.extract(path, path.with_suffix(""))
    return omniglot.unwrapped(path.with_suffix(""))

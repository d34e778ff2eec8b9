"""Write a file so that it appears whole or not at all, and leave nothing else behind."""

import contextlib
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_SWEEPER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextlib.contextmanager
def staged(file: Path) -> Iterator[Path]:
    """Yield a path to write, and move it into place if the block succeeds.

    Args:
        file: Where it belongs. Missing folders are made, and a file that is there is replaced.
    """
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    folder = file.with_name(f".staging-{secrets.token_hex(6)}")
    # A killed process cannot tidy up. This one outlives it, and acts when its input closes.
    command = [sys.executable, "-I", "-S", "-c", _SWEEPER, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as sweeper:
        try:
            folder.mkdir()
            yield folder / file.name
            (folder / file.name).replace(file)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            sweeper.kill()

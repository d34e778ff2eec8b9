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
    """Yield a path to write, and move it into place if the block succeeds. An `OSError` names `file`.

    Args:
        file: Where it belongs. Missing folders are made, and a file that is there is replaced.
    """
    if file.exists() and not file.is_file():  # a pipe or a device, such as /dev/stdout, must not be replaced
        yield file
        return
    target = file.resolve()
    folder = target.with_name(f".staging-{secrets.token_hex(6)}")
    draft = folder / target.name
    # A killed process cannot tidy up. This one outlives it, and acts when its input closes.
    command = [sys.executable, "-I", "-S", "-c", _SWEEPER, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as sweeper:
        try:
            folder.mkdir(parents=True)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        except OSError as error:
            if error.errno and (error.filename is None or str(error.filename).startswith(str(folder))):
                raise OSError(error.errno, error.strerror, str(file)) from error
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            sweeper.kill()

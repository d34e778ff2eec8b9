"""Fixtures for every test: the real pictures, the real model, and the real command."""

import functools
import io
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from database_servers import Postgres
from filelock import FileLock
from hypothesis import settings

from lookalike import Model
from lookalike.cli import main

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("LOOKALIKE_DATA", ROOT.parent / "shared" / "data"))

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("LOOKALIKE_WEIGHTS", str(DATA.parent / "weights"))
os.environ["LOOKALIKE_MODEL"] = "dinov2-small"  # a test of the default model names it
# Apart from the user's own cache, and kept between runs.
os.environ.setdefault("LOOKALIKE_CACHE", str(ROOT / ".pytest_cache" / "lookalike"))
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    return DATA


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """`data("steel")` is that set's unpacked folder. Tests must not write into it."""
    base = tmp_path_factory.getbasetemp()
    shared = (
        base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    ) / "pictures"  # unpacked once for all workers

    @functools.cache
    def unpack(name):
        archive = DATA / f"{name}.zip"
        if (DATA / name).is_dir():
            return (DATA / name).absolute()
        if not archive.exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{archive} is absent; set LOOKALIKE_DATA")
        with FileLock(shared / f"{name}.lock"):
            if not (shared / name).exists():
                with zipfile.ZipFile(archive) as opened:
                    opened.extractall(shared / f"{name}.part")
                (shared / f"{name}.part").rename(shared / name)
        return shared / name / name

    return unpack


@pytest.fixture(scope="session")
def pictures(data):
    """`pictures("steel")` maps each label to its sorted files."""
    return lambda name, *below: {
        folder.name: sorted(folder.iterdir())
        for folder in sorted(data(name).joinpath(*below).iterdir())
        if folder.is_dir()
    }


@pytest.fixture(scope="session")
def model():
    """The light model, for every test in which the model is not what is tested."""
    return Model.load("dinov2-small")


@pytest.fixture(scope="session")
def cli():
    """`cli("list", file, "--json")` runs the command in a new process, and checks its exit status."""

    def run(*arguments, status=0, **options):
        # Under a limit on file size, Python before 3.12.8 leaves truncated bytecode, which breaks every later import.
        flags = ["-B"] if "preexec_fn" in options else []
        command = [sys.executable, *flags, "-m", "lookalike", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        if "--json" in arguments:
            done.rows = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return run


@pytest.fixture(scope="session")
def postgres():
    programs = os.environ.get("LOOKALIKE_POSTGRES_BIN")
    if not programs:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set LOOKALIKE_POSTGRES_BIN to the bin folder of a PostgreSQL that has pgvector")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(programs), Path(folder))
        server.control("start")
        yield server
        server.control("stop")


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """A place for a new gallery in every store, so that one suite runs on them all."""
    if request.param == "sqlite":
        return str(tmp_path / "parts.db")
    server = request.getfixturevalue("postgres")
    request.addfinalizer(functools.partial(server.drop_database, url := server.new_database()))
    return url


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """As `cli`, but in this process and in `tmp_path`, which saves a second a call."""
    monkeypatch.chdir(tmp_path)
    logger = logging.getLogger("lookalike")
    for name in ("handlers", "propagate", "level"):  # the command sets them
        monkeypatch.setattr(logger, name, getattr(logger, name))

    def call(*arguments, status=0, input=b""):
        monkeypatch.setattr(sys, "argv", ["lookalike", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input)))
        with pytest.raises(SystemExit) as exited:
            main()
        stdout, stderr = capsys.readouterr()
        assert exited.value.code == status, stderr
        rows = [json.loads(line) for line in stdout.splitlines()] if "--json" in arguments else None
        return SimpleNamespace(stdout=stdout, stderr=stderr, rows=rows)

    return call

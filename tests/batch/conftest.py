import io
import json
import logging
import sys
from types import SimpleNamespace

import av
import pytest
from PIL import Image

from lookalike.cli import main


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


@pytest.fixture(scope="session")
def write_video():
    """`write_video(file, pictures)` encodes them at ten frames a second."""

    def write(file, pictures, *, codec="libx264", size=(160, 120), rotation=0, **options):
        with av.open(str(file), "w", **options) as container:
            stream = container.add_stream(codec, rate=10, width=size[0], height=size[1])
            if rotation:
                stream.set_display_rotation(rotation)
            for picture in pictures:
                picture = picture if isinstance(picture, Image.Image) else Image.open(picture)
                container.mux(stream.encode(av.VideoFrame.from_image(picture.convert("RGB").resize(size))))
            container.mux(stream.encode())
        return file

    return write

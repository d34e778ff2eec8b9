"""Every kind of input, through the commands that answer pictures."""

import csv
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

from lookalike import Gallery, LookalikeError
from lookalike.batch.streams import BoxSpec, piped_paths
from lookalike.batch.watching import watch_folder
from lookalike.cli import inputs
from lookalike.cli.app import build_app


@pytest.fixture
def steel(pictures, tmp_path):
    """Three kinds of steel in examples/, named by their kind."""
    chosen = {kind: pictures("steel")[kind][0] for kind in ("crazing", "patches", "scratches")}
    (tmp_path / "examples").mkdir()
    for kind, file in chosen.items():
        shutil.copy(file, tmp_path / "examples" / f"{kind}.jpg")
    return chosen


def test_a_video_gives_a_row_for_each_interval(run, steel, write_video, tmp_path):
    (tmp_path / "new").mkdir()
    write_video(tmp_path / "new/belt.mp4", [steel["crazing"]] * 5 + [steel["scratches"]] * 5, size=(200, 200))
    (tmp_path / "new/cut.mp4").write_bytes((tmp_path / "new/belt.mp4").read_bytes()[:500])
    shutil.copy(steel["patches"], tmp_path / "new/photo.jpg")
    done = run(
        "recognize", "examples", "new", "--every", "0.5s", "--closed-set", "--csv", "--report", "a.html", status=1
    )
    assert [(r["path"], r["time"], r["frame"], r["label"]) for r in csv.DictReader(io.StringIO(done.stdout))] == [
        ("new/belt.mp4", "0.0", "0", "crazing"),
        ("new/belt.mp4", "0.5", "5", "scratches"),
        ("new/cut.mp4", "", "", ""),
        ("new/photo.jpg", "", "", "patches"),
    ]
    assert "cut.mp4 is damaged" in done.stderr and "belt.mp4 at 0.5 s" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_paths_on_standard_input_are_answered_in_their_order(run, steel, arguments):
    piped = b"\xef\xbb\xbfexamples/patches.jpg\r\n\r\nabsent.jpg\r\nexamples/crazing.jpg"
    rows = run("recognize", "examples", *arguments, "--closed-set", "--json", input=piped, status=1).rows
    assert [row.get("label") for row in rows] == ["patches", None, "crazing"]
    assert "absent.jpg does not exist" in rows[1]["error"]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip)))
def test_any_names_that_end_in_nul_come_through_unchanged(names):
    stream = io.BytesIO("".join(f"./{name}\0" for name in names).encode())
    assert [path for burst in piped_paths(stream) for path in burst] == [f"./{name}" for name in names]


@pytest.mark.parametrize(
    ("arguments", "piped", "cause"),
    [
        ([], b"", "no pictures to answer"),
        (["-"], b"\x89PNG\r\n", "not a list of paths"),
        (["-"], b"\xff\xd8\xff\xe0\0\x10JFIF", "not a list of paths"),
        (["--watch", "absent"], b"", "not a folder"),
        (["-", "--watch", "examples"], b"", "Choose one"),
        (["examples", "--every", "0"], b"", "number of frames"),
    ],
)
def test_bad_inputs_are_refused(run, steel, arguments, piped, cause):
    assert cause in run("recognize", "examples", *arguments, input=piped, status=2).stderr


def test_each_box_is_used_in_pixels_or_in_percent(run, steel):
    boxes = ["--box", "0,0,100,200", "--box", "0,0,50%,100%", "--box", "50%,0%,100%,100%"]
    for command in (["recognize"], ["search", "--top", "1"]):
        left, same, right = run(*command, "examples", steel["patches"], *boxes, "--json").rows
        assert left == same and (left["box"], right["box"]) == ([0, 0, 100, 200], [100, 0, 200, 200])
        assert left | {"box": None} != right | {"box": None}


@pytest.mark.parametrize("text", ["1,2,3", "0,0,0.5,0.5", "0,0,50%,100", "0,0,101%,50%", "9,0,3,5", "-1,0,3,5", "a"])
def test_an_unclear_box_is_refused(text):
    with pytest.raises(LookalikeError, match="--box is"):
        BoxSpec.parse(text)


def test_no_options_help_shows_a_python_type(run):
    for command in [[], *([name] for name in typer.main.get_command(build_app()).commands)]:
        shown = run(*command, "--help").stdout
        assert "Usage" in shown and not re.search(r"│ [* ]*--(?!help).*(<\w+\S*>|list\[)", shown), shown


@pytest.mark.parametrize("command", ["inspect", "find"])
def test_inspect_and_find_take_videos_piped_paths_and_a_watched_folder(run, steel, write_video, monkeypatch, command):
    Path("new").mkdir()
    write_video("new/belt.mp4", [steel["crazing"]] * 6, size=(200, 200))
    shutil.copy(steel["crazing"], "new/photo.jpg")
    for kind in ("patches", "scratches"):
        Path(f"examples/{kind}.jpg").unlink()
    rows = run(command, "examples", "--every", "5", "--json", input=b"new/belt.mp4\nnew/photo.jpg\n").rows
    assert [(row["path"], row.get("time")) for row in rows] == [
        ("new/belt.mp4", 0),
        ("new/belt.mp4", 0.5),
        ("new/photo.jpg", None),
    ]
    assert {"inspect": "passed", "find": "counts"}[command] in rows[0]

    def until_the_first_file(*arguments):
        yield next(watch_folder(*arguments))

    Path("new/belt.mp4").unlink()
    monkeypatch.setattr(inputs, "watch_folder", until_the_first_file)
    assert run(command, "examples", "--watch", "new", "--json", "--log", "log.jsonl").rows == rows[-1:]
    assert json.loads(Path("log.jsonl").read_text()).items() > rows[-1].items()


def test_piped_paths_are_answered_as_they_come_in_utf_8_whatever_the_code_page(steel, tmp_path):
    (tmp_path / "examples/patches.jpg").rename(tmp_path / "examples/болт 猫.jpg")
    command = [sys.executable, "-m", "lookalike", "recognize", "examples", "-", "--closed-set", "--csv"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, **pipes) as process:
        process.stdin.write(os.fsencode(steel["patches"]) + b"\n")
        assert process.stdout.readline().startswith(b"path,label")
        assert ",болт 猫," in process.stdout.readline().decode()
    assert process.returncode == 0


@pytest.mark.parametrize("examples", ["examples", "parts.db"])
def test_watching_sees_what_is_taught_meanwhile_and_ends_well_on_ctrl_c(steel, model, pictures, tmp_path, examples):
    stranger, gallery = pictures("objects")["obj0000"][0], Gallery(tmp_path / "parts.db", model=model)
    gallery.add_folder(tmp_path / "examples")
    (tmp_path / "new").mkdir()
    command = [
        sys.executable,
        "-m",
        "lookalike",
        "recognize",
        examples,
        "--watch",
        "new",
        "--json",
        "--report",
        "a.html",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            shutil.copy(stranger, tmp_path / "new/1.jpg")
            before = json.loads(process.stdout.readline())
            gallery.add("disc", stranger)
            shutil.copy(stranger, tmp_path / "examples/disc.jpg")
            shutil.copy(stranger, tmp_path / "new/2.jpg")
            after = json.loads(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGINT)
        rest, messages = process.communicate(timeout=120)
    assert [(row["path"], row["label"]) for row in (before, after)] == [("new/1.jpg", None), ("new/2.jpg", "disc")]
    assert (process.returncode, rest) == (0, "") and "2 pictures" in messages
    assert "new/2.jpg" in (tmp_path / "a.html").read_text()

import csv
import re

import pytest
from PIL import Image

from lookalike.inspection.synthetic import write_demo_boards


@pytest.fixture
def demo(tmp_path):
    write_demo_boards(tmp_path)
    return tmp_path


def test_the_demo_passes_its_sound_boards_and_fails_the_others(run):
    passed = {row["path"]: row["passed"] for row in run("demo", "inspect", "--json").rows}
    assert len(passed) == 5 and passed == {path: "sound" in path for path in passed}


def test_inspect_writes_rows_masks_overlays_and_a_report(run, demo):
    (demo / "parts/stain.jpg").rename(demo / "parts/<i>stain.jpg")
    Image.open(demo / "parts/scratch.jpg").save(demo / "parts/scratch.png")
    arguments = ["--masks", "m", "--overlays", "o", "--report", "r.html", "--check", "--json"]
    done = run("inspect", "good", "parts", *arguments, status=3)
    assert "6 pictures: 4 failed, 2 passed" in done.stderr and "rough" in done.stderr
    assert len({row["mask"] for row in done.rows}) == 6
    for row in done.rows:
        assert Image.open(row["mask"]).getbbox() == (tuple(row["defects"][0]["box"]) if row["defects"] else None)
        assert Image.open(row["overlay"]).size == (384, 384)
    page = (demo / "r.html").read_text()
    scores = [float(score) for score in re.findall(r'"soft">score ([\d.]+)', page)]
    assert scores == sorted((round(row["score"], 2) for row in done.rows), reverse=True)
    assert page.count("<img") == 12 and "<i>" not in page


def test_a_stored_inspector_keeps_its_settings_and_kinds(run, demo):
    run("add", "line.db", "good", "--good")
    run("add", "line.db", "parts/scratch.jpg", "--label", "=scratch", "--box", "235,165,298,198")
    run("inspect", "line.db", "--false-alarm-rate", "0.1", "--save")
    (demo / "empty.jpg").touch()
    piped = b"parts/scratch.jpg\nempty.jpg\n"
    scratch, empty = csv.DictReader(run("inspect", "line.db", "-", "--csv", input=piped, status=1).stdout.splitlines())
    assert scratch["passed"] == "false" and scratch["defects"].startswith("'=scratch at ") and "empty" in empty["error"]
    strict = run("inspect", "line.db", "parts/sound-1.jpg", "--false-alarm-rate", "0.05", "--check", "--json")
    assert strict.rows[0]["threshold"] > float(scratch["threshold"])
    assert "is an inspector" in run("recognize", "line.db", "parts", status=2).stderr


def test_one_good_file_will_do(run, demo):
    assert re.search(r"sound-1.jpg +yes", run("inspect", "good/1.jpg", "parts/sound-1.jpg").stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("good parts --ignore 1,2,3", "--ignore is"),
        ("good parts --masks parts/masks", "would be inspected"),
        ("good parts --save", "needs a stored inspector"),
        ("line.db parts", "line.db"),
    ],
)
def test_bad_arguments_are_explained_and_write_nothing(run, tmp_path, arguments, message):
    for name in ("good", "parts"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (9, 9)).save(tmp_path / name / "a.png")
    assert message in run("inspect", *arguments.split(), status=2).stderr
    assert len(list(tmp_path.rglob("*"))) == 4


def test_evaluate_reads_mvtec_ads_layout(run, demo):
    root = demo / "sets/board"
    moves = {"good": "train/good", "parts/scratch.jpg": "test/scratch/0.jpg", "parts/stain.jpg": "test/stain/0.jpg"}
    for old, new in (moves | {f"parts/sound-{n}.jpg": f"test/good/{n}.jpg" for n in (1, 2)}).items():
        (root / new).parent.mkdir(parents=True, exist_ok=True)
        (demo / old).rename(root / new)
    (root / "ground_truth/stain").mkdir(parents=True)
    mask = Image.new("L", (384, 384))
    mask.paste(255, (228, 188, 250, 208))
    mask.save(root / "ground_truth/stain/0_mask.png")
    done = run("evaluate", "sets", "--report", "r.html", "--json")
    (row,) = done.rows
    assert (row["category"], row["shots"], row["auroc"], row["caught"], row["false_alarms"]) == ("board", 4, 1, 1, 0)
    assert row["pixel_auroc"] > 0.98 and row["pro"] > 0.95 and "No mask was found for 1 defective" in done.stderr
    assert row["sign_off"]["rates"][3]["escaped_by_kind"].keys() == {"scratch", "stain"}
    assert "Caught against false alarms" in (demo / "r.html").read_text()
    assert "does not take --ways" in run("evaluate", "sets/board", "--ways", "5", status=2).stderr


def test_sign_off_counts_what_inspect_answers_and_leaves_examples_out(run, demo):
    run("add", "line.db", "good", "--good")
    moves = {"sound-1": "ok", "sound-2": "ok", "scratch": "<i>cut", "stain": "stain", "missing-chip": "stain"}
    for name, kind in moves.items():
        (demo / "checked" / kind).mkdir(parents=True, exist_ok=True)
        (demo / f"parts/{name}.jpg").rename(demo / "checked" / kind / f"{name}.jpg")
    (demo / "good/1.jpg").rename(demo / "checked/ok/taught.jpg")
    asked = ["checked", "--inspector", "line.db", "--false-alarm-rate", "1e-9"]
    lenient, stored = run("sign-off", *asked, "--json", "--report", "r.html").rows
    assert stored["good_failed"] == {"count": 0, "parts": 2, "at_most": pytest.approx(1 - 0.05**0.5)}
    assert (stored["escaped"]["count"], lenient["escaped_by_kind"]["stain"]["count"]) == (0, 2)
    assert "&lt;i&gt;cut" in (demo / "r.html").read_text()
    run("inspect", "line.db", "--false-alarm-rate", "1e-9", "--save")
    answers = run("inspect", "line.db", "checked/stain", "--json").rows
    assert [(row["passed"], row["threshold"]) for row in answers] == [(True, lenient["threshold"])] * 2
    assert "needs good parts in good/" in run("sign-off", "good", status=2).stderr

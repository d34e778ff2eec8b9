import csv
import io
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest

from lookalike import Gallery

LABELS = {"crazing": "=1+1", "patches": "<script>alert(1)", "scratches": "[bold]\x1b[2Jred"}


@pytest.fixture
def workspace(pictures, tmp_path):
    steel = pictures("steel")
    (tmp_path / "new").mkdir()
    for kind, label in LABELS.items():
        (tmp_path / "examples" / label).mkdir(parents=True)
        shutil.copy(steel[kind][0], tmp_path / "examples" / label / "1.jpg")
        shutil.copy(steel[kind][0], tmp_path / "new" / f"{kind}.jpg")
    shutil.copy(pictures("objects")["obj0000"][0], tmp_path / "new/stranger.jpg")
    return tmp_path


def test_the_demo_recognises_its_parts_and_rejects_its_strangers(cli):
    done = cli("demo", "--json")
    labels = {row["path"].removeprefix("new/").removesuffix(".jpg"): row["label"] for row in done.rows}
    assert labels == {kind: kind for kind in ("button", "chip", "gear", "key", "nut", "screw")} | {
        "leaf": None,
        "pencil": None,
    }
    assert "synthetic" in done.stderr and "lookalike recognize examples/ new/" in done.stderr


def test_bad_files_are_named_and_the_rest_keep_their_results(cli, workspace):
    (workspace / "new/empty.jpg").touch()
    (workspace / "new/half.jpg").write_bytes((workspace / "new/patches.jpg").read_bytes()[:2000])
    done = cli("recognize", "examples", "new", "--json", cwd=workspace, status=1)
    rows = {row["path"]: row for row in done.rows}
    assert {kind: rows[f"new/{kind}.jpg"]["label"] for kind in LABELS} == LABELS
    assert rows["new/stranger.jpg"]["label"] is None
    assert rows["new/crazing.jpg"]["candidates"][0]["example"]["path"].endswith("=1+1/1.jpg")
    assert "empty" in rows["new/empty.jpg"]["error"] and "truncated" in rows["new/half.jpg"]["error"]
    assert "half.jpg" in done.stderr and "rough" in done.stderr


def test_labels_stay_text_in_the_table_the_csv_and_the_report(cli, workspace):
    shutil.copy(workspace / "new/crazing.jpg", os.fsencode(workspace) + b"/new/z not utf-8 \xff.jpg")
    table = cli("recognize", "examples", "new", "--report", "sheet.html", cwd=workspace).stdout
    assert "[bold]\\x1b[2Jred" in table and "\x1b" not in table and "(unknown)" in table
    page = (workspace / "sheet.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page
    assert page.count('src="data:image/') == page.count("src=") == 5 * 4
    done = cli("recognize", "examples", "new", "--csv", "--check", cwd=workspace, status=3)
    labels = [row["label"] for row in csv.DictReader(io.StringIO(done.stdout))]
    assert (labels[0], labels[3]) == ("'=1+1", "")


def test_a_gallery_from_start_to_finish(cli, workspace, pictures):
    def run(*arguments, **options):
        return cli(*arguments, cwd=workspace, **options)

    assert "3 added" in run("add", "parts.db", "examples").stdout
    assert (
        "Conflict" in run("add", "parts.db", "new/crazing.jpg", "new/stranger.jpg", "--label", "toy", status=1).stderr
    )
    run("rename", "parts.db", "=1+1", "007")
    run("remove", "parts.db", LABELS["scratches"], "--example", "1")
    assert run("list", "parts.db", "--json").rows == [{"label": "007", "examples": 1}, {"label": "toy", "examples": 1}]
    assert [row["label"] for row in run("search", "parts.db", "new/stranger.jpg", "--json").rows] == ["toy", "007"]
    assert not run("verify", "new/crazing.jpg", "new/stranger.jpg", "--json", "--check", status=3).rows[0]["same"]
    assert run("sync", "parts.db", "examples", "--json").rows[0]["added"] == 2
    assert run("calibrate", "parts.db", "--false-accept-rate", "0.2", "--json").rows[0]["false_accept_rate"] == 0.2
    run("reembed", "parts.db", "--model", "dinov2-small-fast")
    assert Gallery(workspace / "parts.db").model.name == "dinov2-small-fast"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["list", "typo.db"], "does not exist"),
        (["recognize", "typo.db", "new"], "does not exist"),
        (["recognize", "new/crazing.jpg", "examples"], "gallery comes first"),
        (["recognize", "examples", "new", "--false-accept-rate", "5"], "give 0.05"),
        (["recognize", "examples", "new", "--report", "new/crazing.jpg"], "did not write it"),
        (["search", "examples", "postgresql://me:hunter2@127.0.0.1/parts"], "me:***@127"),
        (["add", "mysql://127.0.0.1/parts", "new"], "not supported"),
        (["add", "typo.db", "new", "--box", "1,2"], "four whole numbers"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_file(cli, workspace, arguments, cause):
    assert cause in cli(*arguments, cwd=workspace, status=2).stderr
    assert not (workspace / "typo.db").exists()


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_is_clean(data, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "lookalike", "add", tmp_path / "parts.db", data("steel")]
    environment = os.environ | {"LOOKALIKE_CACHE_MB": "0", "TERM": "xterm"}
    with subprocess.Popen(command, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while b"/600" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert b"Traceback" not in shown + os.read(ours, 65536)
    os.close(ours)
    assert sum(Gallery(tmp_path / "parts.db").labels().values()) < 600

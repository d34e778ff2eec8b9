import csv
import io
import os
import pty
import re
import shutil
import signal
import subprocess
import sys

import pytest

from lookalike import Gallery

LABELS = {"crazing": "=1+1", "patches": "<script>alert(1)", "scratches": "[bold]\x1b[2Jred"}
LIGHT = ("--model", "dinov2-small")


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


def test_the_demo_recognises_its_parts_and_rejects_its_strangers(run):
    done = run("demo", "--json", *LIGHT)
    labels = {row["path"].removeprefix("new/").removesuffix(".jpg"): row["label"] for row in done.rows}
    assert labels == {kind: kind for kind in ("button", "chip", "gear", "key", "nut", "screw")} | {
        "leaf": None,
        "pencil": None,
    }
    assert "synthetic" in done.stderr and "lookalike recognize examples/ new/" in done.stderr


def test_bad_files_are_named_and_the_rest_keep_their_results(run, workspace):
    (workspace / "new/empty.jpg").touch()
    (workspace / "new/half.jpg").write_bytes((workspace / "new/patches.jpg").read_bytes()[:2000])
    done = run("recognize", "examples", "new", "--json", *LIGHT, status=1)
    rows = {row["path"]: row for row in done.rows}
    assert {kind: rows[f"new/{kind}.jpg"]["label"] for kind in LABELS} == LABELS
    assert rows["new/stranger.jpg"]["label"] is None
    assert rows["new/crazing.jpg"]["candidates"][0]["example"]["path"].endswith("=1+1/1.jpg")
    assert "empty" in rows["new/empty.jpg"]["error"] and "truncated" in rows["new/half.jpg"]["error"]
    assert "half.jpg" in done.stderr and "rough" not in done.stderr


def test_labels_stay_text_in_the_table_the_csv_and_the_report(cli, workspace):
    shutil.copy(workspace / "new/crazing.jpg", os.fsencode(workspace) + b"/new/z not utf-8 \xff.jpg")
    table = cli("recognize", "examples", "new", "--report", "sheet.html", *LIGHT, cwd=workspace).stdout
    assert "[bold]\\x1b[2Jred" in table and "\x1b" not in table and "(unknown)" in table
    page = (workspace / "sheet.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page
    assert page.count('src="data:image/') == page.count("src=") == 5 * 4
    done = cli("recognize", "examples", "new", "--csv", "--check", *LIGHT, cwd=workspace, status=3)
    labels = [row["label"] for row in csv.DictReader(io.StringIO(done.stdout))]
    assert (labels[0], labels[3]) == ("'=1+1", "")


def test_a_details_name_stays_text_in_a_header_and_is_read_back(run, workspace):
    (workspace / "list.csv").write_text("path,label,=1+1,\x1b[31mred\nnew/crazing.jpg,nut,x,y\n")
    run("add", "parts.db", "list.csv", *LIGHT)
    asked = ["parts.db", "new/crazing.jpg"]
    for command in (["recognize", *asked, "--closed-set"], ["search", *asked], ["list", "parts.db", "--examples"]):
        assert "\x1b" not in run(*command).stdout
        printed = run(*command, "--csv").stdout
        assert {"'=1+1", "'\\x1b[31mred"} < set(next(csv.reader(io.StringIO(printed))))
    (workspace / "again.csv").write_text(printed)
    run("add", "again.db", "again.csv", *LIGHT)
    assert Gallery(workspace / "again.db").details("nut") == {"=1+1": "x", "\x1b[31mred": "y"}


def test_a_list_of_pairs_is_counted_and_an_unreadable_pair_keeps_its_row(run, workspace):
    (workspace / "new/empty.jpg").touch()
    pairs = [f"new/crazing.jpg,new/{other}.jpg,1" for other in ("crazing", "stranger", "empty")]
    (workspace / "pairs.csv").write_text("\n".join(["first,second,same", *pairs]))
    done = run("verify", "--pairs", "pairs.csv", "--gallery", "examples", *LIGHT, status=1)
    assert "3 pairs: 1 different, 1 same, 1 unreadable. 1 of 2 agree with the list." in done.stderr
    assert done.stdout.splitlines()[-1].endswith("empty.jpg     (unreadable)")


def test_a_gallery_from_start_to_finish(run, workspace):
    assert "3 added" in run("add", "parts.db", "examples", *LIGHT).stdout
    assert (
        "Conflict" in run("add", "parts.db", "new/crazing.jpg", "new/stranger.jpg", "--label", "toy", status=1).stderr
    )
    run("rename", "parts.db", "=1+1", "007")
    run("remove", "parts.db", LABELS["scratches"], "--example", "1")
    assert run("list", "parts.db", "--json").rows == [{"label": "007", "examples": 1}, {"label": "toy", "examples": 1}]
    assert [row["label"] for row in run("search", "parts.db", "new/stranger.jpg", "--json").rows] == ["toy", "007"]
    assert not run("verify", "new/crazing.jpg", "new/stranger.jpg", "--json", "--check", *LIGHT, status=3).rows[0][
        "same"
    ]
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
        (["recognize", "examples", "new", "--false-accept-rate", "5", *LIGHT], "give 0.05"),
        (["recognize", "examples", "new", "--report", "new/crazing.jpg"], "did not write it"),
        (["search", "examples", "postgresql://me:hunter2@127.0.0.1/parts", *LIGHT], "me:***@127"),
        (["add", "mysql://127.0.0.1/parts", "new"], "not supported"),
        (["add", "typo.db", "new", "--box", "1,2"], "four whole numbers"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_file(run, workspace, arguments, cause):
    assert cause in run(*arguments, status=2).stderr
    assert not (workspace / "typo.db").exists()


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_is_clean(data, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "lookalike", "add", tmp_path / "parts.db", data("steel"), *LIGHT]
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


@pytest.mark.parametrize("words", [(), ("add",), ("history",)])
def test_the_help_shows_no_python_types(run, words):
    assert not re.search(r"<(str|bool|int|path|list)", run(*words, "--help").stdout)

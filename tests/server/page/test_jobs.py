"""Inspecting, finding and sorting, and each job's demo."""

import io
import json
import re
import zipfile

import pytest
from playwright.sync_api import expect
from server.page.gestures import (
    Gate,
    agree,
    choose,
    control,
    download,
    download_csv,
    drag,
    drop_folder,
    give,
    laid_out,
    message,
    press,
    refuse_once,
    summary,
    tab_to,
)

from lookalike import Region
from lookalike.datasets.synthetic import draw_tray
from lookalike.inspection.synthetic import draw_board


def try_demo(page, job):
    page.get_by_role("article", name=job).get_by_role("link", name="Try the demo").click()


def test_parts_are_inspected_and_corrected_by_keyboard(visit, serve, empty, inspector, tmp_path):
    boards = {"1": (1,), "2": (2,), "3": (3,), "scratched": (20, "scratch"), "stained": (21, "stain")}
    files = {name: tmp_path / f"{name}.png" for name in boards}
    for name, board in boards.items():
        draw_board(*board).save(files[name])
    page = visit(serve(empty, inspector), "inspect")
    verdict, keyboard = page.locator(".verdict"), page.keyboard
    give(page, "paste", files["scratched"])
    expect(page.get_by_role("dialog")).to_have_accessible_name("Keep 1 picture as good?")
    agree(page, "Keep as good")
    press(summary(page), "Undo")
    expect(message(page)).to_contain_text('Undone. Removed 1 example of "good".')
    choose(page, files["1"], files["2"], files["3"])
    expect(summary(page)).to_contain_text("3 taught")
    expect(page.get_by_role("group", name="Add parts to inspect")).to_be_visible()
    give(page, "drop", files["scratched"])
    expect(verdict.get_by_role("heading")).to_have_text("Fail")

    mark = page.get_by_role("button", name="Box 1:")
    width = mark.bounding_box()["width"]
    press(page, "Zoom in")
    assert mark.bounding_box()["width"] == pytest.approx(2 * width, abs=2)
    page.get_by_label("Show the heat map").check()
    expect(page.get_by_alt_text("Heat map").locator("visible=true")).to_have_js_property("naturalWidth", 384)
    for name in ("dent", "scratch"):
        tab_to(page, "Box 1")
        keyboard.type(f"\n{name}\n")
        expect(control(page, f"Box 1: {name}")).to_be_visible()
    assert inspector.labels() == {"good": 3, "scratch": 1}

    give(page, "drop", files["stained"])
    expect(verdict).to_contain_text("stained.png")
    press(page, "This is fine")
    expect(verdict.get_by_role("heading")).to_have_text("Pass")
    expect(message(page)).to_contain_text("stained.png looks defective")
    expect(summary(page)).to_have_text(re.compile("^1 passed, 1 failed"))
    rows = [(row["path"], row["passed"], row["defects"].split(";")[0]) for row in download_csv(page)]
    assert rows == [("stained.png", "true", ""), ("scratched.png", "false", "scratch")]
    tab_to(page, "Add a box")
    for key in ("Enter", "ArrowLeft", "Shift+ArrowDown", "Enter"):
        keyboard.press(key)
    keyboard.type("stain\n")
    expect(message(page)).to_contain_text('Removed 1 example of "good"; added 1 example of "stain".')


def test_the_camera_inspects_against_a_stored_rate(visit, serve, empty, inspector):
    inspector.add_good(draw_board(1), draw_board(2))
    page = visit(serve(empty, inspector))
    page.get_by_label("How many good parts may fail?").select_option(label="10%")
    expect(message(page)).to_contain_text("Changed the setting")
    expect(page.get_by_label("May parts lie at any angle?")).to_have_value("auto")
    control(page, "Camera").first.click()
    press(page, "Take the photo")
    expect(page.locator(".verdict").get_by_role("heading")).to_have_text("Fail")
    assert (inspector.settings.false_alarm_rate, inspector.settings.any_angle) == (0.1, None)


def test_one_box_finds_its_kind_and_corrections_reach_the_downloads(visit, serve, empty, tmp_path):
    tray, things = draw_tray({"nut": 4, "key": 1}, seed=2, size=(640, 480))
    tray.save(tmp_path / "tray.png")
    nut, key = (
        [edge / side for edge, side in zip(dict(things)[kind], tray.size * 2, strict=True)] for kind in ("nut", "key")
    )
    page = visit(serve(empty), "find")
    counts = page.get_by_role("table", name="Counts").get_by_role("row")
    give(page, "drop", tmp_path / "tray.png")
    drag(page, nut)
    page.keyboard.type("nut\n")
    expect(page.get_by_role("button", name="Box 4: nut")).to_be_visible()

    drag(page, key)
    page.keyboard.type("kye\n")
    page.get_by_role("button", name=re.compile(r"Box \d: kye")).press("Enter")
    refuse_once(page, "/v1/corrections")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    page.get_by_role("combobox").fill("keys")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("went wrong")
    assert empty.labels() == {"kye": 1, "nut": 1}
    page.get_by_role("application").press("ArrowRight")
    press(page, "Teach it")
    expect(counts).to_have_text(["nut4", "keys1"])
    empty.rename("keys", "key")
    expect(counts).to_have_text(["nut4", "key1"])
    assert empty.labels() == {"key": 1, "nut": 1}
    page.get_by_role("button", name=re.compile(r"Box \d: nut, \d+%")).first.click()
    press(page, "Not this")
    expect(page.get_by_text("It passes over 1 thing")).to_be_visible()
    press(page, "Forget…")
    agree(page, "Forget")
    expect(counts).to_have_text(["nut4", "key1"])
    page.get_by_role("button", name=re.compile(r"Box \d: nut$")).click()
    press(page, "Remove the box")
    expect(counts).to_have_text(["nut3", "key1"])
    assert empty.labels() == {"key": 1, "nut": 1}

    assert download_csv(page) == [{"path": "tray.png", "key": "1", "nut": "3", "error": ""}]
    coco = json.loads(download(page, "Download COCO annotations"))
    (left, top, width, height), *others = [each["bbox"] for each in coco["annotations"] if each["category_id"] == 1]
    assert ((left, top, left + width, top + height), others) == (pytest.approx(dict(things)["key"], abs=3), [])
    yolo = zipfile.ZipFile(io.BytesIO(download(page, "Download YOLO annotations")))
    assert sorted(line[0] for line in yolo.read("labels/tray.txt").decode().splitlines()) == list("0111")


def test_a_stopped_search_downloads_what_is_on_the_screen(visit, serve, empty, tmp_path):
    tray, things = draw_tray({"nut": 2}, seed=2, size=(320, 240))
    files = [tmp_path / f"{number}.png" for number in range(3)]
    for file in files:
        tray.save(file)
    empty.add("nut", Region(tray, things[0][1]))
    page = visit(serve(empty), "find")
    give(page, "drop", *files)
    expect(summary(page).get_by_role("status")).to_have_text("6 things in 3 photos.")
    gate = Gate(page, "/v1/find", passing=0)
    empty.rename("nut", "M8")
    press(page, "Stop")
    gate.open()
    expect(control(page, "2.png: No answer")).to_be_visible()
    assert [(row["M8"], bool(row["error"]), "nut" in row) for row in download_csv(page)][1:] == [
        ("2", False, False),
        ("", True, False),
    ]
    coco = json.loads(download(page, "Download COCO annotations"))
    assert ([category["name"] for category in coco["categories"]], len(coco["images"])) == (["M8"], 2)
    expect(message(page)).to_contain_text("leaves out 1 photo")


def test_a_pile_is_sorted_and_naming_a_group_teaches_it(visit, client, gallery, objects, tmp_path):
    counts = {0: 1, 1: 1, 5: 4, 10: 4}
    laid_out(tmp_path / "pile", {f"{n}/{view.name}": view for n in counts for view in objects[n][: counts[n]]})
    (tmp_path / "pile" / ".DS_Store").touch()
    page = visit(client, "sort")
    drop_folder(page, tmp_path / "pile")
    expect(summary(page).get_by_role("status")).to_have_text("2 under 2 labels, 8 unknown in 2 groups.")
    group = page.get_by_role("region", name="Group").filter(has=control(page, f"pile/5/{objects[5][0].name}"))
    press(group, f"pile/5/{objects[5][0].name}")
    group.get_by_role("button", name="Name group").click()
    page.keyboard.type("e\n")
    for view in objects[5][1:]:
        expect(control(page.get_by_role("region", name="e", exact=True), f"pile/5/{view.name}")).to_be_visible()
    expect(page.get_by_text("3 taught as “e”.")).to_be_visible()
    expect(control(page.get_by_role("region", name="Left out"), f"pile/5/{objects[5][0].name}")).to_be_visible()
    expect(page.locator(".stale")).to_have_count(0)
    assert gallery.labels()["e"] == 3
    found = {(row["path"].split("/")[1], row["label"], row["group"]) for row in download_csv(page)}
    assert found == {("0", "a", ""), ("1", "b", ""), ("5", "e", ""), ("5", "", ""), ("10", "", "1")}


def test_each_demo_starts_with_one_press_and_leaves_the_gallery_alone(visit, serve, empty):
    page = visit(serve(empty))
    outcomes = {
        "Name things": "3 recognised, 1 unknown.",
        "Spot defects": "1 passed, 3 failed.",
        "Find and count": "8 things in 1 photo.",
        "Sort a pile": "12 under 3 labels, 8 unknown in 2 groups.",
        "Check a match": "The same kind of thing",
    }
    for job, outcome in outcomes.items():
        try_demo(page, job)
        expect(page.get_by_text(outcome, exact=True)).to_be_visible()
        page.get_by_role("link", name="Leave the demo" if job == "Name things" else "all jobs").click()
        expect(page.get_by_text("This is a demo")).to_be_hidden()
    assert empty.labels() == {}

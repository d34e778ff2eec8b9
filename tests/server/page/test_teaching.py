"""Teaching and editing: nothing is stored or removed but what the user meant, and the page says what was."""

import re
import shutil

import pytest
from playwright.sync_api import expect
from server.page.gestures import (
    PHONE,
    Gate,
    control,
    drag,
    drop_folder,
    give,
    name_it,
    point,
    press,
    summary,
    swipe,
)


def test_a_box_is_drawn_by_pointer_and_by_keyboard(visit, serve, empty, objects):
    page = visit(serve(empty), "teach")
    give(page, "drop", objects[0][0])
    drag(page, (0.5, 0.25, 1.05, 1.05))
    name_it(page, "dragged")

    give(page, "drop", objects[0][0])
    expect(page.get_by_role("combobox")).to_be_focused()
    for key in ("Shift+Tab", "Enter", *["ArrowLeft"] * 13, *["Shift+ArrowDown"] * 13, *["Tab"] * 4):
        page.keyboard.press(key)
    page.keyboard.type("typed\n")
    expect(control(page, "Rename typed")).to_be_visible()
    boxes = {"dragged": (320, 120, 640, 480), "typed": (0, 120, 320, 480)}
    assert {e.label: e.box for e in empty.examples()} == {k: pytest.approx(box, abs=3) for k, box in boxes.items()}


def test_a_finger_scrolls_and_draws_only_on_purpose(visit, client, gallery, objects):
    page = visit(client, "teach", **PHONE)
    give(page, "drop", objects[4][0])
    swipe(page, point(page, 0.5, 0.9), point(page, 0.53, 0.1))
    page.wait_for_function("() => scrollY > 0")
    expect(page.get_by_role("application")).to_be_hidden()

    control(page, "Zoom in").tap()
    control(page, "Add a box").tap()
    swipe(page, point(page, 0.4, 0.4), point(page, 0.6, 0.6))
    name_it(page, "zoomed")
    assert gallery.examples("zoomed")[0].box == pytest.approx((256, 192, 384, 288), abs=4)


def test_folders_become_labels_and_one_summary_names_every_fault(visit, client, gallery, objects, tmp_path):
    files = {
        "e/1.jpg": objects[4][0],
        "e/wrong.jpg": objects[5][0],
        "e/of b.jpg": objects[1][0],
        "a/1.jpg": objects[0][0],
    }
    for name, file in files.items():
        (tmp_path / "given" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / "given" / name)
    for name in (".DS_Store", *(f"broken{number}.jpg" for number in range(5))):
        (tmp_path / "given" / "e" / name).touch()
    page = visit(client, "teach")
    drop_folder(page, tmp_path / "given")
    press(page, "given/e/wrong.jpg")
    press(page, "Leave this one out")
    press(page, "Teach these 8 as 2 labels")
    expect(summary(page).get_by_role("status")).to_have_text("1 taught, 1 already held, 6 pictures left out.")
    reasons = [f"broken{number}.jpg: It is empty" for number in range(5)] + ["It is already an example of “b”."]
    expect(summary(page).get_by_role("listitem")).to_contain_text(reasons)
    press(page, "Move it to e")
    expect(summary(page)).to_contain_text("1 taught, 1 moved, 1 already held, 5 pictures left out.")
    assert gallery.labels() == {"a": 1, "c": 1, "d": 1, "e": 2}

    drop_folder(page, tmp_path / "given" / "a")
    expect(page.get_by_role("combobox")).to_have_value("a")


def test_discarding_stops_a_slow_batch_and_says_what_was_stored(visit, serve, empty, objects):
    page = visit(serve(empty), "teach")
    gate = Gate(page, "/v1/examples", passing=3)
    give(page, "drop", *[views[0] for views in objects[:10]])
    page.get_by_role("combobox").fill("many")
    press(page, "Teach these 10")
    expect(summary(page)).to_contain_text("Teaching 4 of 10… 3 taught.")
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.3)

    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()

    press(page, "Discard")
    gate.open()
    expect(summary(page)).to_contain_text("5 taught, stopped with 5 to go.")
    assert empty.labels() == {"many": 5}


def test_the_camera_teaches_by_keyboard(visit, serve, empty):
    page = visit(serve(empty), "teach")
    control(page, "Camera").press("Enter")
    expect(control(page, "Take the photo")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("combobox")).to_be_focused()
    page.keyboard.type("seen\n")
    expect(control(page, "Rename seen")).to_be_visible()
    assert [example.path for example in empty.examples()] == ["camera-1.jpg"]


def test_names_are_sorted_found_and_hinted_at_however_they_are_spelt(visit, client, gallery, objects):
    for old, new in {"a": "Alpro-Fresh-Soy-Milk", "b": "Lemon", "c": "banana"}.items():
        gallery.rename(old, new)
    page = visit(client, "teach")
    expect(page.get_by_role("article")).to_contain_text(["Alpro", "banana", "d", "Lemon"])
    page.get_by_role("searchbox").fill("soy milk")
    expect(page.get_by_role("article")).to_have_text([re.compile("^Alpro")])
    give(page, "drop", objects[1][1])
    page.get_by_role("combobox").fill("lemon")
    press(page, "Use that")
    press(page, "Teach it")
    expect(summary(page)).to_contain_text("1 taught")
    assert gallery.labels()["Lemon"] == 2


def test_a_token_is_asked_for_in_plain_words_and_then_everything_is_edited(visit, serve, gallery):
    page = visit(serve(gallery, token="a-token-for-the-page"), "teach", waits=False)
    dialog = page.get_by_role("dialog").last
    page.get_by_label("Token", exact=True).press_sequentially("ä\n")
    expect(dialog).to_contain_text("That token is wrong")
    with page.expect_response("**/v1/state"):
        page.keyboard.type("wrong\n")
    expect(dialog).to_contain_text("That token is wrong")
    page.reload()
    expect(dialog).to_contain_text("Ask whoever started the server")
    page.keyboard.type("a-token-for-the-page\n")
    expect(page.get_by_alt_text("Example of a")).to_have_js_property("naturalWidth", 160)

    press(page, "Rename a")
    page.keyboard.type("b\n")
    press(dialog, "Merge")
    expect(control(page, "Rename b")).to_be_focused()
    control(page, "Example 4 of d").press("Enter")
    page.keyboard.type("../e\n")
    expect(control(page, "Rename ../e")).to_be_focused()
    press(page, "Describe c")
    page.keyboard.type("price")
    page.get_by_label("Text").press_sequentially("2.49\n")
    expect(page.get_by_role("article", name="c", exact=True)).to_contain_text("price2.49")
    press(page, "Example 1 of b")
    press(dialog, "Remove it")
    expect(page.get_by_text("3 labels, 3 examples")).to_be_visible()
    assert [(example.id, example.label) for example in gallery.examples()] == [(2, "b"), (3, "c"), (4, "../e")]
    assert gallery.details("c") == {"price": "2.49"}

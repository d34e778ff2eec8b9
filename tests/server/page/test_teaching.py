"""Teaching and editing: nothing is stored or removed but what the user meant, and the page says what was."""

import re

import pytest
from playwright.sync_api import expect
from server.page.gestures import (
    PHONE,
    Gate,
    agree,
    control,
    drag,
    drop_folder,
    give,
    laid_out,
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
    for key in ("Shift+Tab", "Enter", *["ArrowLeft"] * 13, *["Shift+ArrowDown"] * 13, "Enter"):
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
    laid_out(tmp_path / "given", files)
    for name in (".DS_Store", *(f"broken{number}.jpg" for number in range(5))):
        (tmp_path / "given" / "e" / name).touch()
    page = visit(client, "teach")
    drop_folder(page, tmp_path / "given")
    press(page, "given/e/wrong.jpg")
    press(page, "Leave this one out")
    press(page, "Teach these 8 as 2 labels")
    expect(summary(page).get_by_role("status")).to_have_text(
        "1 already held as “a”, 1 taught as “e”, 6 pictures left out."
    )
    reasons = [f"broken{number}.jpg: It is empty" for number in range(5)] + ["It is already an example of “b”."]
    expect(summary(page).get_by_role("listitem")).to_contain_text(reasons)
    press(page, "Move it from b")
    expect(summary(page)).to_contain_text("1 moved to “e”")
    assert gallery.labels() == {"a": 1, "c": 1, "d": 1, "e": 2}

    press(summary(page), "Undo")
    expect(page.get_by_text("4 labels, 4 examples")).to_be_visible()
    assert gallery.labels() == dict.fromkeys("abcd", 1)


def test_folders_of_one_name_never_share_a_label(visit, client, objects, tmp_path):
    laid_out(tmp_path, {"milk/day1/1.jpg": objects[4][0], "juice/day1/1.jpg": objects[5][0]})
    page = visit(client, "teach")
    for below, labels in {"": ["milk/day1", "juice/day1"], "day1": ["day1", "day1 (1)"]}.items():
        drop_folder(page, tmp_path / "milk" / below, tmp_path / "juice" / below)
        expect(control(page, "Teach these 2 as 2 labels")).to_be_visible()
        assert [field.input_value() for field in page.get_by_role("combobox").all()] == labels
        press(page, "Discard")
        expect(page.get_by_role("combobox")).to_have_count(0)


def test_a_batch_stays_in_view_and_goes_on_with_what_the_form_shows(visit, serve, empty, objects):
    page = visit(serve(empty), "teach", **PHONE)
    expect(control(page, "Choose a folder")).to_be_visible()
    gate = Gate(page, "/v1/examples", passing=3)
    give(page, "drop", *[views[0] for views in objects[:10]])
    page.get_by_role("combobox").fill("many")
    press(page, "Teach these 10")
    expect(summary(page)).to_contain_text("Teaching 4 of 10… 3 taught as “many”.")
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.3)
    page.evaluate("scrollTo(0, 300)")
    expect(page.get_by_role("progressbar")).to_be_in_viewport()

    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()

    press(page, "Stop")
    gate.open()
    expect(summary(page)).to_contain_text("5 taught as “many”, stopped with 5 to go.")
    page.get_by_role("combobox").fill("others")
    press(page, objects[6][0].name)
    press(page, "Leave this one out")
    gate = Gate(page, "/v1/examples", passing=0)
    press(page, "Go on")
    expect(summary(page)).to_contain_text("Teaching 1 of 4")
    press(page, "Discard")
    gate.open()
    expect(summary(page).get_by_role("status")).to_have_text("5 taught as “many”, 2 taught as “others”.")
    expect(control(page, "Go on")).to_be_hidden()
    assert {example.path for example in empty.examples("others")} == {objects[5][0].name, objects[7][0].name}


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
    page.get_by_role("radio", name="a").check()
    agree(page, "Merge")
    expect(control(page, "Rename a")).to_be_focused()
    control(page, "Example 4 of d").press("Enter")
    page.keyboard.type("../e\n")
    expect(control(page, "Rename ../e")).to_be_focused()
    press(page, "Describe c")
    page.keyboard.type("price")
    page.get_by_label("Text").press_sequentially("2.49\n")
    expect(page.get_by_role("article", name="c", exact=True)).to_contain_text("price2.49")
    press(page, "Example 1 of a")
    press(dialog, "Remove it")
    expect(page.get_by_text("3 labels, 3 examples")).to_be_visible()
    assert [(example.id, example.label) for example in gallery.examples()] == [(2, "a"), (3, "c"), (4, "../e")]
    assert gallery.details("c") == {"price": "2.49"}

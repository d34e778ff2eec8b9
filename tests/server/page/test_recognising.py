"""Recognising, comparing and checking up: answers that follow the gallery, in the page's own words."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect
from server.page.gestures import (
    PHONE,
    agree,
    choose,
    control,
    download_csv,
    give,
    go_to,
    name_it,
    press,
    recognise,
    refuse_once,
    summary,
)


def test_teach_three_recognise_one_see_an_unknown_and_teach_it(visit, serve, empty, objects):
    page, markup = visit(serve(empty)), "<script>alert(1)</script><img src=x>"
    expect(page.get_by_role("heading", level=1)).to_have_text("What do you want to do?")
    page.get_by_role("article", name="Name things").get_by_role("link", name="Start").click()
    expect(page.get_by_text("How to begin")).to_be_visible()
    choose(page, objects[0][0])
    name_it(page, "first")
    give(page, "paste", objects[5][0])
    name_it(page, markup)
    give(page, "drop", objects[10][0])
    name_it(page, "third")
    assert set(empty.labels()) == {"first", markup, "third"}

    go_to(page, "Recognise")
    known = recognise(page, objects[5][1])
    expect(known.get_by_role("heading")).to_have_text(markup)
    expect(known).to_contain_text(re.compile(r"\d+% chance"))
    press(known, "Why?")
    expect(page.get_by_role("dialog").get_by_alt_text("Heat map").first).to_have_js_property("naturalWidth", 512)
    page.keyboard.press("Escape")

    stranger, again = recognise(page, objects[15][0]), recognise(page, objects[15][1])
    expect(again.get_by_role("heading")).to_have_text("Unknown")
    press(stranger, "Name it…")
    page.keyboard.type("fourth\n")
    expect(stranger).to_contain_text("Taught")
    expect(again.get_by_role("heading")).to_have_text("fourth")
    expect(page.locator("body script, img[src=x]")).to_have_count(0)


def test_cards_are_corrected_asked_again_and_downloaded(visit, client, gallery, objects, tmp_path):
    gallery.set_details("b", {"price": "=1+1"})
    page = visit(client)
    (tmp_path / "bad.jpg").touch()
    give(page, "drop", tmp_path / "bad.jpg")
    expect(summary(page)).to_contain_text("bad.jpg: It is empty")
    card = recognise(page, objects[0][1])
    press(card, "Confirm")
    expect(card).to_contain_text("Taught")
    assert gallery.labels()["a"] == 2
    press(card, "Undo")
    press(card, "Confirm")
    expect(card).to_contain_text("Taught")
    gallery.remove_example(gallery.examples("a")[-1].id)
    expect(control(card, "Confirm")).to_be_visible()

    gallery.rename("a", "b", merge=True)
    expect(control(card, "Teach it as a")).to_be_hidden()
    expect(control(card, "Teach it as b")).to_be_visible()
    held = recognise(page, objects[2][0])
    press(held, "Teach it as d")
    expect(page.get_by_text('Moved examples from "c" to "d".')).to_be_visible()
    assert gallery.labels() == {"b": 2, "d": 2}

    gallery.calibrate(false_accept_rate=0.5)
    expect(card).to_contain_text("price=1+1")
    rows = {row["path"]: row for row in download_csv(page)}
    assert (rows[objects[0][1].name]["label"], rows[objects[0][1].name]["price"]) == ("b", "'=1+1")
    assert "is empty" in rows["bad.jpg"]["error"]


def test_a_batch_is_answered_as_its_pictures_are_and_is_retried_and_ordered(visit, client, gallery, objects):
    files = [*objects[0][1:], *objects[1][1:], *objects[2][1:], objects[15][0]]
    expected = {file.name: gallery.recognize(file) for file in files}
    page = visit(client)
    refuse_once(page, "/v1/recognize")
    give(page, "drop", *files)
    expect(summary(page)).to_contain_text("1 picture left out")
    press(page, "Try again")
    expect(page.get_by_role("button", name="Why?")).to_have_count(10)
    refuse_once(page, "/v1/recognize-many")
    gallery.set_details("d", {"sku": "1"})
    expect(page.get_by_role("alert")).to_contain_text("Some pictures have no answer")
    assert all(row["error"] and not row["label"] for row in download_csv(page))
    press(page, "Try again")
    expect(page.get_by_role("button", name="Why?")).to_have_count(10)
    for row in download_csv(page):
        answer = expected[row["path"]]
        assert (row["label"] or None, float(row["confidence"])) == (answer.label, pytest.approx(answer.confidence))
    expect(page.get_by_role("main")).not_to_contain_text("rough", use_inner_text=True)
    counts = re.findall(r"lookalike_recognitions_total\S+ (\S+)", client.get("/metrics").text)
    assert sum(map(float, counts)) == 10  # though each was asked about twice

    page.get_by_label("Doubtful first").check()
    expect(page.get_by_role("article").first).to_have_accessible_name(objects[15][0].name)
    press(page, "Clear")
    agree(page, "Cancel")
    expect(page.get_by_role("article")).to_have_count(10)


def test_cropping_a_picture_asks_again(visit, client, objects, tmp_path):
    scene = Image.open(objects[0][1]).resize((1280, 960))
    scene.paste(Image.open(objects[1][0]), (320, 240))
    scene.save(tmp_path / "scene.jpg")
    page = visit(client)
    card = recognise(page, tmp_path / "scene.jpg")
    press(card, "Crop…")
    press(page, "Add a box")
    press(page, "Recognise")
    expect(card.get_by_role("heading")).to_have_text("b")


def test_on_a_phone_names_are_whole_pictures_are_compared_and_controls_named(visit, serve, gallery, inspector, objects):
    milks = ["Arla-Ecological-Medium-Fat-Milk", "Arla-Medium-Fat-Milk", "Arla-Standard-Milk", "long" * 30]
    for old, new in zip("abcd", milks, strict=True):
        gallery.rename(old, new)
    page = visit(serve(gallery, inspector), **PHONE)
    names = recognise(page, objects[0][1]).locator(".name")
    expect(names).to_have_count(3)
    assert names.evaluate_all("(names) => names.every((name) => name.scrollWidth <= name.clientWidth)")

    go_to(page, "Compare")
    give(page, "drop", objects[0][1], objects[0][0])
    expect(page.get_by_role("heading", name="The same kind of thing")).to_be_visible()
    give(page, "paste", objects[15][0])
    expect(page.get_by_role("heading", name="Not alike enough")).to_be_visible()
    for claim, verdict in {milks[0]: "It is", milks[2]: "It does not pass as"}.items():
        page.get_by_role("combobox").fill(claim)
        control(page, "Check").tap()
        expect(page.get_by_role("heading", name=f"{verdict} {claim}")).to_be_visible()
    expect(page.get_by_role("group", name="Add the first picture").get_by_role("paragraph")).to_be_visible()

    for view in page.get_by_role("navigation").get_by_role("link").all_inner_texts():
        go_to(page, view)
        controls = page.locator("body").aria_snapshot()
        assert not re.findall(r"- (?:button|link|\w*box|slider|radio|group)(?! \")(?::|$| \[).*", controls, re.M), view
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_check_up_offers_actions_and_the_rate_is_saved_only_when_asked(visit, client, gallery, objects):
    gallery.add("a again", objects[0][1])
    gallery.add("b", objects[1][1])
    gallery.calibrate(use_names=False)
    page = visit(client, "check-up")
    expect(page.get_by_text("Too few labels have a second picture")).to_be_visible()
    page.get_by_role("button", name="They are the same: merge a").first.click()
    agree(page, "Merge")
    expect(page.get_by_text("4 labels, 6 examples")).to_be_visible()

    expect(page.locator("#firmness")).to_have_text("Rough")
    page.get_by_role("slider").press("ArrowRight")
    give(page, "drop", *[view for views in objects[10:] for view in views[:2]])
    press(page, "Calibrate")
    expect(page.get_by_text("It is calibrated on 20 pictures.")).to_be_visible()
    expect(page.locator("#firmness")).to_have_text("Firm")
    expect(page.locator("#rate-shown")).to_have_text("10%")
    press(page, "Remove the calibration")
    expect(page.locator("#firmness")).to_have_text("Rough")
    assert gallery.threshold().false_accept_rate == 0.05 and gallery.stored_state().settings["use_names"] is False
    press(page, "Use this rate")
    expect(page.get_by_text("Not in use yet")).to_be_hidden()
    with page.expect_response("**/v1/calibrate"):
        page.get_by_label("What does a label stand for?").select_option("kinds")
    assert (gallery.threshold().false_accept_rate, gallery.threshold().labels_are) == (0.1, "kinds")

    give(page, "drop", *[view for views in objects[:4] for view in views[2:]], objects[2][1], objects[3][1])
    press(page, "Calibrate")
    expect(page.get_by_text("look like things that it has been taught")).to_be_visible()

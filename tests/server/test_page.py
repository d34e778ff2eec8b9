"""The web page in a real headless Chromium."""

import base64
import os
import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from lookalike import Region

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --use-fake-device-for-media-stream --use-fake-ui-for-media-stream"
)
PATIENCE_MS = 90_000
GIVE = """([kind, files]) => {
    const data = new DataTransfer();
    const decoded = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt());
    for (const [name, text] of files) data.items.add(new File([decoded(text)], name));
    const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    document.body.dispatchEvent(kind === "drop" ? new DragEvent(kind, options) : new ClipboardEvent(kind, options));
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS.split())
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, serve):
    """Opens a gallery's page, and fails if it throws, breaks its content policy or asks another address."""
    faults = []

    def open_page(gallery, view="", token=None, **options):
        url = serve(gallery, token=token).url
        page = browser.new_page(**options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((url, "blob:", "data:")) or faults.append(sent.url))
        page.goto(f"{url}/#{view}")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


def give(page, kind, *files):
    """Drop or paste files."""
    page.evaluate(GIVE, [kind, [(file.name, base64.b64encode(file.read_bytes()).decode()) for file in files]])


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def choose(page, file):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose pictures")
    chooser.value.set_files(file)


def name_it(page, label):
    page.get_by_label("What is it?").fill(label)
    press(page, "Teach it")
    expect(page.get_by_role("button", name=f"Rename {label}")).to_be_visible()


def recognise(page, file):
    give(page, "drop", file)
    return page.get_by_role("article", name=file.name).first


def test_teach_three_recognise_one_see_an_unknown_and_teach_it(visit, empty, objects):
    page, markup = visit(empty), "<script>alert(1)</script><img src=x>"
    expect(page.get_by_text("How to begin")).to_be_visible()
    choose(page, objects[0][0])
    name_it(page, "first")
    give(page, "paste", objects[5][0])
    name_it(page, markup)
    give(page, "drop", objects[10][0])
    name_it(page, "third")
    assert set(empty.labels()) == {"first", markup, "third"}

    page.get_by_role("link", name="Recognise").click()
    known = recognise(page, objects[5][1])
    expect(known.get_by_role("heading")).to_have_text(markup)
    expect(known).to_contain_text(re.compile(r"\d+% chance"))
    press(known, "Why?")
    expect(page.get_by_role("dialog").get_by_alt_text("Heat map").first).to_have_js_property("naturalWidth", 512)
    page.keyboard.press("Escape")

    stranger = recognise(page, objects[15][0])
    expect(stranger.get_by_role("heading")).to_have_text("Unknown")
    press(stranger, "Name it…")
    page.keyboard.type("fourth\n")
    expect(stranger).to_contain_text("Taught")
    expect(recognise(page, objects[15][1]).get_by_role("heading")).to_have_text("fourth")
    expect(page.locator("body script, img[src=x]")).to_have_count(0)


def test_confirming_undoing_correcting_and_a_bad_file(visit, gallery, objects, tmp_path):
    page = visit(gallery)
    expect(page.get_by_role("heading", name="Recognise")).to_be_visible()
    (tmp_path / "bad.jpg").touch()
    expect(recognise(page, tmp_path / "bad.jpg")).to_contain_text("bad.jpg is empty")
    card = recognise(page, objects[0][1])
    press(card, "Confirm")
    expect(card).to_contain_text("Taught")
    assert gallery.labels()["a"] == 2
    press(card, "Undo")
    expect(card.get_by_role("button", name="Confirm")).to_be_visible()
    runner_up = gallery.recognize(objects[0][1]).candidates[1].label
    press(card, f"Teach it as {runner_up}")
    expect(card).to_contain_text("Taught")
    assert gallery.labels() == dict.fromkeys("abcd", 1) | {runner_up: 2}


def test_a_box_is_drawn_by_pointer_and_by_keyboard(visit, empty, objects):
    page = visit(empty, "teach")
    give(page, "drop", objects[0][0])
    canvas = page.get_by_role("application")
    expect(canvas).to_have_attribute("style", re.compile("width"))
    left, top, width, height = canvas.bounding_box().values()
    page.mouse.move(left + width / 2, top + height / 4)
    page.mouse.down()
    page.mouse.move(left + width + 20, top + height + 20)
    page.mouse.up()
    name_it(page, "dragged")

    give(page, "drop", objects[0][0])
    expect(page.get_by_label("What is it?")).to_be_focused()
    for key in ("Shift+Tab", "Enter", *["ArrowLeft"] * 13, *["Shift+ArrowDown"] * 13, "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("typed\n")
    expect(page.get_by_role("button", name="Rename typed")).to_be_visible()
    for label, box in {"dragged": (320, 120, 640, 480), "typed": (0, 120, 320, 480)}.items():
        (match,) = empty.search(Region(objects[0][0], box), top=1)
        assert (match.label, match.score) == (label, pytest.approx(1, abs=0.02))


def test_cropping_a_picture_asks_again(visit, gallery, objects, tmp_path):
    scene = Image.open(objects[0][1]).resize((1280, 960))
    scene.paste(Image.open(objects[1][0]), (320, 240))
    scene.save(tmp_path / "scene.jpg")
    page = visit(gallery)
    expect(page.get_by_role("heading", name="Recognise")).to_be_visible()
    card = recognise(page, tmp_path / "scene.jpg")
    press(card, "Crop…")
    press(page, "Add a box")
    press(page, "Recognise")
    expect(card.get_by_alt_text("Your picture")).to_have_js_property("naturalWidth", 640)
    expect(card.get_by_role("heading")).to_have_text("b")


def test_a_dropped_folder_is_recognised_without_its_clutter(visit, gallery, objects, tmp_path):
    folder = shutil.copytree(objects[0][0].parent, tmp_path / "dropped" / "inner").parent
    (folder / ".DS_Store").touch()
    page = visit(gallery)
    expect(page.get_by_role("heading", name="Recognise")).to_be_visible()
    devtools, data = page.context.new_cdp_session(page), {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": data})
    expect(page.get_by_role("button", name="Why?")).to_have_count(4)
    expect(page.get_by_role("article")).to_have_count(4)


def test_the_webcam_teaches(visit, empty):
    page = visit(empty)
    press(page, "Camera")
    press(page, "Take the photo")
    name_it(page, "seen")
    assert [example.path for example in empty.examples()] == ["camera.jpg"]


def test_labels_and_examples_are_renamed_merged_and_removed_behind_a_token(visit, gallery):
    page = visit(gallery, "teach", token="a-token-for-the-page")
    dialog = page.get_by_role("dialog").last
    page.get_by_label("Token", exact=True).fill("wrong")
    press(dialog, "Open")
    expect(dialog).to_contain_text("That token is wrong")
    page.keyboard.type("a-token-for-the-page\n")
    expect(page.get_by_alt_text("Example of a")).to_have_js_property("naturalWidth", 160)

    press(page, "Rename a")
    page.keyboard.type("b\n")
    press(dialog, "Merge")
    expect(page.get_by_text("3 labels, 4 examples")).to_be_visible()
    press(page, "Remove c")
    press(dialog, "Remove")
    expect(page.get_by_text("2 labels, 3 examples")).to_be_visible()
    press(page, "Example 4 of d")
    page.keyboard.type("../e\n")
    expect(page.get_by_role("button", name="Rename ../e")).to_be_visible()
    press(page, "Example 1 of b")
    press(dialog, "Remove it")
    press(dialog, "Remove")
    expect(page.get_by_text("2 labels, 2 examples")).to_be_visible()
    assert [(example.id, example.label) for example in gallery.examples()] == [(2, "b"), (4, "../e")]


def test_compare_and_check_up_on_a_phone(visit, gallery, objects):
    gallery.add("a again " + "long" * 30, objects[0][1])
    page = visit(gallery, "compare", viewport={"width": 360, "height": 700}, has_touch=True)
    give(page, "drop", objects[0][0], objects[0][1])
    expect(page.get_by_role("heading", name="The same kind of thing")).to_be_visible()
    give(page, "paste", objects[15][0])
    expect(page.get_by_role("heading", name="Not alike enough")).to_be_visible()

    page.get_by_role("link", name="Check-up").tap()
    expect(page.get_by_role("heading", name=re.compile("^a (again long+.* )?and a"))).to_be_visible()
    expect(page.locator("#firmness")).to_have_text("Rough")
    page.get_by_role("slider").press("ArrowRight")
    with page.expect_response("**/v1/calibrate"):
        press(page, "Use this rate")
    assert gallery.threshold().false_accept_rate == 0.1
    give(page, "drop", *[view for views in objects[10:] for view in views[:2]])
    press(page, "Calibrate")
    expect(page.locator("#firmness")).to_have_text("Firm")

    for view in ("Teach", "Recognise", "Compare", "Check-up"):
        page.get_by_role("link", name=view, exact=True).tap()
        expect(page.get_by_role("heading", name=view, exact=True)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360

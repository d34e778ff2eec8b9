"""What a user does on the page."""

import base64
import csv
import io
import shutil

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
_GIVE = """([kind, files]) => {
    const data = new DataTransfer();
    const decoded = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt());
    for (const [name, text] of files) data.items.add(new File([decoded(text)], name));
    const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    document.body.dispatchEvent(kind === "drop" ? new DragEvent(kind, options) : new ClipboardEvent(kind, options));
}"""


def give(page, kind, *files):
    """Drop or paste files."""
    page.evaluate(_GIVE, [kind, [(file.name, base64.b64encode(file.read_bytes()).decode()) for file in files]])


def drop_folder(page, *folders):
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, folders)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": data})


def control(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    control(within, name).click()


def agree(page, name):
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def message(page):
    return page.locator("#messages")


def tab_to(page, name):
    """Press Tab until the control whose name starts so has the focus."""
    focused = "() => document.activeElement.ariaLabel ?? document.activeElement.textContent"
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate(focused).startswith(name):
            return
    raise AssertionError(f"Tab does not reach {name}")


def laid_out(folder, files):
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / name)
    return folder


def refuse_once(page, path):
    """The server fails the next request to a route."""
    failure = {"status": 500, "json": {"error": "Something went wrong.", "code": "internal"}}
    page.route(f"**{path}", lambda route: route.fulfill(**failure), times=1)


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.get_by_role("heading", name=view, exact=True)).to_be_focused()


def choose(page, *files):
    with page.expect_file_chooser() as chooser:
        control(page, "Choose pictures").first.click()
    chooser.value.set_files(files)


def name_it(page, label):
    page.get_by_role("combobox", name="What is it?").fill(label)
    press(page, "Teach it")
    expect(control(page, f"Rename {label}")).to_be_visible()


def recognise(page, file):
    give(page, "drop", file)
    return page.get_by_role("article", name=file.name).first


def summary(page):
    """Of the view's first batch."""
    return page.locator(".batch:visible").first


def point(page, x, y):
    """The place on the screen of a point of the picture on show, which is given as shares."""
    canvas = page.locator(".canvas:visible")
    expect(canvas.locator("img").first).not_to_have_attribute("alt", "")
    canvas.scroll_into_view_if_needed()
    left, top, width, height = canvas.bounding_box().values()
    return left + x * width, top + y * height


def drag(page, box):
    start, end = point(page, *box[:2]), point(page, *box[2:])
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()


def swipe(page, start, end):
    """With a real finger, as far as the browser can tell."""
    devtools = page.context.new_cdp_session(page)
    for step in range(6):
        x, y = (first + (last - first) * step / 5 for first, last in zip(start, end, strict=True))
        touch = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        devtools.send("Input.dispatchTouchEvent", touch)
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path().read_bytes()


def download_csv(page):
    return list(csv.DictReader(io.StringIO(download(page, "Download CSV").decode("utf-8-sig"))))


class Gate:
    """A slow link: lets `passing` uploads to a route through, and holds the rest until it is opened."""

    def __init__(self, page, path, passing):
        self._passing, self._held = passing, []
        page.route(f"**{path}", self._arrive)

    def _arrive(self, route):
        self._passing -= 1
        route.continue_() if self._passing >= 0 else self._held.append(route)

    def open(self):
        self._passing = float("inf")
        while self._held:
            self._held.pop().continue_()

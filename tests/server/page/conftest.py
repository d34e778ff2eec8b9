"""The web page in a real headless browser."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --use-fake-device-for-media-stream --use-fake-ui-for-media-stream"
)
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")  # the first is the lightest
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def playwright():
    """Not for the session: its event loop would stay in the way of other tests' loops."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    return playwright.chromium.launch(executable_path=program, args=FLAGS.split())


@pytest.fixture
def visit(browser, serve):
    """Opens a client's page, and fails if it throws, breaks its content policy or asks another address."""
    faults = []

    def open_page(client, view="", waits=True, **options):
        url, page = client.url, browser.new_page(**options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: is_fault(message) and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((url, "blob:", "data:")) or faults.append(sent.url))
        page.goto(f"{url}/#{view}")
        if waits:
            expect(page.get_by_role("heading", level=1)).to_be_visible()
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


def is_fault(message):
    """The page logs its own bugs. The browser also logs each refused request, which the page handles."""
    return message.type == "error" and not message.text.startswith("Failed to load resource")

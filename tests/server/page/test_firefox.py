"""The main path in a stock Firefox, over WebDriver BiDi. Playwright drives only its own build of Firefox."""

import json
import os
import re
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

PATIENCE = 120  # seconds
ENTER = "\ue007"


class Firefox:
    def __init__(self, socket):
        self._socket, self.faults = socket, []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def _call(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def find(self, selector, text=""):
        """Wait for an element that is on show and holds this text."""
        script = f"""[...document.querySelectorAll({json.dumps(selector)})]
            .find((each) => each.checkVisibility() && each.textContent.includes({json.dumps(text)}))"""
        deadline = time.monotonic() + PATIENCE
        while (found := self._evaluate(script))["type"] != "node":
            assert time.monotonic() < deadline, (self.faults, self._evaluate("document.body.innerText"))
            time.sleep(0.3)
        return {"sharedId": found["sharedId"]}

    def _evaluate(self, script):
        return self._call("script.evaluate", expression=script, target={"context": self._tab}, awaitPromise=False)[
            "result"
        ]

    def choose(self, *files):
        chooser = self._evaluate("document.querySelector('section:not([hidden]) input[type=file]')")
        self._call("input.setFiles", context=self._tab, element=chooser, files=list(map(str, files)))

    def press(self, element, start=(0, 0), end=(0, 0)):
        """Places are pixels from the element's middle."""
        origin = {"type": "element", "element": element}
        first, last = ({"type": "pointerMove", "x": x, "y": y, "origin": origin} for x, y in (start, end))
        self._act("pointer", [first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0}])

    def type(self, text):
        self._act("key", [{"type": step, "value": letter} for letter in text for step in ("keyDown", "keyUp")])

    def _act(self, device, steps):
        self._call(
            "input.performActions", context=self._tab, actions=[{"type": device, "id": device, "actions": steps}]
        )


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("firefox is not on PATH")
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile" / "user.js").write_text('user_pref("network.dns.disabled", true);')  # it stays on loopback
    command = [program, "--headless", "--no-remote", "--profile", tmp_path / "profile", "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found.group() for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE, ping_interval=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_teach_recognise_undo_review_and_inspect(firefox, serve, gallery, objects):
    url = serve(gallery).url
    firefox.open(f"{url}/#teach")
    firefox.find("h1", "Teach")
    firefox.choose(objects[5][0])
    firefox.find(".canvas > img[alt$='.jpg']")
    firefox.press(firefox.find(".canvas"), (-170, -130), (170, 130))
    firefox.press(firefox.find("#teach-groups input"))
    firefox.type(f"boxed{ENTER}")
    firefox.find("h3", "boxed")
    assert gallery.examples("boxed")[0].box

    firefox.press(firefox.find("nav a", "Recognise"))
    firefox.find("h1", "Recognise")
    firefox.choose(objects[5][1])
    firefox.find(".result h2", "boxed")
    firefox.press(firefox.find("button", "Confirm"))
    firefox.find(".taught")
    assert gallery.labels()["boxed"] == 2
    firefox.choose(objects[15][0])
    firefox.find(".result h2", "Unknown")
    firefox.press(firefox.find("button", "Clear"))
    firefox.press(firefox.find("dialog button", "Clear"))

    firefox.press(firefox.find("nav a", "Review"))
    firefox.find(".review")
    firefox.type("n")
    firefox.find("dialog input")
    firefox.type(f"reviewed{ENTER}")
    firefox.find("#review-work p", "No answer is in doubt")
    firefox.press(firefox.find("nav a", "Recent"))
    firefox.find(".trend h2", "Unknown: 50%")
    firefox.press(firefox.find("nav a", "History"))
    firefox.press(firefox.find(".edits button"))
    firefox.find("#messages p", 'Undone. Removed 1 example of "reviewed".')

    firefox.open(f"{url}/?demo=inspect#inspect")
    firefox.find(".verdict h2", "Fail")
    firefox.find("button.mark")
    assert not firefox.faults

"""A new user's first visit, as the real command serves it, with the face model's weights on a hub on loopback."""

import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect
from server.page.gestures import agree, control, give, go_to, name_it, press

from lookalike import Gallery
from lookalike.models.faces.networks import SFACE

WEIGHTS = Path(os.environ["LOOKALIKE_WEIGHTS"])


@pytest.fixture
def hub():
    """It pauses after 5 MB of a file, until its event `resumed` is set."""
    if not (WEIGHTS / SFACE.name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{WEIGHTS} has no face weights; set LOOKALIKE_WEIGHTS")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = (WEIGHTS / self.path.rpartition("/")[2]).read_bytes()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content[:5_000_000])
            if rest := content[5_000_000:]:
                server.resumed.wait(120)
                self.wfile.write(rest)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.resumed = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.resumed.set()
        server.shutdown()


def test_people_are_chosen_downloaded_named_in_a_group_and_erased(visit, launch, hub, pictures, tmp_path):
    people, group = list(pictures("faces").values()), Image.new("RGB", (330, 132), "grey")
    for place, photos in enumerate(people[:3]):
        group.paste(Image.open(photos[1]), (10 + 108 * place, 10))
    group.save(tmp_path / "group.png")
    places = dict.fromkeys(("HF_HUB_CACHE", "LOOKALIKE_CACHE"), str(tmp_path / "cache"))
    env = os.environ | places | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "LOOKALIKE_WEIGHTS": ""}
    _, client = launch(tmp_path / "people.db", env=env)
    page = visit(client)
    page.get_by_role("button", name="People").click()
    agree(page, "Use the face model")
    expect(page.get_by_role("progressbar")).to_have_accessible_name(re.compile("sface, once: 5 of 11 MB"))
    hub.resumed.set()
    expect(page.get_by_text("The model is ready.")).to_be_visible()
    assert Gallery(tmp_path / "people.db").model.name == "faces"

    go_to(page, "Teach")
    give(page, "drop", people[0][0])
    name_it(page, "Ana")
    expect(page.get_by_role("button", name="People")).to_be_hidden()
    assert client.put("/v1/model", json={"subject": "things"}).json()["code"] == "model_chosen"
    go_to(page, "Recognise")
    give(page, "drop", tmp_path / "group.png")
    press(page, "Open it in Find")
    counts = page.get_by_role("table", name="Counts").get_by_role("row")
    expect(counts).to_have_text(["Unknown2", "Ana1"])
    page.get_by_role("button", name=re.compile(r"Box \d: Unknown")).first.click()
    page.get_by_role("combobox").fill("Benedict")
    press(page, "Teach it")
    expect(counts.filter(has_text="Benedict1")).to_be_visible()
    go_to(page, "Recent")
    expect(page.get_by_text("Answers about people are not kept")).to_be_visible()

    go_to(page, "Teach")
    press(page, "Remove Benedict")
    agree(page, "Erase for good")
    expect(control(page, "Remove Benedict")).to_be_hidden()
    assert b"Benedict" not in (tmp_path / "people.db").read_bytes()

"""What is still there after a restart: the history, the recent answers and their review, and the backup."""

import numpy as np
import onnx
from playwright.sync_api import expect
from server.page.gestures import agree, control, download, download_csv, give, go_to, message, press, summary

from lookalike import Gallery


def test_any_edit_is_undone_after_a_restart_and_erasing_asks_and_leaves_nothing(
    visit, serve, client, gallery, objects, tmp_path
):
    gallery.add("a", objects[0][1])
    page = visit(client, "teach")
    press(page, "Remove a")
    agree(page, "Remove")
    expect(control(page, "Undo")).to_be_focused()
    go_to(page, "Sort")
    expect(control(page, "Undo")).to_be_visible()
    gallery.add("b", objects[0][1])
    client.stop()

    page = visit(serve(Gallery(gallery.location)), "history")
    press(page, 'Undo: Removed 2 examples of "a".')
    expect(message(page)).to_contain_text('Partly undone. Brought back 1 example of "a".')
    expect(message(page)).to_contain_text('the same picture is now example 6 of "b"')
    expect(page.get_by_role("listitem").filter(has_text="partly undone")).to_have_count(1)
    (tmp_path / "backup.db").write_bytes(download(page, "Download a backup"))
    assert Gallery(tmp_path / "backup.db").examples() == gallery.examples()
    assert onnx.load_from_string(download(page, "Download as ONNX")).graph.input[0].name == "image"

    go_to(page, "Teach")
    press(page, "Remove a")
    press(page, "Erase for good…")
    expect(page.get_by_role("dialog")).to_contain_text("This cannot be undone")
    assert "a" in gallery.labels()
    agree(page, "Erase for good")
    go_to(page, "History")
    expect(page.get_by_role("main").get_by_role("listitem")).to_have_count(2)
    assert not any('"a"' in edit.summary for edit in gallery.history())
    press(page, "Erase the history…")
    agree(page, "Erase for good")
    expect(page.get_by_text("No edits yet.").first).to_be_visible()


def test_answers_are_kept_filtered_reviewed_by_keyboard_and_erased(visit, serve, client, gallery, objects):
    page = visit(client)
    give(page, "drop", objects[0][0], objects[10][0], *objects[15][:3])
    expect(summary(page).get_by_role("status")).to_have_text("1 recognised, 4 unknown.")
    client.stop()

    page = visit(serve(Gallery(gallery.location)), "recent")
    expect(page.get_by_role("heading", name="Unknown: 80% 4 of 5")).to_be_visible()
    bars = page.locator(".trend .filled").evaluate_all("(bars) => bars.map((bar) => bar.title.match(/(\\d) of (\\d)/))")
    assert np.array(bars)[:, 1:].astype(int).sum(0).tolist() == [4, 5]
    page.get_by_label("Outcome").select_option("recognised")
    assert [(row["path"], row["label"]) for row in download_csv(page)] == [(objects[0][0].name, "a")]
    press(page, "Erase these…")
    agree(page, "Erase for good")
    expect(page.get_by_text("0 of 4 answers")).to_be_visible()

    go_to(page, "Review")
    card, keyboard = page.get_by_role("article"), page.keyboard

    def key(letter, outcome):
        expect(page.locator("[aria-busy=true]:visible")).to_have_count(0)
        keyboard.press(letter)
        expect(page.get_by_text(outcome).locator("visible=true")).to_be_visible()

    expect(card).to_contain_text("4 answers in doubt")
    key("1", "Added 1 example")
    key("u", "Undone.")
    assert gallery.labels() == dict.fromkeys("abcd", 1)
    key("n", "Cancel")
    keyboard.type("sixteenth\n")
    expect(card).to_have_accessible_name(objects[10][0].name)  # one name has settled the three views of one object
    key("s", "No answer is in doubt")
    press(page, "Offer the 1 skipped again")
    expect(card).to_have_accessible_name(objects[10][0].name)
    assert gallery.labels()["sixteenth"] == 1

"""The page follows its gallery, whoever changes it, and waits out a server, a database or a disk that fails."""

import os
import resource

from playwright.sync_api import expect
from server.page.gestures import Gate, agree, control, give, go_to, message, name_it, press, recognise, summary

from lookalike import Gallery


def test_two_clients_see_each_other_and_neither_loses_an_edit(visit, client, gallery, objects):
    gallery.set_details("b", {"sku": "4711", "price": "1"})
    page = visit(client, "teach")
    dialog = page.get_by_role("dialog")
    press(page, "Remove a")
    expect(dialog).to_contain_text("Its 1 example can be brought back")
    gallery.add("a", *objects[0][1:3])
    agree(page, "Remove")
    expect(message(page)).to_contain_text('Removed 1 example of "a".')
    assert gallery.labels()["a"] == 2

    press(page, "Describe b")
    gallery.update_details("b", {"shelf": "4", "price": "2"})
    page.get_by_label("Text").nth(1).fill("3")
    name, text = dialog.get_by_label("Name").last, dialog.get_by_label("Text").last
    faults = {
        ("size", ""): "has no text",
        ("", "M8"): "has no name",
        ("sku", "M8"): "Two rows",
        ("size", "M8"): "to “2”",
    }
    for row, fault in faults.items():
        name.fill(row[0])
        text.fill(row[1])
        press(dialog, "Save")
        expect(dialog.get_by_role("alert")).to_contain_text(fault)
    agree(page, "Save")
    assert gallery.details("b") == {"sku": "4711", "price": "3", "shelf": "4", "size": "M8"}


def test_a_batch_outlasts_a_restart_and_another_gallery_replaces_all(visit, serve, client, gallery, model, objects):
    page = visit(client, "recognise")
    gate = Gate(page, "/v1/recognize", passing=2)
    give(page, "drop", *[view for views in objects[:3] for view in views[:2]])
    expect(summary(page)).to_contain_text("Reading 3 of 6")
    client.stop()
    gate.open()
    expect(page.get_by_role("alert")).to_contain_text("Your work waits")
    go_to(page, "Check-up")
    client = serve(gallery, port=client.port)
    expect(page.get_by_role("heading", name="How well it does")).to_be_visible()
    go_to(page, "Recognise")
    expect(page.get_by_role("button", name="Why?")).to_have_count(6)
    expect(page.get_by_role("alert")).to_have_count(0)

    go_to(page, "Teach")
    thumbnail = page.get_by_role("article", name="a", exact=True).get_by_alt_text("Example of a")
    before = thumbnail.get_attribute("src")
    other = Gallery(model=model)
    other.add("a", objects[5][0])
    client.stop()
    serve(other, port=client.port)
    expect(page.get_by_text("1 label, 1 example")).to_be_visible()
    expect(thumbnail).not_to_have_attribute("src", before)


def test_a_postgresql_gallery_is_taught_and_outlasts_its_database(visit, serve, postgres, model, objects):
    with Gallery(postgres.new_database(), model=model) as gallery:
        page = visit(serve(gallery), "teach")
        give(page, "drop", objects[0][0])
        name_it(page, "first")
        postgres.control("stop")
        try:
            expect(page.get_by_role("alert")).to_contain_text("cannot be")
            expect(page.get_by_role("alert")).not_to_contain_text("127.0.0.1")
            give(page, "drop", objects[5][0])
            page.get_by_role("combobox").fill("second")
            press(page, "Teach it")
        finally:
            postgres.control("start")
        expect(control(page, "Rename second")).to_be_visible()
        go_to(page, "Recognise")
        expect(recognise(page, objects[5][1]).get_by_role("heading")).to_have_text("second")
        go_to(page, "Recent")
        expect(page.get_by_alt_text(objects[5][1].name).last).to_have_js_property("naturalWidth", 160)
        go_to(page, "History")
        press(page, 'Undo: Added 1 example of "second".')
        expect(page.get_by_text("1 label, 1 example")).to_be_visible()


def test_on_a_full_disk_it_still_answers_and_teaching_can_be_tried_again(visit, launch, gallery, objects, tmp_path):
    process, client = launch(gallery.location, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    (large := tmp_path / "large.jpg").write_bytes(objects[4][1].read_bytes() + bytes(2 << 20))  # spooled to a file
    page, limits = visit(client), resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    expect(recognise(page, objects[0][1]).get_by_role("heading")).to_have_text("a")
    go_to(page, "Teach")
    give(page, "drop", objects[4][0], large)
    page.get_by_role("combobox").fill("e")
    press(page, "Teach these 2")
    expect(summary(page).get_by_role("listitem")).to_contain_text(["disk is full"] * 2)
    assert "e" not in gallery.labels()

    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
    press(page, "Try again")
    expect(summary(page).get_by_role("status")).to_have_text("2 taught as “e”.")
    assert gallery.labels()["e"] == 2

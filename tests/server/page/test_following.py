"""The page follows its gallery, whoever changes it, and waits out a server or a database that goes away."""

from playwright.sync_api import expect
from server.page.gestures import Gate, control, give, go_to, name_it, press, recognise, summary

from lookalike import Gallery


def test_two_clients_see_each_other_and_only_what_was_agreed_to_is_removed(visit, client, gallery, objects):
    gallery.set_details("b", {"sku": "4711"})
    first, second = visit(client, "teach"), visit(client, "teach")
    press(first, "Remove a")
    expect(first.get_by_role("dialog")).to_contain_text("Its 1 example will be forgotten")
    give(second, "drop", *objects[0][1:3])
    second.get_by_role("combobox").fill("a")
    press(second, "Teach these 2")
    expect(first.get_by_text("4 labels, 6 examples")).to_be_visible()
    press(first.get_by_role("dialog"), "Remove")
    expect(first.get_by_text("Removed 1 example of a, which still has 2.")).to_be_visible()
    assert {example.path for example in gallery.examples("a")} == {file.name for file in objects[0][1:3]}

    press(second, "Remove b")
    press(second.get_by_role("dialog"), "Remove")
    expect(control(first, "Remove b")).to_be_hidden()
    expect(control(second, "Undo")).to_be_focused()
    second.keyboard.press("Enter")
    expect(first.get_by_role("article", name="b", exact=True)).to_contain_text("sku4711")


def test_a_batch_outlasts_a_restart_and_another_gallery_replaces_all(visit, serve, client, gallery, model, objects):
    page = visit(client, "recognise")
    gate = Gate(page, "/v1/embed", passing=2)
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

from concurrent.futures import ThreadPoolExecutor

import pytest

from lookalike import Gallery


@pytest.mark.parametrize("prefix", ["/v1", "/v1/inspector"])
def test_each_edit_is_named_listed_and_undone_by_another_server(serve, gallery, inspector, objects, prefix):
    client, nut = serve(gallery, inspector), {"label": "nut"}

    def shown():
        return client.get(f"{prefix}/labels").json(), client.get(f"{prefix}/examples").json()

    edits = [
        lambda: client.upload(f"{prefix}/examples", label="nut", file=objects[9][:2]),
        lambda: client.put(f"{prefix}/labels/details", params=nut, json={"sku": "1", "size": "M8"}),
        lambda: client.patch(f"{prefix}/labels/details", params=nut, json={"sku": None, "price": "2"}),
        lambda: client.patch(f"{prefix}/examples/{shown()[1][-1]['id']}", json={"label": "bolt"}),
        lambda: client.patch(f"{prefix}/labels", params=nut, json={"label": "bolt", "merge": True}),
        lambda: client.post(f"{prefix}/removals", json={"label": "bolt", "examples": list(range(9))}),
    ]
    made = [(shown(), int(edit().headers["Lookalike-Edit"])) for edit in edits]
    assert made[3][0][0][-1]["details"] == {"size": "M8", "price": "2"}
    client = serve(gallery, inspector)
    listed = client.get(f"{prefix}/history", params={"limit": 6}).json()
    assert [edit["action"] for edit in listed] == ["remove", "merge", "relabel", "describe", "describe", "add"]
    assert client.delete(f"{prefix}/removals/{made[0][1]}").json()["code"] == "cannot_undo"  # it is no removal
    for before, edit in reversed(made):
        assert client.post(f"{prefix}/history/{edit}/undo").json()["left"] == [] and shown() == before
    assert client.post(f"{prefix}/history/{edit}/undo").status_code == 404
    assert client.delete(f"{prefix}/history").ok and client.get(f"{prefix}/history").json() == []


def test_delete_erases_for_good(client, gallery):
    assert client.delete("/v1/labels", params={"label": "a"}).ok and client.delete("/v1/examples/2").ok
    assert [edit["summary"] for edit in client.get("/v1/history").json()] == ["Added 2 examples of several labels."]
    assert not gallery._store.removed()


def test_requests_that_share_a_batch_are_one_edit(client, gallery, objects):
    batch = {"Lookalike-Batch": "sixteen-or-more-letters"}
    answers = [client.upload("/v1/examples", batch, label="e", file=view) for view in objects[4]]
    (edit,) = {answer.headers["Lookalike-Edit"] for answer in answers}
    assert client.post(f"/v1/history/{edit}/undo").json()["summary"] == 'Removed 4 examples of "e".'


def test_a_correction_replaces_what_it_contradicts_and_a_failed_one_loses_nothing(serve, empty, inspector, objects):
    client = serve(empty, inspector)

    def correct(prefix="/v1", **fields):
        return client.upload(f"{prefix}/corrections", file=objects[0][0], **fields)

    correct(label="tray")
    correct(label="bolt", box="300,0,400,100")
    correct(label="nit", box="0,0,100,100")
    nut = correct(label="nut", box="5,5,100,100").json()["example"]["id"]
    assert correct(label="nut", box="0,0,9999,9", replaces=nut).status_code == 422
    assert empty.labels() == {"bolt": 1, "nut": 1, "tray": 1}
    edit = correct(box="100,100,200,200", replaces=nut).headers["Lookalike-Edit"]
    assert (list(empty.labels()), len(empty.counterexamples())) == (["bolt", "tray"], 1)
    empty.undo(int(edit))
    assert client.get("/v1/examples", params={"id": [nut, 999]}).json()[0]["label"] == "nut"
    assert empty.counterexamples() == []

    steps = [("good", None), ("dent", "0,0,200,200"), ("scratch", "50,50,90,90"), ("Good", None)]
    for label, box in steps:
        correct("/v1/inspector", label=label, **({"box": box} if box else {}))
        assert inspector.labels() == {label.lower(): 1}


def test_sixteen_clients_teach_ask_and_undo_at_once(serve, location, model, objects):
    gallery = Gallery(location, model=model)
    gallery.add("shared", objects[19][0])
    servers = [serve(gallery), serve(Gallery(location))]

    def work(number):
        with type(servers[0])(servers[number % 2].url) as client:
            client.hooks["response"].append(lambda answer, **_: answer.raise_for_status())
            stays, goes = (client.upload("/v1/examples", label=number, file=view) for view in objects[number][:2])
            client.upload("/v1/recognize", {"Lookalike-Keep": "true"}, file=objects[number][1])
            client.patch("/v1/labels/details?label=shared", json={str(number): "seen"})
            client.post(f"/v1/history/{goes.headers['Lookalike-Edit']}/undo")
            ids = [example["id"] for example in stays.json()["examples"]]
            removal = client.post("/v1/removals", json={"label": str(number), "examples": ids}).json()
            client.get("/v1/review")
            client.delete(f"/v1/removals/{removal['id']}")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    assert {e.label: e.path for e in gallery.examples()[1:]} == {str(n): objects[n][0].name for n in range(16)}
    assert len(gallery.examples()) == 17 and len(gallery.details("shared")) == len(gallery.recent.all()) == 16

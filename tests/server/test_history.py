from concurrent.futures import ThreadPoolExecutor

import numpy as np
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


def test_sixteen_clients_edit_and_undo_at_once(serve, location, model):
    gallery = Gallery(location, model=model)
    gallery.add_vectors([*map(str, range(16)), "shared"], np.eye(model.dimension)[:17])
    servers = [serve(gallery), serve(Gallery(location))]

    def work(number):
        with type(servers[0])(servers[number % 2].url) as client:
            removal = client.post("/v1/removals", json={"label": str(number), "examples": [number + 1]}).json()
            assert client.patch("/v1/labels/details?label=shared", json={str(number): "seen"}).ok
            return client.delete(f"/v1/removals/{removal['id']}").json()[0]["id"]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(work, range(16))) == list(range(1, 17))
    assert len(gallery.labels()) == 17 and len(gallery.details("shared")) == 16

"""Every edit can be undone, in any order and by anyone, and nothing is lost on the way."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from lookalike import Gallery, Inspector, Region
from lookalike.collection import enrolment
from lookalike.collection.stores import Role, history
from lookalike.errors import InputError, NotFoundError


def everything(gallery):
    store = gallery._store
    pictures = [picture for role in get_args(Role) for picture in store.pictures(role)]
    contents = store.vectors(pictures).tobytes(), store.copies([picture.id for picture in pictures])
    return pictures, contents, gallery.all_details(), store.state().settings


def latest(gallery):
    return gallery.history(1)[0]


EDITS = {
    "add": (lambda g, noise: g.add("key", *noise[10:12]), 'Added 2 examples of "key".'),
    "add_vectors": (lambda g, _: g.add_vectors(["a", "b"], np.eye(48)[:2]), "Added 2 examples of several labels."),
    "remove": (lambda g, _: g.remove("nut"), 'Removed 2 examples of "nut"; changed the details of "nut".'),
    "remove_example": (lambda g, _: g.remove_example(1), 'Removed 1 example of "nut".'),
    "rename": (lambda g, _: g.rename("nut", "hex"), 'Renamed "nut" to "hex"'),
    "merge": (lambda g, _: g.rename("nut", "bolt", merge=True), 'Merged "nut" into "bolt"'),
    "relabel": (lambda g, _: g.relabel_example(3, "nut"), 'Moved examples from "bolt" to "nut"'),
    "describe": (lambda g, _: g.set_details("nut", {}), 'Changed the details of "nut".'),
    "counterexample": (lambda g, noise: g.add_counterexample(noise[9]), "Added 1 counterexample."),
    "calibrate": (lambda g, noise: g.calibrate(unknown=list(noise[20:30]), labels_are="kinds"), "Added 10 unknown"),
    "rate": (lambda g, _: g.calibrate(false_accept_rate=0.2), 'Changed the setting "false_accept_rate" to 0.2.'),
}


def test_each_edit_is_described_undone_after_a_restart_and_redone(gallery, location, noise):
    for name, (edit, summary) in EDITS.items():
        before, last = everything(gallery), latest(gallery).id
        edit(gallery, noise)
        after, entry = everything(gallery), latest(gallery)
        assert summary.lower() in entry.summary.lower() and entry.id == last + 1 and after != before, name
        with Gallery(location) as restarted:
            assert restarted.undo().left == () and everything(gallery) == before, name
            restarted.undo(latest(gallery).id)
            assert everything(gallery) == after and gallery.history(1, before=entry.id + 1) == [entry], name
            assert restarted.undo().edit == entry.id and everything(gallery) == before, name


def random_steps(seed):
    chance = random.Random(seed)
    actions = ["add", "add", "remove", "drop", "merge", "move", "describe", "known", "undo", "undo"]
    return [(chance.choice(actions), *chance.choices("abc", k=2), chance.randint(1, 6)) for _ in range(40)]


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_and_undos_in_any_order_unwind_through_every_earlier_state(tiny, noise, seed):
    gallery, states = Gallery(model=tiny), []
    for action, label, other, number in random_steps(seed):
        before, last = everything(gallery), gallery.history(1)
        ids = [example.id for example in gallery.examples()] or [0]
        with contextlib.suppress(NotFoundError):
            match action:
                case "add":
                    gallery.add(label, noise[number])
                case "known":
                    gallery._add("known", [(label, noise[number])], False, None)
                case "remove":
                    gallery.remove(label)
                case "drop":
                    gallery.remove_example(ids[number % len(ids)])
                case "merge":
                    gallery.rename(label, other, merge=True)
                case "move":
                    gallery.relabel_example(ids[number % len(ids)], other)
                case "describe":
                    gallery.update_details(label, {other: str(number)})
                case "undo":
                    gallery.undo(last[0].id - number + 1 if last else None)
        assert gallery.all_details().keys() <= gallery.labels().keys()
        if [edit.id for edit in gallery.history(1)] != [edit.id for edit in last]:
            states.append((latest(gallery).id, before))
        else:
            assert everything(gallery) == before
    for edit, before in reversed(states):
        gallery._store.execute("UPDATE edits SET state = 'done' WHERE id = ?", [edit])  # even one undone unseen
        assert gallery.undo(edit).left == () and everything(gallery) == before


def test_merging_and_moving_a_last_example_keep_every_detail(gallery, caplog):
    gallery.relabel_example(3, "nut")
    assert gallery.all_details() == {"nut": {"sku": "1", "size": "M8", "sku (bolt)": "2", "price": "3"}}
    assert '"sku (bolt)"' in caplog.text
    gallery.undo()
    gallery.rename("nut", "bolt", merge=True)
    assert gallery.all_details() == {"bolt": {"sku": "2", "price": "3", "sku (nut)": "1", "size": "M8"}}


def test_an_older_edit_is_undone_under_the_names_of_today(gallery, noise):
    gallery.remove_example(1)
    removal = latest(gallery).id
    gallery.rename("nut", "bolt", merge=True)
    merge = latest(gallery).id
    gallery.rename("bolt", "screw")
    gallery.add("screw", noise[5])
    gallery.update_details("screw", {"price": "4"})
    assert [(example.id, example.label) for example in gallery.undo(removal).restored] == [(1, "screw")]
    assert gallery.undo(merge).left == ()
    assert gallery.labels() == {"nut": 2, "screw": 2}
    assert gallery.all_details() == {"nut": {"sku": "1", "size": "M8"}, "screw": {"sku": "2", "price": "4"}}


def test_what_cannot_come_back_is_named_and_waits(gallery, noise):
    gallery.remove("nut")
    removal = latest(gallery).id
    (again,) = gallery.add("bolt", noise[0]).added
    undone = gallery.undo(removal)
    assert [example.id for example in undone.restored] == [2] and 'back 1 example of "nut"' in undone.summary
    assert len(undone.left) == 1 and 'example 1 of "nut"' in undone.left[0] and f"example {again.id}" in undone.left[0]
    assert gallery.history(1, before=removal + 1)[0].state == "partly undone"
    gallery.remove_example(again.id)
    assert [example.id for example in gallery.undo(removal).restored] == [1]
    with pytest.raises(NotFoundError) as caught:
        gallery.undo(removal)
    assert caught.value.code == "cannot_undo"


def test_two_editors_of_details_keep_each_others_changes(gallery, location):
    gallery.update_details("nut", {"sku": "9", "size": None, "colour": "red"})
    first = latest(gallery).id
    Gallery(location).update_details("nut", {"price": "5", "colour": "blue"})
    assert gallery.details("nut") == {"sku": "9", "colour": "blue", "price": "5"}
    assert gallery.undo(first).left == ('The detail "colour" of "nut" has been changed since.',)
    assert gallery.details("nut") == {"sku": "1", "size": "M8", "colour": "blue", "price": "5"}
    gallery.update_details("nut", {"a": "x" * 60_000})
    with pytest.raises(InputError, match="limit"):
        gallery.update_details("nut", {"b": "x" * 60_000})
    assert "b" not in gallery.details("nut")


def test_a_removal_is_undone_after_a_change_of_model_which_is_undone_too(gallery, tiny, other_model, noise):
    gallery.add_vectors(["bare"], np.eye(48)[:1])
    gallery.remove("bare")
    bare = latest(gallery).id
    gallery.remove("bolt")
    gallery.reembed(other_model)
    switch = latest(gallery).id
    restored = gallery.undo(bare + 1).restored
    np.testing.assert_allclose(gallery.vectors(restored), other_model.embed(noise[2:3]), atol=1e-6)
    assert "vector of another model" in gallery.undo(bare).left[0] and "bare" not in gallery.labels()
    assert gallery.undo(switch).left == () and gallery.model.fingerprint == tiny.fingerprint
    assert (gallery.vectors(gallery.undo(bare).restored) == np.eye(48)[:1]).all()


def test_an_add_of_many_commits_and_a_sync_are_one_edit_each(gallery, noise, tmp_path, monkeypatch):
    monkeypatch.setattr(enrolment, "_PICTURES_PER_COMMIT", 2)
    for number in range(10, 15):
        (tmp_path / "keys/key").mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise[number]).save(tmp_path / f"keys/key/{number}.png")
    gallery.add_folder(tmp_path / "keys")
    assert latest(gallery).summary == 'Added 5 examples of "key".'
    before = everything(gallery)
    Image.fromarray(noise[20]).save(tmp_path / "keys/key/10.png")
    (tmp_path / "keys/key").rename(tmp_path / "keys/lock")
    gallery.sync(tmp_path / "keys")
    assert gallery.undo().left == () and everything(gallery) == before


def test_an_inspectors_settings_and_boxes_are_undone_one_by_one(location, model, noise):
    inspector = Inspector(location, model=model)
    inspector.add_defect("hole", Region(noise[0], (2, 2, 20, 20)))
    inspector.configure(any_angle=True)
    inspector.configure(false_alarm_rate=0.2)
    rate = latest(inspector).id
    inspector.configure(any_angle=False)
    inspector.remove("hole")
    assert inspector.undo(rate).left == ()
    assert (inspector.settings.false_alarm_rate, inspector.settings.any_angle) == (0.05, False)
    assert inspector.undo().restored[0].box == (2, 2, 20, 20)
    assert inspector._store.photo(inspector._store.pictures("example")[0].photo)


def test_the_history_is_bounded_and_its_oldest_edit_still_comes_back(gallery, monkeypatch):
    monkeypatch.setattr(history, "MOST_EDITS", 3)
    gallery.remove("nut")
    gallery.remove("bolt")
    assert len(gallery.history()) == 3
    gallery.set_details(gallery.undo().restored[0].label, {})
    assert [edit.id for edit in gallery.history()] == [7, 6, 5] and not gallery._store.removed()
    gallery.remove("bolt")
    monkeypatch.setattr(history, "MOST_DAYS", -1)
    assert gallery.undo().restored[0].id == 3 and gallery.labels() == {"bolt": 1} and not gallery.history()


def test_clients_that_edit_and_undo_at_once_lose_nothing_and_undo_once(gallery, location, tiny, noise):
    gallery.remove("nut")
    removal = latest(gallery).id

    def work(number):
        client = gallery if number % 2 else Gallery(location, model=tiny)
        client.add(f"own {number}", noise[10 + number])
        client.update_details("bolt", {str(number): "seen"})
        with client.editing() as edit:
            client.remove(f"own {number}")
        assert client.undo(edit.id).restored[0].label == f"own {number}"
        with contextlib.suppress(NotFoundError):
            return client.undo(removal)

    with ThreadPoolExecutor(8) as pool:
        assert len(list(filter(None, pool.map(work, range(8))))) == 1
    assert gallery.labels() == {"bolt": 1, "nut": 2} | {f"own {number}": 1 for number in range(8)}
    assert len(gallery.details("bolt")) == 10


def test_the_hook_runs_once_after_each_whole_edit(tiny, noise):
    class Watched(Gallery):
        def _after_edit(self):
            seen.append(self.labels())

    seen, gallery = [], Watched(model=tiny)
    gallery.add("nut", noise[0])
    gallery.remove("nut")
    gallery.undo()
    assert seen == [{"nut": 1}, {}, {"nut": 1}]


def test_the_commands(run, tiny, noise):
    Gallery("parts.db", model=tiny).add_labelled(zip(["nut", "\x1b[2J"], noise, strict=False))
    assert "--undo 2" in run("remove", "parts.db", "nut", "\x1b[2J").stderr
    assert [(row["id"], row["action"]) for row in run("history", "parts.db", "--json").rows] == [
        (2, "remove"),
        (1, "add"),
    ]
    assert run("history", "parts.db", "--undo").stdout == "Undid edit 2. Brought back 2 examples of several labels.\n"
    assert "undone" in run("history", "parts.db").stdout
    assert "no edit 2 left" in run("history", "parts.db", "--undo", "2", status=2).stderr
    assert "--undo" not in run("remove", "parts.db", "nut", "--erase").stderr
    listed = run("history", "parts.db").stdout
    assert "nut" not in listed and "\x1b" not in listed
    run("history", "parts.db", "--erase")
    assert run("history", "parts.db", "--json").rows == [] and len(Gallery("parts.db").labels()) == 1
    assert "does not exist" in run("history", "typo.db", "--undo", status=2).stderr

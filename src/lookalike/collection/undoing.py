"""Undo any edit by one rule: a value goes back to what it was, unless it has been changed since.

An undo is recorded like any other edit. So what it takes away stays in the history, and it can be undone too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lookalike.collection.stores import Store, StoredPicture
from lookalike.collection.stores.history import MOST_DAYS, MOST_EDITS, Change, Edit
from lookalike.errors import NotFoundError
from lookalike.reports.record import Record
from lookalike.results import Example


@dataclass(frozen=True)
class Undone(Record):
    edit: int
    """The id of the edit that was undone."""
    summary: str
    """What the undo changed, in a sentence."""
    restored: tuple[Example, ...]
    """The examples that came back, under their old ids."""
    left: tuple[str, ...]
    """What could not be put back, and why. The edit may be undone again once that is out of the way."""


def undo(store: Store, edit_id: int | None, reembed: Callable[[str], None]) -> Undone:
    """Undo an edit in one transaction. A change of model is first taken back by `reembed`, which takes many."""
    history = store.history
    with history.editing("undo") as undoing:
        with store.transaction():
            edit, model = _standing(store, edit_id), store.state().model
            switches = [change for change in history.changes(edit.id) if change.field == "model"]
        if switches and model and model.fingerprint == switches[0].became["fingerprint"]:
            edit_id = undoing.undoes = edit.id
            reembed(switches[0].was["reference"])
        with store.transaction(write=True):
            edit = _standing(store, edit_id)  # again, since another client may have come first
            undoing.undoes, changes = edit.id, _under_present_names(store, edit.id)
            restored, left = _revert_pictures(store, edit.id, changes)
            left += _revert_values(store, changes)
            history.mark_undone(edit.id, partly=bool(left))
            made = history.edits("token = ?", undoing.token)
            history.expire()
    return Undone(edit.id, made[0].summary if made else "Nothing changed.", tuple(restored), tuple(left))


def _standing(store: Store, edit_id: int | None) -> Edit:
    """With no id, undos are passed over, so that each call steps further back."""
    if edit_id is None:
        edits = store.history.edits("state = 'done' AND action != 'undo'", limit=1)
    else:
        edits = store.history.edits("state != 'undone' AND id = ?", edit_id) if abs(edit_id) < 2**63 else []
    if not edits:
        raise NotFoundError(
            f"{store.name} has no edit {'' if edit_id is None else f'{edit_id} '}left to undo. `lookalike history` "
            f"lists the last {MOST_EDITS:,} edits of the last {MOST_DAYS} days.",
            code="cannot_undo",
        )
    return edits[0]


def _under_present_names(store: Store, edit: int) -> list[Change]:
    """Return an edit's changes, with each label that was renamed or merged later under the name that it has now."""
    names: dict[str, str] = {}
    renames = store.history.renames(since=edit)
    for _, old, new in (rename for rename in renames if rename[0] > edit):
        names = {old: new} | {first: new if last == old else last for first, last in names.items()}
    # A name that this edit gave up is the one to go back to, even if another label has had it meanwhile.
    names |= {old: old for renaming, old, _ in renames if renaming == edit}

    def present(change: Change) -> Change:
        if change.field == "label":
            return change._replace(
                was=names.get(change.was, change.was), became=names.get(change.became, change.became)
            )
        is_details = change.field == "details"
        return change._replace(subject=names.get(change.subject, change.subject)) if is_details else change

    return list(map(present, store.history.changes(edit)))


def _revert_pictures(store: Store, edit: int, changes: list[Change]) -> tuple[list[Example], list[str]]:
    changes = [change for change in changes if change.field not in ("details", "setting", "model")]
    now = {picture.id: picture for picture in store.select("id IN ?", [int(change.subject) for change in changes])}
    wanted, left = dict(now), []
    for change in changes:
        if picture := wanted.get(int(change.subject)):  # else it was removed later, and has left the history
            name = change.field if change.field in ("label", "path") else "is_held"
            if getattr(picture, name) == change.became:
                wanted[picture.id] = picture._replace(**{name: change.was})
            elif getattr(picture, name) != change.was:
                left.append(f"The {name} of {picture.title} has been changed since.")
    returning = [picture for picture in wanted.values() if picture.is_held and not now[picture.id].is_held]
    for picture, obstacle in _obstacles(store, edit, returning, wanted):
        wanted[picture.id] = now[picture.id]
        left += [f"The removed {picture.title} stays in the history: {obstacle}."] if obstacle else []
    store.save(list(wanted.values()), alone=True)
    return [p.example for p in returning if p.role == "example" and wanted[p.id].is_held], left


def _obstacles(
    store: Store, edit: int, returning: list[StoredPicture], wanted: dict[int, StoredPicture]
) -> Iterator[tuple[StoredPicture, str | None]]:
    """Yield the pictures that cannot come back, with the reason, or None where the same is already in their place."""
    twins = (wanted.get(twin.id, twin) for twin in store.select("digest IN ?", [p.digest for p in returning]))
    ids, model = {picture.id for picture in returning}, store.state().model
    held = {(twin.digest, twin.role): twin for twin in twins if twin.is_held and twin.id not in ids}
    is_same_model = model and model.fingerprint == store.history.fingerprint(edit)
    stale = set() if is_same_model else {picture.id for picture in store.without_copies(removed=True)}
    for picture in returning:
        if (twin := held.get((picture.digest, picture.role))) is not None:
            yield picture, None if twin.label == picture.label else f"the same picture is now {twin.title}"
        elif picture.id in stale:
            yield picture, "it was added as a vector of another model"
        else:
            held[picture.digest, picture.role] = picture


def _revert_values(store: Store, changes: list[Change]) -> list[str]:
    """Put back details and settings, after the pictures, since only a label with examples has details."""
    labels, state, left = [change.subject for change in changes if change.field == "details"], store.state(), []
    details, enrolled = store.details(labels), store.enrolled(labels)
    for field, subject, _, was, became in changes:
        if field == "details" and subject in enrolled:
            details[subject], names = _reverted(details.get(subject, {}), was, became)
            left += [f'The detail "{name}" of "{subject}" has been changed since.' for name in names]
        elif field == "details" and was:
            left.append(f'The details of "{subject}" stay in the history: that label has no examples.')
        elif field == "setting":
            now = value = state.settings.get(subject)
            if isinstance(now, dict) and now != became:
                value, names = _reverted(now, was or {}, became or {})
            else:
                values, names = _reverted({subject: now}, {subject: was}, {subject: became})
                value = values.get(subject)
            store.set_setting(subject, value)
            left += [f'The setting "{name}" has been changed since.' for name in names]
        elif field == "model" and state.model and state.model.fingerprint != was["fingerprint"]:
            left.append("The model has been changed since.")
    store.set_details(details)
    return left


def _reverted(now: dict[str, Any], was: dict[str, Any], became: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return `now` with a change taken back name by name, and the names that keep a later value."""
    changed = [name for name in was | became if was.get(name) != became.get(name)]
    values = dict.fromkeys(was) | now  # in the old order
    values |= {name: was.get(name) for name in changed if now.get(name) == became.get(name)}
    kept = [name for name in changed if values.get(name) != was.get(name)]
    return {name: value for name, value in values.items() if value is not None}, kept

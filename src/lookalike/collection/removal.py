"""Removal that can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass

from lookalike.collection.collection import Collection
from lookalike.collection.enrolment import store_examples
from lookalike.collection.stores import ModelStamp, NewPicture, Role
from lookalike.collection.stores.records import LABELLED_ROLES
from lookalike.core.text import clean_label
from lookalike.results import Changes


@dataclass(frozen=True)
class Removed:
    """All that a removal took away. Its length is the number of examples."""

    model: ModelStamp | None
    examples: dict[Role, list[NewPicture]]
    calibration: dict[Role, list[NewPicture]]
    details: dict[str, dict[str, str]]

    def __len__(self) -> int:
        return sum(map(len, self.examples.values()))


def take_out(collection: Collection, example_ids: Sequence[int], *, label: str | None = None) -> Removed:
    """Remove, in one step, those of these examples that still exist.

    Args:
        collection: A gallery or an inspector.
        example_ids: The examples that the user agreed to remove.
        label: Spare those that are no longer under this label. If none is left under it, its calibration goes too.
    """
    store, label = collection._store, label and clean_label(label)
    with store.transaction(write=True):
        examples = [p for p in store.with_ids(example_ids) if label in (None, p.label)]
        is_emptied = label and examples and len(collection._listed(label)) == len(examples)
        others = [p for role in LABELLED_ROLES[1:] for p in store.pictures(role, label=label)] if is_emptied else []
        labels = list({picture.label for picture in examples})
        removed = Removed(store.state().model, store.contents(examples), store.contents(others), store.details(labels))
        store.delete(examples + others)
        for survivor in store.details(labels):
            del removed.details[survivor]
    return removed


def put_back(collection: Collection, removed: Removed) -> Changes:
    """Store what `take_out` returned again, under new ids. It is refused if the model has changed since."""
    if removed.model is None:
        return Changes()
    store = collection._store
    with store.transaction(write=True):
        parts = [store_examples(store, removed.model, pictures, role) for role, pictures in removed.examples.items()]
        for role, pictures in removed.calibration.items():
            store.insert(role, pictures, removed.model)
        store.add_details(removed.details)
    return Changes(
        added=tuple(example for part in parts for example in part.added),
        unchanged=sum(part.unchanged for part in parts),
        conflicts=tuple(conflict for part in parts for conflict in part.conflicts),
    )

"""What a front end reads to keep its own copy of a gallery or an inspector up to date."""

from dataclasses import dataclass

from lookalike.collection.collection import Collection
from lookalike.collection.stores import State
from lookalike.images import ImageSource, digest_of
from lookalike.results import Example


@dataclass(frozen=True)
class Label:
    label: str
    examples: int
    details: dict[str, str] | None = None
    """None where no label has any."""


def place_of(collection: Collection) -> str | None:
    """Return its file or its URL, with no password; None in memory."""
    return collection._store.identity


def state_of(collection: Collection) -> State:
    return collection._store.state()


def labels_of(collection: Collection) -> list[Label]:
    with collection._store.transaction():
        details = collection.all_details()
        counts = collection.labels()
    return [Label(label, count, details.get(label, {}) if details else None) for label, count in counts.items()]


def example_of(collection: Collection, image: ImageSource) -> Example | None:
    """Return the example that is this very picture, under whichever label."""
    digest = digest_of(image)
    held = collection._store.with_digests([digest]).get(digest)
    return held.example if held else None

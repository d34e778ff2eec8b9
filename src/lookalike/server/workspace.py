"""What a request works on: the served gallery and inspector, or a demo's."""

import hashlib
import secrets
from dataclasses import dataclass, field

import numpy as np

from lookalike.collection.collection import Collection
from lookalike.collection.stores import is_database_url
from lookalike.gallery import Gallery
from lookalike.inspection import Inspector
from lookalike.server.schemas import Status
from lookalike.server.settings import Settings


@dataclass(frozen=True)
class Workspace:
    gallery: Gallery
    inspector: Inspector | None = None
    name: str = field(default_factory=secrets.token_urlsafe)
    """Unguessable. It names a demo, and stands in for the place of a gallery in memory."""

    def status_of(self, collection: Collection, settings: Settings) -> Status:
        place, state = collection.location or self.name, collection.stored_state()
        # A file may be swapped between two runs. A database's several servers must give the same tokens.
        run = "" if is_database_url(place) else self.name
        model = state.model.fingerprint if state.model else ""
        biometric = (state.model or collection.model.manifest).biometric
        answers = settings.most_answers(biometric=biometric), collection.recent.latest()
        return Status(_token(place), _token(place + run + state.removals), state.revision, model, biometric, *answers)


def warm_up(gallery: Gallery) -> None:
    """A model that cannot be fetched or run fails now, and the first request is as quick as the others."""
    noise = np.random.default_rng().integers(0, 256, (32, 32, 3), np.uint8)  # never in the vector cache
    list(gallery.model.embed_each([noise]))  # which, unlike `embed`, lets the face model find no face
    if not gallery.is_empty():
        gallery.threshold()


def _token(text: str) -> str:
    """Tells places apart without naming them."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

"""Every query on pictures, vectors and labels, in SQL that both databases accept."""

import hashlib
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np

from lookalike.collection.stores.answers import RecentAnswers
from lookalike.collection.stores.database import Database
from lookalike.collection.stores.history import Change, History
from lookalike.collection.stores.records import (
    LABELLED_ROLES,
    EncodedPhoto,
    Kind,
    ModelStamp,
    NewPicture,
    Role,
    StoredPicture,
)
from lookalike.collection.stores.spellings import Spellings, respelt_details
from lookalike.core.arrays import Vectors
from lookalike.core.text import merged_details
from lookalike.errors import GalleryError
from lookalike.images import box_digest

logger = logging.getLogger(__name__)

# Hides the column from SQLite's planner, which would scan the label index rather than look up a few ids or digests.
_ROLE = "role || ''"
_PAGE = 4096
_LABELS_AT_ONCE = 64


class Store(Database):
    """The pictures of a gallery or an inspector. A subclass supplies the connection and the column types.

    Each write records itself in `history`. A removed picture's role is stored with its id appended, so no query by
    role meets it, and the same picture can be added again.
    """

    def __init__(self, kind: Kind | None) -> None:
        super().__init__(kind)
        self.history = History(self)
        self.recent = RecentAnswers(self)
        self._spellings = Spellings(self)

    def select(self, condition: str, *parameters: Any) -> list[StoredPicture]:
        """The pictures that meet an SQL condition, oldest first. Removed ones too, unless it names a role."""
        with self.transaction():
            columns = "id, role, label, digest, path, is_file, " + ("box, photo" if self.format > 1 else "NULL, NULL")
            rows = self.execute(f"SELECT {columns} FROM pictures WHERE {condition} ORDER BY id", parameters)
            spellings = self._spellings.outdated()
        pictures = []
        for id_, role, label, digest, path, is_file, box, photo in rows:
            role, is_removed, _ = role.partition(" ")
            label, box = spellings.get(label, label), box and tuple(json.loads(box))
            pictures.append(StoredPicture(id_, role, label, digest, path, is_file, box, photo, not is_removed))
        return pictures

    def label_counts(self) -> dict[str, int]:
        counts = Counter[str]()
        with self.transaction():
            spellings = self._spellings.outdated()
            for label, count in self.read("SELECT label, count(*) FROM pictures WHERE role = 'example' GROUP BY label"):
                counts[spellings.get(label, label)] += count
        return dict(sorted(counts.items()))

    def enrolled(self, labels: Iterable[str]) -> set[str]:
        """Those of these labels that have examples."""
        return {picture.label for picture in self.newest(list(set(labels)), 1)}

    def oldest_ids(self, labels: Iterable[str]) -> dict[str, int]:
        """The id of each label's first example."""
        query = "SELECT min(id) FROM pictures WHERE role = 'example' AND label IN ? GROUP BY label"
        with self.transaction():
            ids = [row[0] for row in self.read(query, self._spellings.as_stored(list(set(labels))))]
            return {picture.label: picture.id for picture in reversed(self.with_ids(ids))}

    def count_examples(self, up_to: int) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM pictures WHERE role = 'example' LIMIT ?) AS t"
        return self.read(query, up_to)[0][0]

    def first_labels(self, count: int) -> list[str]:
        """Steps from label to label, where DISTINCT might read every example."""
        query, labels = "SELECT min(label) FROM pictures WHERE role = 'example' AND label > ?", [""]
        with self.transaction():
            while len(labels) <= count and (label := self.execute(query, labels[-1:])[0][0]) is not None:
                labels.append(label)
            spellings = self._spellings.outdated()
        return list(dict.fromkeys(spellings.get(label, label) for label in labels[1:]))

    def pictures(self, role: Role, *, label: str | None = None) -> list[StoredPicture]:
        if label is None:
            return self.select("role = ?", role)
        with self.transaction():
            return self.select("role = ? AND label IN ?", role, self._spellings.as_stored([label]))

    def belongings(self, label: str) -> list[StoredPicture]:
        """Every picture that bears a label: its examples, its calibration pictures, and removed ones."""
        held = [picture for role in LABELLED_ROLES for picture in self.pictures(role, label=label)]
        return held + self.removed(label)

    def removed(self, label: str | None = None) -> list[StoredPicture]:
        """The pictures that only the history holds."""
        query = "SELECT id FROM pictures WHERE removed_by IS NOT NULL AND label = coalesce(?, label)"
        return self.select("id IN ?", [row[0] for row in self.read(query, label, since_format=3)])

    def example_stamps(self, after: int) -> list[tuple[int, str]]:
        """The id and the first 16 digits of the digest, for each example with a higher id."""
        return self.read(
            f"SELECT id, substr(digest, 1, 16) FROM pictures WHERE id > ? AND {_ROLE} = 'example' ORDER BY id", after
        )

    def with_ids(self, ids: Sequence[int]) -> list[StoredPicture]:
        return self.select(f"id IN ? AND {_ROLE} = 'example'", [int(id_) for id_ in ids if abs(id_) < 2**63])

    def with_digests(self, digests: Sequence[str], role: Role = "example") -> dict[str, StoredPicture]:
        return {found.digest: found for found in self.select(f"digest IN ? AND {_ROLE} = ?", list(digests), role)}

    def of_photo(self, digest: str) -> list[StoredPicture]:
        """The pictures that are this photo or a box on it, even where the photo itself is not kept."""
        with self.transaction():
            boxed = " OR (box IS NOT NULL AND coalesce(photo, ?) = ?)" if self.format > 1 else ""
            pictures = self.select(f"digest = ?{boxed}", *[digest] * (3 if boxed else 1))
        return [p for p in pictures if p.digest == (box_digest(digest, p.box) if p.box else digest)]

    def newest(self, labels: Sequence[str], per_label: int) -> list[StoredPicture]:
        """Each label's newest examples, in the order of `labels`. Many labels share one trip to the database."""
        one = (
            "SELECT * FROM (SELECT id FROM pictures WHERE role = 'example' AND label = ? ORDER BY id DESC LIMIT ?) AS t"
        )
        ids, places = [], {label: place for place, label in enumerate(labels)}
        with self.transaction():
            stored = self._spellings.as_stored(labels)
            for start in range(0, len(stored), _LABELS_AT_ONCE):
                some = stored[start : start + _LABELS_AT_ONCE]
                parameters = [value for label in some for value in (label, per_label)]
                ids += [row[0] for row in self.read(" UNION ALL ".join([one] * len(some)), *parameters)]
            found = sorted(self.select("id IN ?", ids), key=lambda picture: (places[picture.label], -picture.id))
        return [picture for _, run in groupby(found, lambda p: p.label) for picture in islice(run, per_label)]

    def vectors(self, pictures: Sequence[StoredPicture]) -> Vectors:
        """Call it in the transaction that found the pictures, or one of them may be gone."""
        return self.vectors_by_id([picture.id for picture in pictures])

    def vectors_by_id(self, ids: list[int]) -> Vectors:
        vectors = np.empty((0, 0), np.float32)
        for start in range(0, len(ids), _PAGE):
            found = self.surviving_vectors(ids[start : start + _PAGE])
            page = np.array([found[id_] for id_ in ids[start : start + _PAGE]], np.float32)
            if not start:
                vectors = np.empty((len(ids), page.shape[1]), np.float32)
            vectors[start : start + _PAGE] = page
        return vectors

    def surviving_vectors(self, ids: list[int]) -> dict[int, Vectors]:
        """Ids that have been removed are left out."""
        rows = self.read("SELECT id, vector FROM vectors WHERE id IN ?", ids)
        return {id_: self._from_column(value) for id_, value in rows}

    def copies(self, ids: Sequence[int]) -> dict[int, bytes]:
        return {id_: bytes(copy) for id_, copy in self.read("SELECT id, content FROM copies WHERE id IN ?", list(ids))}

    def photo(self, digest: str) -> EncodedPhoto | None:
        query = "SELECT digest, width, height, kept_side, content FROM photos WHERE digest = ?"
        return next((EncodedPhoto(*row) for row in self.read(query, digest, since_format=2)), None)

    def details(self, labels: Sequence[str] | None = None) -> dict[str, dict[str, str]]:
        """The details of these labels, or of all. Labels that have none are left out."""
        with self.transaction():
            condition, parameters = (
                ("", []) if labels is None else (" WHERE label IN ?", [self._spellings.as_stored(labels)])
            )
            rows = self.read(f"SELECT label, content FROM details{condition}", *parameters, since_format=2)
            details = {label: json.loads(content) for label, content in rows}
            return details if self.format >= 3 else respelt_details(details)

    def set_details(self, details: Mapping[str, Mapping[str, str]]) -> None:
        """Replace each of these labels' details. A label with no examples keeps none."""
        with self.transaction(write=True):
            stored, enrolled = self.details(list(details)), self.enrolled(label for label in details if details[label])
            new = {label: dict(named) if label in enrolled else {} for label, named in details.items()}
            self.history.record([Change("details", label, label, stored.get(label, {}), new[label]) for label in new])
            self.execute("DELETE FROM details WHERE label IN ?", [list(stored)])
            self._insert_details(new)

    def update_details(self, details: Mapping[str, Mapping[str, str | None]]) -> None:
        """Set these details, remove those that are None, and keep the labels' others."""
        with self.transaction(write=True):
            stored = self.details(list(details))
            both = {label: {**stored.get(label, {}), **named} for label, named in details.items()}
            self.set_details({label: {k: v for k, v in both[label].items() if v is not None} for label in both})

    def set_setting(self, name: str, value: object) -> None:
        """Keep anything that JSON can hold for `State.settings`, or remove the setting with None."""
        with self.transaction(write=True):
            was = self.state().settings.get(name)
            self.history.record([Change("setting", name, name, was, json.loads(json.dumps(value)))])
            if value is None:
                self.execute("DELETE FROM settings WHERE name = ?", [name])
            else:
                self.write_setting(name, value)

    def text_vectors(self, fingerprint: str, texts: Iterable[str]) -> dict[str, Vectors]:
        """Return the vector of each of these texts, such as labels' names, that is kept for this model."""
        query = "SELECT text, vector FROM text_vectors WHERE fingerprint = ? AND digest IN ?"
        rows = self.read(query, fingerprint, list(map(_digest, texts)), since_format=3)
        return {text: self._from_column(vector) for text, vector in rows}

    def embedded_texts(self, fingerprint: str) -> set[str]:
        rows = self.read("SELECT text FROM text_vectors WHERE fingerprint = ?", fingerprint, since_format=3)
        return {text for (text,) in rows}

    def add_text_vectors(self, fingerprint: str, vectors: Mapping[str, Vectors]) -> None:
        """A text that already has a vector from this model keeps it."""
        with self.transaction(write=True):
            rows = [(_digest(text), fingerprint, text, self._to_column(vector)) for text, vector in vectors.items()]
            self.execute_many("INSERT INTO text_vectors VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def drop_text_vectors(self, *, keep: Iterable[str]) -> None:
        """Drop the vectors of all other texts, whatever their model. It writes only if there are any."""
        stored = {digest for (digest,) in self.read("SELECT digest FROM text_vectors", since_format=3)}
        if unwanted := stored - set(map(_digest, keep)):
            with self.transaction(write=True):
                self.execute("DELETE FROM text_vectors WHERE digest IN ?", [list(unwanted)])

    def insert(self, role: Role, pictures: Sequence[NewPicture], model: ModelStamp) -> list[tuple[StoredPicture, bool]]:
        """Store the pictures whose digests are new. For each, return its row and whether this call made it."""
        with self.transaction(write=True):
            self._claim(model)
            present = self.with_digests([picture.digest for picture in pictures], role)
            new: dict[str, NewPicture] = {}
            for picture in pictures:
                if picture.digest not in present:
                    new.setdefault(picture.digest, picture)
            self.execute_many(
                "INSERT INTO pictures (role, label, digest, path, is_file) VALUES (?, ?, ?, ?, ?)",
                [(role, p.label, p.digest, p.path, p.is_file) for p in new.values()],
            )
            # Also for pictures that were there already, since format 1 did not keep their boxes.
            placed = [picture for picture in pictures if picture.box or picture.photo]
            self._place(role, placed)
            present |= self.with_digests([*new, *(picture.digest for picture in placed)], role)
            made = [(present[digest].id, picture) for digest, picture in new.items()]
            self.execute_many("INSERT INTO vectors VALUES (?, ?)", ((i, self._to_column(p.vector)) for i, p in made))
            self.execute_many("INSERT INTO copies VALUES (?, ?)", [(i, p.copy) for i, p in made if p.copy])
            if made:
                self.history.record_additions(first_id=min(id_ for id_, _ in made))
            if role != "example":
                self._touch("references")
        return [(present[picture.digest], new.pop(picture.digest, None) is not None) for picture in pictures]

    def delete(self, pictures: Sequence[StoredPicture]) -> None:
        """Remove pictures, into the history."""
        with self.transaction(write=True):
            self.save([now._replace(is_held=False) for now in self.select("id IN ?", [p.id for p in pictures])])

    def save(self, pictures: Sequence[StoredPicture], *, alone: bool = False) -> None:
        """Write each picture's label, path and whether it is held. Call it in the transaction that read them.

        Args:
            pictures: As they are to be.
            alone: If a label's examples all move to a new name, its calibration and removed pictures do not follow.
        """
        with self.transaction(write=True):
            stored = {picture.id: picture for picture in self.select("id IN ?", [picture.id for picture in pictures])}
            ordered = sorted(pictures, key=lambda p: p.is_held)  # a removal may make room for the same picture
            pairs = [(stored[new.id], new) for new in ordered if new != stored[new.id]]
            targets = defaultdict[str, set[str]](set)  # for each label that loses examples, the labels that they join
            for old, new in pairs:
                if old.role == "example" and old.is_held and (old.label, True) != (new.label, new.is_held):
                    targets[old.label] |= {new.label} if new.is_held else set()
            joined = {label for labels in targets.values() for label in labels}
            new_names = set() if alone else joined - self.enrolled(joined)
            edit = self.history.record([change for old, new in pairs for change in _changes(old, new)])
            self.execute_many(
                "UPDATE pictures SET role = ?, label = ?, path = ?, "
                "removed_by = CASE WHEN ? THEN NULL ELSE coalesce(removed_by, ?) END WHERE id = ?",
                [(_role_column(new), new.label, new.path, new.is_held, edit, new.id) for _, new in pairs],
            )
            if any(old.role == "example" and old.is_held != new.is_held for old, new in pairs):
                self._touch("removals")
            if any(old.role != "example" for old, _ in pairs):
                self._touch("references")
            if emptied := targets.keys() - self.enrolled(targets):
                heirs = {label: min(targets[label]) for label in sorted(emptied) if len(targets[label]) == 1}
                self._hand_over(emptied, heirs, new_names)

    def unstaged(self, model: ModelStamp) -> list[StoredPicture]:
        """The pictures, of every role, that still need a vector from this model."""
        lacking = "NOT EXISTS (SELECT 1 FROM staged_vectors s WHERE s.id = pictures.id AND fingerprint = ?)"
        removed = {picture.id for picture in self.without_copies(removed=True)}
        return [picture for picture in self.select(lacking, model.fingerprint) if picture.id not in removed]

    def without_copies(self, *, removed: bool = False) -> list[StoredPicture]:
        """The pictures that were added as vectors. Removed ones keep theirs, in case their model comes back."""
        bare = self.select("NOT EXISTS (SELECT 1 FROM copies WHERE copies.id = pictures.id)")
        return [picture for picture in bare if picture.is_held != removed]

    def stage(self, vectors: dict[int, Vectors], model: ModelStamp) -> None:
        """Set a new model's vectors aside. The gallery keeps answering with the old ones until `switch_model`."""
        with self.transaction(write=True):
            self.execute("DELETE FROM staged_vectors WHERE id IN ?", [list(vectors)])
            rows = [
                (p.id, model.fingerprint, self._to_column(vectors[p.id])) for p in self.select("id IN ?", list(vectors))
            ]
            self.execute_many("INSERT INTO staged_vectors VALUES (?, ?, ?)", rows)

    def switch_model(self, model: ModelStamp) -> bool:
        """Put the staged vectors in place, unless pictures have arrived that lack one."""
        with self.transaction(write=True):
            current = self.state().model
            if current and current.fingerprint != model.fingerprint:
                if self.unstaged(model):
                    return False
                self.history.record([Change("model", "model", model.reference, vars(current), vars(model))])
                self.execute("DELETE FROM vectors WHERE id IN (SELECT id FROM staged_vectors)")
                self.execute("INSERT INTO vectors SELECT id, vector FROM staged_vectors")
                self._touch("removals")
            self.execute("DELETE FROM staged_vectors")
            self.execute("DELETE FROM text_vectors WHERE fingerprint != ?", [model.fingerprint])
            self.write_setting("model", vars(model))
        return True

    def _place(self, role: Role, pictures: Sequence[NewPicture]) -> None:
        """Record boxes, and keep each photo once, in the most detail that was ever given."""
        self.execute_many(
            "INSERT INTO photos VALUES (?, ?, ?, ?, ?) ON CONFLICT (digest) DO UPDATE "
            "SET kept_side = excluded.kept_side, content = excluded.content "
            "WHERE excluded.kept_side >= photos.kept_side",
            sorted({picture.photo for picture in pictures if picture.photo}),
        )
        self.execute_many(
            "UPDATE pictures SET box = ?, photo = coalesce(?, photo) WHERE digest = ? AND role = ?",
            [(p.box and json.dumps(p.box), p.photo and p.photo.digest, p.digest, role) for p in pictures],
        )

    def _hand_over(self, emptied: set[str], heirs: dict[str, str], new_names: set[str]) -> None:
        """Labels have lost their last example. Each one's details go to the label that got them all, if one did."""
        details = self.details([*emptied, *heirs.values()])
        for label, heir in heirs.items():
            kept, own = details.get(heir, {}), details.get(label, {})
            details[heir] = merged_details(kept, own, label)
            for name in details[heir].keys() - kept.keys() - own.keys():
                logger.warning('"%s" and "%s" differ in a detail, so "%s" now also has "%s".', label, heir, heir, name)
            if heir in new_names:
                self.save([picture._replace(label=heir) for picture in self.belongings(label)])
        self.set_details({label: {} if label in emptied else details[label] for label in details})

    def _insert_details(self, details: Mapping[str, Mapping[str, str]]) -> None:
        rows = [(label, json.dumps(named)) for label, named in details.items() if named]
        self.execute_many("INSERT INTO details VALUES (?, ?)", rows)

    def _claim(self, model: ModelStamp) -> None:
        current = self.state().model
        if current is None:
            self.write_setting("model", vars(model))
        elif current.fingerprint != model.fingerprint:
            raise GalleryError(f'{self.name} has been switched to the model "{current.reference}". Open it again.')

    def _migrate_rows(self) -> None:
        for old, label in self._spellings.scan().items():
            self.execute("UPDATE pictures SET label = ? WHERE role IN ? AND label = ?", [label, [*LABELLED_ROLES], old])
        details = respelt_details(self.details())
        self.execute("DELETE FROM details")
        self._insert_details(details)


def _role_column(picture: StoredPicture) -> str:
    return picture.role if picture.is_held else f"{picture.role} {picture.id}"


def _changes(old: StoredPicture, new: StoredPicture) -> list[Change]:
    values = (old.role, old.is_held, new.is_held), ("label", old.label, new.label), ("path", old.path, new.path)
    return [Change(field, str(old.id), new.label, was, became) for field, was, became in values if was != became]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

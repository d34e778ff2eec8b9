"""Every query on pictures, vectors and labels, in SQL that both databases accept."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lookalike.collection.stores.database import Database
from lookalike.collection.stores.records import (
    LABELLED_ROLES,
    EncodedPhoto,
    ModelStamp,
    NewPicture,
    Role,
    StoredPicture,
)
from lookalike.core.arrays import Vectors
from lookalike.errors import GalleryError

# Hides the column from SQLite's planner, which would scan the label index rather than look up a few ids or digests.
_ROLE = "role || ''"
_PAGE = 4096
_LABELS_AT_ONCE = 64


class Store(Database):
    """The pictures of a gallery or an inspector. A subclass supplies the connection and the column types."""

    def label_counts(self) -> dict[str, int]:
        return dict(sorted(self._read("SELECT label, count(*) FROM pictures WHERE role = 'example' GROUP BY label")))

    def count_examples(self, up_to: int) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM pictures WHERE role = 'example' LIMIT ?) AS t"
        return self._read(query, up_to)[0][0]

    def first_labels(self, count: int) -> list[str]:
        """Steps from label to label, where DISTINCT might read every example."""
        query, labels = "SELECT min(label) FROM pictures WHERE role = 'example' AND label > ?", [""]
        while len(labels) <= count and (label := self._read(query, labels[-1])[0][0]) is not None:
            labels.append(label)
        return labels[1:]

    def pictures(self, role: Role, *, label: str | None = None) -> list[StoredPicture]:
        return self._select("role = ?", role) if label is None else self._select("role = ? AND label = ?", role, label)

    def example_stamps(self, after: int) -> list[tuple[int, str]]:
        """The id and the first 16 digits of the digest, for each example with a higher id."""
        return self._read(
            f"SELECT id, substr(digest, 1, 16) FROM pictures WHERE id > ? AND {_ROLE} = 'example' ORDER BY id", after
        )

    def with_ids(self, ids: Sequence[int]) -> list[StoredPicture]:
        return self._select(f"id IN ? AND {_ROLE} = 'example'", [int(id_) for id_ in ids if abs(id_) < 2**63])

    def with_digests(self, digests: Sequence[str], role: Role = "example") -> dict[str, StoredPicture]:
        return {found.digest: found for found in self._select(f"digest IN ? AND {_ROLE} = ?", list(digests), role)}

    def newest(self, labels: Sequence[str], per_label: int) -> list[StoredPicture]:
        """Each label's newest examples, in the order of `labels`. Many labels share one trip to the database."""
        one = (
            "SELECT * FROM (SELECT id FROM pictures WHERE role = 'example' AND label = ? ORDER BY id DESC LIMIT ?) AS t"
        )
        ids, places = [], {label: place for place, label in enumerate(labels)}
        with self.transaction():
            for start in range(0, len(labels), _LABELS_AT_ONCE):
                some = labels[start : start + _LABELS_AT_ONCE]
                parameters = [value for label in some for value in (label, per_label)]
                ids += [row[0] for row in self._read(" UNION ALL ".join([one] * len(some)), *parameters)]
            found = self._select("id IN ?", ids) if ids else []
        return sorted(found, key=lambda picture: (places[picture.label], -picture.id))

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
        rows = self._read("SELECT id, vector FROM vectors WHERE id IN ?", ids)
        return {id_: self._from_column(value) for id_, value in rows}

    def copies(self, ids: Sequence[int]) -> dict[int, bytes]:
        return {id_: bytes(copy) for id_, copy in self._read("SELECT id, content FROM copies WHERE id IN ?", list(ids))}

    def photo(self, digest: str) -> EncodedPhoto | None:
        query = "SELECT digest, width, height, kept_side, content FROM photos WHERE digest = ?"
        return next((EncodedPhoto(*row) for row in self._read(query, digest, since_format=2)), None)

    def contents(self, pictures: Sequence[StoredPicture]) -> dict[Role, list[NewPicture]]:
        """All that `insert` needs to store these pictures again, by role."""
        contents: dict[Role, list[NewPicture]] = {}
        with self.transaction():
            copies = self.copies([picture.id for picture in pictures])
            photos = {digest: self.photo(digest) for digest in {p.photo for p in pictures if p.photo}}
            for p, vector in zip(pictures, self.vectors(pictures), strict=True):
                extras = copies.get(p.id), p.box, photos.get(p.photo or "")
                row = NewPicture(p.label, p.digest, vector, p.path, bool(p.is_file), *extras)
                contents.setdefault(p.role, []).append(row)
        return contents

    def details(self, labels: Sequence[str] | None = None) -> dict[str, dict[str, str]]:
        """The details of these labels, or of all. Labels that have none are left out."""
        condition, parameters = ("", []) if labels is None else (" WHERE label IN ?", [list(labels)])
        rows = self._read(f"SELECT label, content FROM details{condition}", *parameters, since_format=2)
        return {label: json.loads(content) for label, content in rows}

    def set_details(self, details: Mapping[str, Mapping[str, str]]) -> None:
        """Replace each of these labels' details."""
        with self.transaction(write=True):
            self._execute("DELETE FROM details WHERE label IN ?", [list(details)])
            rows = [(label, json.dumps(dict(named))) for label, named in details.items() if named]
            self._execute_many("INSERT INTO details VALUES (?, ?)", rows)
            self._drop_unused_details(list(details))

    def add_details(self, details: Mapping[str, Mapping[str, str]]) -> None:
        """Set these details, and keep the labels' others."""
        with self.transaction(write=True):
            stored = self.details(list(details))
            self.set_details({label: {**stored.get(label, {}), **named} for label, named in details.items()})

    def text_vectors(self, fingerprint: str) -> dict[str, Vectors]:
        """Return the vector of each text, such as a label's name, that is kept for this model."""
        rows = self._read("SELECT text, vector FROM text_vectors WHERE fingerprint = ?", fingerprint, since_format=3)
        return {text: self._from_column(vector) for text, vector in rows}

    def add_text_vectors(self, fingerprint: str, vectors: Mapping[str, Vectors]) -> None:
        """A text that already has a vector from this model keeps it."""
        with self.transaction(write=True):
            rows = [(_digest(text), fingerprint, text, self._to_column(vector)) for text, vector in vectors.items()]
            self._execute_many("INSERT INTO text_vectors VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def drop_text_vectors(self, *, keep: Iterable[str]) -> None:
        """Drop the vectors of all other texts, whatever their model. It writes only if there are any."""
        stored = {digest for (digest,) in self._read("SELECT digest FROM text_vectors", since_format=3)}
        if unwanted := stored - set(map(_digest, keep)):
            with self.transaction(write=True):
                self._execute("DELETE FROM text_vectors WHERE digest IN ?", [list(unwanted)])

    def insert(self, role: Role, pictures: Sequence[NewPicture], model: ModelStamp) -> list[tuple[StoredPicture, bool]]:
        """Store the pictures whose digests are new. For each, return its row and whether this call made it."""
        with self.transaction(write=True):
            self._claim(model)
            present = self.with_digests([picture.digest for picture in pictures], role)
            new: dict[str, NewPicture] = {}
            for picture in pictures:
                if picture.digest not in present:
                    new.setdefault(picture.digest, picture)
            self._execute_many(
                "INSERT INTO pictures (role, label, digest, path, is_file) VALUES (?, ?, ?, ?, ?)",
                [(role, p.label, p.digest, p.path, p.is_file) for p in new.values()],
            )
            # Also for pictures that were there already, since format 1 did not keep their boxes.
            placed = [picture for picture in pictures if picture.box or picture.photo]
            self._place(role, placed)
            present |= self.with_digests([*new, *(picture.digest for picture in placed)], role)
            made = [(present[digest].id, picture) for digest, picture in new.items()]
            self._execute_many("INSERT INTO vectors VALUES (?, ?)", ((i, self._to_column(p.vector)) for i, p in made))
            self._execute_many("INSERT INTO copies VALUES (?, ?)", [(i, p.copy) for i, p in made if p.copy])
            if role != "example":
                self._touch("references")
        return [(present[picture.digest], new.pop(picture.digest, None) is not None) for picture in pictures]

    def delete(self, pictures: Sequence[StoredPicture]) -> None:
        """Photos and details go with the last picture that needs them."""
        with self.transaction(write=True):
            self._execute("DELETE FROM pictures WHERE id IN ?", [[picture.id for picture in pictures]])
            self._execute(
                "DELETE FROM photos WHERE digest IN ? "
                "AND NOT EXISTS (SELECT 1 FROM pictures WHERE photo = photos.digest)",
                [list({picture.photo for picture in pictures if picture.photo})],
            )
            self._drop_unused_details(list({picture.label for picture in pictures}))
            for token in {"removals" if picture.role == "example" else "references" for picture in pictures}:
                self._touch(token)

    def update(self, pictures: Sequence[StoredPicture]) -> None:
        """Save these pictures' labels and paths. A label that moves whole to a new name takes its belongings along."""
        with self.transaction(write=True):
            labels = {picture.id: picture.label for picture in pictures}
            targets: dict[str, set[str]] = {}
            for old in self.with_ids(list(labels)):
                targets.setdefault(old.label, set()).add(labels[old.id])
            taken = {picture.label for picture in self.newest(list(set(labels.values())), 1)}
            rows = [(picture.label, picture.path, bool(picture.is_file), picture.id) for picture in pictures]
            self._execute_many("UPDATE pictures SET label = ?, path = ?, is_file = ? WHERE id = ?", rows)
            for label, (new_label, *others) in targets.items():
                if not others and new_label not in taken and not self.newest([label], 1):
                    self.rename(label, new_label)
            self._drop_unused_details(list(targets))
            if any(picture.role != "example" for picture in pictures):
                self._touch("references")

    def rename(self, label: str, new_label: str) -> None:
        """Move a label's pictures and details. Where both labels have a detail, that of `new_label` stays."""
        with self.transaction(write=True):
            details, roles = self.details([label, new_label]), list(LABELLED_ROLES)
            if self._execute("SELECT 1 FROM pictures WHERE role IN ? AND label = ? LIMIT 1", [roles[1:], label]):
                self._touch("references")
            self._execute("UPDATE pictures SET label = ? WHERE role IN ? AND label = ?", [new_label, roles, label])
            self.set_details({label: {}, new_label: details.get(label, {}) | details.get(new_label, {})})

    def set_false_accept_rate(self, rate: float | None) -> None:
        self.set_setting("false_accept_rate", rate)

    def unstaged(self, model: ModelStamp) -> list[StoredPicture]:
        """The pictures, of every role, that still need a vector from this model."""
        return self._select(
            "NOT EXISTS (SELECT 1 FROM staged_vectors s WHERE s.id = pictures.id AND fingerprint = ?)",
            model.fingerprint,
        )

    def without_copies(self) -> list[StoredPicture]:
        return self._select("NOT EXISTS (SELECT 1 FROM copies WHERE copies.id = pictures.id)")

    def stage(self, vectors: dict[int, Vectors], model: ModelStamp) -> None:
        """Set a new model's vectors aside. The gallery keeps answering with the old ones until `switch_model`."""
        with self.transaction(write=True):
            self._execute("DELETE FROM staged_vectors WHERE id IN ?", [list(vectors)])
            rows = [
                (p.id, model.fingerprint, self._to_column(vectors[p.id]))
                for p in self._select("id IN ?", list(vectors))
            ]
            self._execute_many("INSERT INTO staged_vectors VALUES (?, ?, ?)", rows)

    def switch_model(self, model: ModelStamp) -> bool:
        """Put the staged vectors in place, unless pictures have arrived that lack one."""
        with self.transaction(write=True):
            current = self.state().model
            if current and current.fingerprint != model.fingerprint:
                if self.unstaged(model):
                    return False
                self._execute("DELETE FROM vectors")
                self._execute("INSERT INTO vectors SELECT id, vector FROM staged_vectors")
                self._touch("removals")
            self._execute("DELETE FROM staged_vectors")
            self._execute("DELETE FROM text_vectors WHERE fingerprint != ?", [model.fingerprint])
            self._set("model", vars(model))
        return True

    def _place(self, role: Role, pictures: Sequence[NewPicture]) -> None:
        """Record boxes, and keep each photo once, in the most detail that was ever given."""
        self._execute_many(
            "INSERT INTO photos VALUES (?, ?, ?, ?, ?) ON CONFLICT (digest) DO UPDATE "
            "SET kept_side = excluded.kept_side, content = excluded.content "
            "WHERE excluded.kept_side > photos.kept_side",
            sorted({picture.photo for picture in pictures if picture.photo}),
        )
        self._execute_many(
            "UPDATE pictures SET box = ?, photo = coalesce(?, photo) WHERE digest = ? AND role = ?",
            [(p.box and json.dumps(p.box), p.photo and p.photo.digest, p.digest, role) for p in pictures],
        )

    def _drop_unused_details(self, labels: list[str]) -> None:
        self._execute(
            "DELETE FROM details WHERE label IN ? "
            "AND NOT EXISTS (SELECT 1 FROM pictures WHERE role = 'example' AND label = details.label)",
            [labels],
        )

    def _claim(self, model: ModelStamp) -> None:
        current = self.state().model
        if current is None:
            self._set("model", vars(model))
        elif current.fingerprint != model.fingerprint:
            raise GalleryError(f'{self.name} has been switched to the model "{current.reference}". Open it again.')

    def _select(self, condition: str, *parameters: Any) -> list[StoredPicture]:
        with self.transaction():
            columns = "id, role, label, digest, path, is_file, " + ("box, photo" if self._format > 1 else "NULL, NULL")
            rows = self._execute(f"SELECT {columns} FROM pictures WHERE {condition} ORDER BY id", parameters)
        return [StoredPicture._make((*row[:6], row[6] and tuple(json.loads(row[6])), row[7])) for row in rows]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

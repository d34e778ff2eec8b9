"""The tables, as the migrations that build them. A new store runs them all, and an old one those that it lacks.

Never edit a migration that has been released: append one, and describe it in docs/formats.md.
"""

from typing import NamedTuple


class ColumnTypes(NamedTuple):
    """All that differs between the databases' schemas."""

    id: str
    numbering: str
    bytes: str
    vector: str


_OWNER = "id {id} PRIMARY KEY REFERENCES pictures (id) ON DELETE CASCADE"
_MIGRATIONS = (
    # Vectors and copies have their own tables, so that listing pictures reads neither.
    (
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE pictures (id {id} PRIMARY KEY {numbering}, role TEXT NOT NULL, label TEXT NOT NULL,
            digest TEXT NOT NULL, path TEXT, is_file BOOLEAN NOT NULL, UNIQUE (digest, role))""",
        "CREATE INDEX pictures_by_label ON pictures (role, label, id)",
        "CREATE TABLE vectors (" + _OWNER + ", vector {vector} NOT NULL)",
        "CREATE TABLE copies (" + _OWNER + ", content {bytes} NOT NULL)",
        "CREATE TABLE staged_vectors (" + _OWNER + ", fingerprint TEXT NOT NULL, vector {vector} NOT NULL)",
        "INSERT INTO settings VALUES ('format_version', '1')",
    ),
    (
        "ALTER TABLE pictures ADD COLUMN box TEXT",
        "ALTER TABLE pictures ADD COLUMN photo TEXT",
        "CREATE INDEX pictures_by_photo ON pictures (photo) WHERE photo IS NOT NULL",
        """CREATE TABLE photos (digest TEXT PRIMARY KEY, width INTEGER NOT NULL, height INTEGER NOT NULL,
            kept_side INTEGER NOT NULL, content {bytes} NOT NULL)""",
        "CREATE TABLE details (label TEXT PRIMARY KEY, content TEXT NOT NULL)",
    ),
    (
        # Keyed by a digest, since PostgreSQL cannot index a long text.
        """CREATE TABLE text_vectors (digest TEXT NOT NULL, fingerprint TEXT NOT NULL, text TEXT NOT NULL,
            vector {vector} NOT NULL, PRIMARY KEY (fingerprint, digest))""",
        """CREATE TABLE edits (id {id} PRIMARY KEY, token TEXT NOT NULL UNIQUE, time TEXT NOT NULL,
            action TEXT NOT NULL, state TEXT NOT NULL, undoes {id}, fingerprint TEXT)""",
        """CREATE TABLE changes (edit {id} NOT NULL, field TEXT NOT NULL, subject TEXT NOT NULL, label TEXT NOT NULL,
            was TEXT NOT NULL, became TEXT NOT NULL, PRIMARY KEY (edit, field, subject))""",
        "ALTER TABLE pictures ADD COLUMN removed_by {id}",
        "CREATE INDEX pictures_by_removal ON pictures (removed_by) WHERE removed_by IS NOT NULL",
        """CREATE TABLE answers (id {id} PRIMARY KEY, skipped INTEGER NOT NULL, digest TEXT NOT NULL,
            copy_digest TEXT NOT NULL, content TEXT NOT NULL, fingerprint TEXT NOT NULL, embedding {bytes},
            picture {bytes} NOT NULL)""",
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)


def migration(stored_version: int, types: ColumnTypes) -> list[str]:
    """Return the statements that bring a store to the current format. Run them in one transaction.

    Args:
        stored_version: The store's format, or 0 if it has no tables yet.
        types: The database's own names for column types.
    """
    steps = [statement.format(**types._asdict()) for step in _MIGRATIONS[stored_version:] for statement in step]
    return [*steps, f"UPDATE settings SET value = '{FORMAT_VERSION}' WHERE name = 'format_version'"] if steps else []

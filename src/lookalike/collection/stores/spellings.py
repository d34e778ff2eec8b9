"""Before format 3, labels that look the same were stored apart. They are read as one until the store is migrated."""

from collections.abc import Mapping, Sequence

from lookalike.collection.stores.database import Database
from lookalike.core.text import merged_details, respelt


class Spellings:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: tuple[str | None, dict[str, str]] = None, {}

    def outdated(self) -> dict[str, str]:
        """Map each stored label that is spelled otherwise today to that spelling. Call it inside a transaction."""
        if self._database.format >= 3:
            return {}
        if self._known[0] != (revision := self._database.state().revision):
            self._known = revision, self.scan()
        return self._known[1]

    def scan(self) -> dict[str, str]:
        labels = (label for (label,) in self._database.execute("SELECT DISTINCT label FROM pictures"))
        return {label: spelling for label in labels if (spelling := respelt(label)) != label}

    def as_stored(self, labels: Sequence[str]) -> list[str]:
        wanted = set(labels)
        return [*labels, *(old for old, label in self.outdated().items() if label in wanted)]


def respelt_details(stored: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    details: dict[str, dict[str, str]] = {}
    for old in sorted(stored, key=lambda old: (respelt(old) != old, old)):  # the plain spelling's values come first
        details[respelt(old)] = merged_details(details.get(respelt(old), {}), stored[old], respelt(old))
    return details

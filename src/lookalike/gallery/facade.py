"""The `Gallery` that users hold."""

from lookalike.gallery.scenes import Scenes


class Gallery(Scenes):
    """Labelled examples to recognise against: in memory, in a file, or at a PostgreSQL URL.

    Threads and processes may share one, and each call sees all earlier changes.

    Args:
        location: A file, which the first write makes; a postgresql:// URL; or None to keep it in memory.
        model: A `Model`, a catalogue name or a model folder, for a new gallery. A stored one remembers its own.
        create: False makes it an error if the gallery does not exist.
    """

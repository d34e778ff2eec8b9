"""The `Gallery` that users hold."""

from lookalike.gallery.scenes import Scenes


class Gallery(Scenes):
    """Labelled examples to recognise against: in memory, in a file, or at a PostgreSQL URL.

    It uses the model that it was built with; `model` chooses one for a new gallery. With `create=False`, a gallery
    that does not exist is an error. Threads and processes may share one, and each call sees all earlier changes.
    """

"""The `Inspector` that users hold. It checks arguments and delegates; it has no maths and no SQL."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

from lookalike.collection.collection import Collection
from lookalike.collection.refitting import Refitting
from lookalike.collection.stores import Keeping, Role
from lookalike.core.arrays import Vectors
from lookalike.core.calibration import DEFAULT_RATE
from lookalike.core.progress import Progress
from lookalike.datasets.records import LabelledPicture
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, as_many
from lookalike.inspection.fitted import Fitted
from lookalike.inspection.folders import GOOD, read_parts, spelled
from lookalike.inspection.records import Inspection, Limit, Suspect
from lookalike.inspection.settings import Settings
from lookalike.inspection.sheet import SIDE, inspection_card
from lookalike.models import Model, catalogue
from lookalike.reports.sheet import example_uris
from lookalike.results import Changes

_SETTINGS = "inspection"


class Inspector(Collection):
    """Good parts, and marked defects, to inspect new parts against: in memory, in a file, or at a PostgreSQL URL.

    It is listed, edited and backed up as a gallery is. Its good pictures have the label "good", and every other label
    is a kind of defect. Threads and processes may share one, and each call sees all earlier changes.

    Args:
        location: A file, a postgresql:// URL, or None to keep it in memory.
        model: A `Model`, a catalogue name or a model folder, for a new one. A stored one remembers its own.
        create: Whether one that does not exist yet is started, rather than refused.
    """

    DEFAULT_MODEL = catalogue.LIGHT  # the default adds an encoder whose patches are not used
    _KIND = "inspector"
    _KEEPING = Keeping(side=None, quality=98, unboxed=True)  # a smaller defect may be asked for later

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        model: Model | str | os.PathLike[str] | None = None,
        create: bool = True,
    ) -> None:
        super().__init__(location, model=model, create=create)
        if model is not None:
            self.model.patch_encoder(self.model.profile.patches.blocks)  # refuses a model without patches
        self._fits = Refitting[Fitted](
            self._store, lambda state, _, settings: Fitted(self._store, self._model_for(state), settings)
        )

    def add_good(self, *images: ImageSource, skip_errors: bool = False, progress: Progress | None = None) -> Changes:
        """Add pictures of sound parts, such as a false alarm. Every sound variant needs at least one.

        Args:
            images: Paths, bytes, PIL images, RGB arrays, or `Region`s of them.
            skip_errors: List unreadable pictures in the result. Otherwise they raise `PictureError`, after the
                readable ones have been stored.
            progress: Called with how many pictures are done, and of how many.
        """
        return self.add(GOOD, *images, skip_errors=skip_errors, progress=progress)

    def add_defect(
        self, label: str, *images: ImageSource, skip_errors: bool = False, progress: Progress | None = None
    ) -> Changes:
        """Teach a kind of defect, so that it fails from now on, and others like it are caught and named.

        Args:
            label: Any text but "good".
            images: `Region`s, each a box round the defect on a picture of the whole part. Of a picture with no box,
                the strongest defect is taken.
            skip_errors: As for `add_good`.
            progress: As for `add_good`.
        """
        if isinstance(label, str) and spelled(label.strip()) == GOOD:
            raise InputError(f'"{label}" is the label of sound parts. Use add_good, or give the defect another name.')
        return self.add(label, *images, skip_errors=skip_errors, progress=progress)

    def add_vectors(self, labels: Sequence[str], vectors: Vectors) -> Changes:
        """Refused: an inspector compares patches, which a vector does not hold."""
        raise InputError("An inspector needs pictures, not vectors. Use add_good or add_defect.")

    @property
    def settings(self) -> Settings:
        return Settings(**self._store.state().settings.get(_SETTINGS, {}))

    def configure(self, **changes: Any) -> Settings:
        """Store settings with the inspector, and return all of them.

        Args:
            changes: Fields of `Settings`: `false_alarm_rate`, `ignore`, `smallest_defect` or `any_angle`.
        """
        if unknown := changes.keys() - (names := [field.name for field in fields(Settings)]):
            raise InputError(f'There is no setting "{min(unknown)}". The settings are {", ".join(names)}.')
        Settings(**changes)  # first, so that a bad value does not make a file
        with self.editing("configure"), self._store.transaction(write=True):
            settings = replace(self.settings, **changes)
            self._store.set_setting(_SETTINGS, asdict(settings))
        return settings

    def inspect(
        self, image: ImageSource, *, false_alarm_rate: float | None = None, settings: Settings | None = None
    ) -> Inspection:
        """Pass or fail a part, and find its defects.

        Args:
            image: A path, bytes, a PIL image, an RGB array, or a `Region` of one.
            false_alarm_rate: The share of good parts that may fail. By default the setting, at first 0.05.
            settings: Used in place of the stored ones.
        """
        return self.inspect_many([image], false_alarm_rate=false_alarm_rate, settings=settings)[0]

    def inspect_many(
        self, images: Iterable[ImageSource], *, false_alarm_rate: float | None = None, settings: Settings | None = None
    ) -> list[Inspection]:
        """Inspect on every core. Raises `PictureError` at the first unreadable picture; `inspect_each` goes on instead.

        Args:
            images: Any pictures. No answer depends on the other pictures.
            false_alarm_rate: As for `inspect`.
            settings: As for `inspect`.
        """
        results = []
        for outcome in self.inspect_each(images, false_alarm_rate=false_alarm_rate, settings=settings):
            if isinstance(outcome, PictureError):
                raise outcome
            results.append(outcome)
        return results

    def inspect_each(
        self, images: Iterable[ImageSource], *, false_alarm_rate: float | None = None, settings: Settings | None = None
    ) -> Iterator[Inspection | PictureError]:
        """Yield a result or an error for each picture, in order, in constant memory.

        Args:
            images: Any pictures, read as they are needed.
            false_alarm_rate: As for `inspect`.
            settings: As for `inspect`.
        """
        pictures = as_many(images)
        fitted, limit = self._ready(false_alarm_rate, settings)
        card = functools.partial(inspection_card, example_uri=example_uris(self.picture, SIDE))
        return fitted.inspect_each(pictures, limit, card)

    def threshold(self, false_alarm_rate: float | None = None, *, settings: Settings | None = None) -> Limit:
        """Return the threshold that a false-alarm rate gives here, and how firm it is.

        Args:
            false_alarm_rate: As for `inspect`.
            settings: As for `inspect`.
        """
        return self._ready(false_alarm_rate, settings)[1]

    def suspects(self, *, settings: Settings | None = None) -> list[Suspect]:
        """Return the good pictures that look defective beside the others, worst first. Such a picture hides defects.

        Args:
            settings: As for `inspect`.
        """
        return self._ready(None, settings)[0].suspects[:]

    def fitted(self, settings: Settings) -> Fitted:
        """Return the inspector as it stands, ready to answer. It is for the package's own use."""
        return self._fits.current(replace(settings, false_alarm_rate=DEFAULT_RATE))  # no rate calls for a new fit

    def _add(
        self, role: Role, pictures: Sequence[tuple[str, ImageSource]], skip_errors: bool, progress: Progress | None
    ) -> Changes:
        return super()._add(role, [(spelled(label), image) for label, image in pictures], skip_errors, progress)

    def _ready(self, rate: float | None, settings: Settings | None) -> tuple[Fitted, Limit]:
        settings = settings or self.settings
        rate = settings.false_alarm_rate if rate is None else Settings(rate).false_alarm_rate
        fitted = self.fitted(settings)
        return fitted, fitted.limit(rate)

    @staticmethod
    def _read_folder(folder: str | os.PathLike[str]) -> list[LabelledPicture]:
        return read_parts(folder)

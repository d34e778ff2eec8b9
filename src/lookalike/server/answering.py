"""The one way by which an answer leaves the server: through the log, the metrics and the recent answers."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header

from lookalike.collection.collection import Collection
from lookalike.collection.decisions import answered_by
from lookalike.collection.stores.answers import Answer
from lookalike.errors import GalleryError
from lookalike.finding import Scene
from lookalike.images import COPY_SIDE, ImageSource, Region, digest_of, encode_copy, load_picture
from lookalike.inspection import Inspection
from lookalike.reports.record import Record
from lookalike.results import Recognition
from lookalike.server.service import Served, Service, TheWorkspace
from lookalike.server.settings import MAX_VECTORS

logger = logging.getLogger(__name__)

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Answerer:
    """Its methods block, so they belong in a route's heavy work."""

    service: Service
    is_demo: bool
    """A demo's answers are neither logged nor counted: its drawn defects must not raise an alarm."""
    keeps: bool
    repeats: int
    """How many of the pictures, from the first, were answered before. Recording them again would count a part twice."""

    def one(self, examples: Collection, picture: ImageSource, ask: Callable[[ImageSource], R], **claim: Any) -> R:
        """Return `ask(picture)`. `claim` is what the log must hold of the question, beside the picture."""
        return self.many(examples, [picture], lambda: [ask(picture)], **claim)[0]

    def many(
        self, examples: Collection, pictures: Iterable[ImageSource | None], ask: Callable[[], list[R]], **claim: Any
    ) -> list[R]:
        """Return `ask()`, which gives an answer for each picture. None stands for one that came as a vector."""
        log = None if self.is_demo else self.service.log
        source, results = answered_by(examples) if log else {}, ask()
        for picture, result in islice(zip(pictures, results, strict=True), self.repeats, None):
            if log:
                whole, place = (picture.image, {"box": picture.box}) if isinstance(picture, Region) else (picture, {})
                log.write(result.as_dict() | place | claim, None if whole is None else digest_of(whole), source)
            if (answer := _in_brief(result)) and not self.is_demo:
                self.service.metrics.count(answer)
            if answer and self.keeps and picture is not None:
                self._keep(examples, picture, answer)
        return results

    def _keep(self, examples: Collection, picture: ImageSource, answer: Answer) -> None:
        """The answer is still given if it cannot be kept, as on a full disk or from a read-only gallery."""
        if most := self.service.settings.most_answers(biometric=examples.model.manifest.biometric):
            copy = encode_copy(load_picture(picture, at_least=COPY_SIDE), quality=85)
            vector = examples.model.embed([picture])[0] if answer.job == "recognize" else None
            try:
                examples.recent.keep(answer, digest_of(picture), copy, vector, most=most)
            except GalleryError as error:
                logger.warning("An answer was not kept. %s", error)


def _in_brief(result: Record) -> Answer | None:
    """None for a verification, which is neither counted nor kept."""
    if isinstance(result, Recognition):
        outcome, labels = ("recognised", {result.label: 1}) if result.label else ("unknown", {})
        return Answer("recognize", outcome, result.path, labels, result.perhaps, result.confidence)
    if isinstance(result, Inspection):
        labels = dict(Counter(defect.label for defect in result.defects if defect.label))
        return Answer("inspect", "passed" if result.passed else "failed", result.path, labels, None, result.score)
    if isinstance(result, Scene):
        return Answer("find", "found" if result.things else "nothing", result.path, dict(result.counts), None, None)
    return None


async def _answerer(
    service: Served,
    workspace: TheWorkspace,
    lookalike_keep: Annotated[bool | None, Header(description="Whether to keep it among the recent answers")] = None,
    lookalike_repeats: Annotated[
        int, Header(ge=0, le=MAX_VECTORS, description="So many first pictures were answered before: do not record them")
    ] = 0,
) -> Answerer:
    keeps = service.settings.keep_from_api if lookalike_keep is None else lookalike_keep
    return Answerer(service, workspace is not service.workspace, keeps, lookalike_repeats)


Answering = Annotated[Answerer, Depends(_answerer)]

"""The one way by which an answer about a picture leaves the server: through the log and the metrics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from lookalike.collection.collection import Collection
from lookalike.collection.decisions import answered_by
from lookalike.images import ImageSource, Region, digest_of
from lookalike.reports.record import Record
from lookalike.server.service import Served, TheWorkspace

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Answerer:
    """Its methods block, so they belong in a route's heavy work."""

    request: Request
    is_demo: bool
    """A demo's answers are neither logged nor counted: its drawn defects must not raise an alarm."""

    def one(self, examples: Collection, picture: ImageSource, ask: Callable[[ImageSource], R], **claim: Any) -> R:
        """Return `ask(picture)`. `claim` is what the log must hold of the question, beside the picture."""
        return self.many(examples, [picture], lambda: [ask(picture)], **claim)[0]

    def many(
        self, examples: Collection, pictures: Iterable[ImageSource | None], ask: Callable[[], list[R]], **claim: Any
    ) -> list[R]:
        """Return `ask()`, which gives an answer for each picture. None stands for one that came as a vector."""
        if self.is_demo:
            return ask()
        log, metrics = self.request.app.state.log, self.request.app.state.metrics
        source = log and answered_by(examples)
        results = ask()
        for picture, result in zip(pictures, results, strict=True):
            if log:
                whole, place = (picture.image, {"box": picture.box}) if isinstance(picture, Region) else (picture, {})
                log.write(result.as_dict() | place | claim, whole and digest_of(whole), source)
            metrics.count(result)
        return results


async def _answerer(request: Request, service: Served, workspace: TheWorkspace) -> Answerer:
    return Answerer(request, is_demo=workspace is not service.workspace)


Answering = Annotated[Answerer, Depends(_answerer)]

"""The one way by which an answer leaves the server: through the log, the metrics and the recent answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Request

from lookalike.collection.collection import Collection
from lookalike.collection.decisions import answered_by
from lookalike.images import ImageSource, Region, digest_of
from lookalike.reports.record import Record
from lookalike.server.keeping import keep
from lookalike.server.service import Served, TheWorkspace

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Answerer:
    """Its methods block, so they belong in a route's heavy work."""

    request: Request
    is_demo: bool
    """A demo's answers are neither logged nor counted: its drawn defects must not raise an alarm."""
    keeps: bool

    def one(self, examples: Collection, picture: ImageSource, ask: Callable[[ImageSource], R], **claim: Any) -> R:
        """Return `ask(picture)`. `claim` is what the log must hold of the question, beside the picture."""
        return self.many(examples, [picture], lambda: [ask(picture)], **claim)[0]

    def many(
        self, examples: Collection, pictures: Iterable[ImageSource | None], ask: Callable[[], list[R]], **claim: Any
    ) -> list[R]:
        """Return `ask()`, which gives an answer for each picture. None stands for one that came as a vector."""
        log, metrics = self.request.app.state.log, self.request.app.state.metrics
        source = log and not self.is_demo and answered_by(examples)
        results = ask()
        for picture, result in zip(pictures, results, strict=True):
            if source:
                whole, place = (picture.image, {"box": picture.box}) if isinstance(picture, Region) else (picture, {})
                log.write(result.as_dict() | place | claim, whole and digest_of(whole), source)
            if not self.is_demo:
                metrics.count(result)
            if self.keeps and picture is not None:
                keep(examples, picture, result, self.request.app.state.service.settings)
        return results


async def _answerer(
    request: Request,
    service: Served,
    workspace: TheWorkspace,
    lookalike_keep: Annotated[bool | None, Header(description="Whether to keep it among the recent answers")] = None,
) -> Answerer:
    keeps = service.settings.keep_from_api if lookalike_keep is None else lookalike_keep
    return Answerer(request, is_demo=workspace is not service.workspace, keeps=keeps)


Answering = Annotated[Answerer, Depends(_answerer)]

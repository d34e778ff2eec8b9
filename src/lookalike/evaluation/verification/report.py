"""A verification's error rates, DET curves and worst mistakes as one HTML page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.evaluation.charts import det_chart
from lookalike.evaluation.episodes import ranks_within
from lookalike.evaluation.figures import Evaluation
from lookalike.evaluation.metrics import Roc
from lookalike.evaluation.verification.trials import Claims, ImageFile, Trials
from lookalike.images import path_of
from lookalike.reports import thumbnail_uri, write_page
from lookalike.reports.charts import COLOURS, colour, histograms

_MISTAKES = 6


def write_report(
    file: Path, source: Path, evaluation: Evaluation, trials: Sequence[Trials], images: list[ImageFile]
) -> None:
    """`trials` has an entry for each of the evaluation's `verifications`. The detail is that of the first."""
    rocs = [Roc.of(each.true.scores, each.false.scores) for each in trials]
    det = det_chart(rocs, [colour(index) for index in range(len(rocs))])
    first = trials[0]
    scores = histograms("Scores", {"true claims": first.true.scores, first.against: first.false.scores}, "score")
    write_page(
        file,
        "verification.html",
        source=source.absolute().name,
        evaluation=evaluation,
        colours=COLOURS,
        charts=[det, scores],
        mistakes={
            "False claims that score highest": list(_shown(first.false, np.argsort(-first.false.scores), images)),
            "True claims that score lowest": list(_shown(first.true, np.argsort(first.true.scores), images)),
        },
    )


def _shown(claims: Claims, order: np.ndarray, images: list[ImageFile]) -> Iterator[list[dict[str, Any]]]:
    """One of each source, so that one writer does not fill the page."""
    for index in order[ranks_within(claims.sources[order]) == 0][:_MISTAKES]:
        pair = (images[claims.references[index]], images[claims.questioned[index]])
        yield [{"uri": thumbnail_uri(image), "file": _name(image)} for image in pair]


def _name(image: ImageFile) -> str:
    return "/".join(Path(path_of(image) or "").parts[-3:])

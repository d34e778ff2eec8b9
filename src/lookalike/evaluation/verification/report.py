"""A verification's error rates, DET curves and worst mistakes as one HTML page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.sampling import ranks_within
from lookalike.datasets.given import File
from lookalike.evaluation.metrics import Roc
from lookalike.evaluation.recognition.charts import det_chart
from lookalike.evaluation.records import Evaluation
from lookalike.evaluation.verification.trials import Claims, Trials
from lookalike.images import ImageSource, path_of
from lookalike.reports import thumbnail_uri, write_page
from lookalike.reports.charts import COLOURS, colour, histograms

_MISTAKES = 6


def write_report(
    file: File, source: Path, evaluation: Evaluation, trials: Sequence[Trials], images: Sequence[ImageSource]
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


def _shown(claims: Claims, order: np.ndarray, images: Sequence[ImageSource]) -> Iterator[list[dict[str, Any]]]:
    """One of each source, so that one writer does not fill the page."""
    for index in order[ranks_within(claims.sources[order]) == 0][:_MISTAKES]:
        pair = (images[claims.references[index]], images[claims.questioned[index]])
        yield [{"uri": thumbnail_uri(image), "file": "/".join(Path(path_of(image) or "").parts[-3:])} for image in pair]

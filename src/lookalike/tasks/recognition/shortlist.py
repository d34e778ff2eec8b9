"""The recognizer of a gallery too large to score whole: it is fitted on a sample, and judges each query's shortlist."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lookalike.core.arrays import Scores, Vectors
from lookalike.tasks.recognition.heads import Examples, Scorer
from lookalike.tasks.recognition.probes import evidence_in
from lookalike.tasks.recognition.recognizer import Recognizer


@dataclass(eq=False, kw_only=True)
class ShortlistRecognizer(Recognizer):
    shortlist: Callable[[Vectors, Any], Examples]
    """Takes queries and a label to include, and gives examples of the labels that might win."""
    labels: int
    """Of the whole gallery."""
    outsiders: Callable[[], Examples | None]
    """Gives examples of labels outside the sample, or None if it has every label."""

    @property
    def label_count(self) -> int:
        return self.labels

    def scorer_near(self, queries: Vectors, including: Any = None) -> Scorer:
        return self.scorer.for_examples(self.shortlist(queries, including))

    def left_out_probes(self) -> tuple[Scores, float]:
        if (probes := self.outsiders()) is None:
            return super().left_out_probes()
        return self.best_matches(probes.vectors, probes.names[probes.labels])[1], evidence_in(probes.counts)

    def _blocks(self, queries: Vectors, scorer: Scorer | None) -> Iterator[tuple[slice, Scorer]]:
        if scorer is not None:
            return super()._blocks(queries, scorer)
        return ((slice(row, row + 1), self.scorer_near(query[None])) for row, query in enumerate(queries))

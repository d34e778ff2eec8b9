"""What an evaluation of finding gives."""

from dataclasses import dataclass

from lookalike.reports.record import Record


@dataclass(frozen=True)
class Score:
    """Shares from 0 to 1. All but the first two are of the answer at one least confidence."""

    ap50: float
    """Average precision, where a box counts at an intersection over union of 0.5."""
    ap: float
    """Its mean over 0.5 to 0.95, which is COCO's headline figure."""
    precision: float
    recall: float
    f1: float
    count_error: float
    """How far each photo's count is off, summed, as a share of the things. It can pass 1."""


@dataclass(frozen=True)
class FindingResult(Record):
    shots: int | None
    """Examples a label, or None for a gallery as it was given."""
    mean: Score
    """Over the labels and the episodes, at the default least confidence."""
    by_label: dict[str, Score]
    best_min_confidence: float
    """The one with the highest mean F1 on these photos."""
    best_f1: float


@dataclass(frozen=True)
class FindingEvaluation(Record):
    photos: int
    things: dict[str, int]
    """How many of each scored label the searched photos hold."""
    results: tuple[FindingResult, ...]
    verdict: str
    notes: tuple[str, ...]
    errors: tuple[str, ...]

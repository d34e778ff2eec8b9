"""What an evaluation gives. Shares are fractions, and `as_dict` of each record is its JSON form."""

from dataclasses import dataclass

from lookalike.evaluation.episodes import Shots
from lookalike.reports.record import Record


@dataclass(frozen=True)
class OpenSetFigures:
    """`recognize`, when some queries are of labels that are not enrolled."""

    auroc: float
    """How well the confidence separates known pictures from unknown ones."""
    false_accept_rate: float
    """The rate asked for."""
    found: float
    """Known pictures accepted under the right label."""
    false_accepts: float
    """Unknown pictures given a label."""
    ece: float
    """The confidence's expected calibration error."""
    ece_known: float
    """The same on the known pictures alone."""


@dataclass(frozen=True)
class VerificationFigures:
    """`verify`, on pairs of a query and an example."""

    auc: float
    equal_error_rate: float
    true_accepts_at: dict[str, float]
    """By false-accept rate, at the best threshold in hindsight."""
    true_accepts: float
    false_accepts: float
    """These two are at the threshold that `verify` takes from the examples."""


@dataclass(frozen=True)
class RetrievalFigures:
    """`search`, among an episode's examples."""

    recall_at: dict[str, float]
    """By k: the share of queries with an example of their label among the first k."""
    mean_average_precision: float


@dataclass(frozen=True)
class Result(Record):
    """One model and head on one task."""

    model: str
    head: str
    ways: int
    shots: Shots
    accuracy: float
    ci95: float
    """Half the width of the 95% interval, for new pictures of the same labels."""
    ci95_episodes: float
    """The narrower one that papers report, for more episodes on the same pictures."""
    balanced_accuracy: float
    """The mean over the labels, however many queries each has."""
    chance: float
    episodes: int
    queries: int
    """Different pictures asked about."""
    difference: float | None
    difference_ci95: float | None
    """Accuracy minus that of the task's first result, query by query. None for the first itself."""
    open_set: OpenSetFigures | None
    """None where only one label can be asked about."""
    verification: VerificationFigures
    retrieval: RetrievalFigures


@dataclass(frozen=True)
class VerificationResult(Record):
    """One model's true claims against one kind of false claim, under one threshold for all."""

    model: str
    against: str
    """One of "forgeries", "strangers" (other writers' genuine pictures) and a list's "different pairs"."""
    shots: int
    equal_error_rate: float
    ci95: float
    """Half the width of its 95% interval, for other writers or pairs from the same source."""
    auc: float
    true_accepts_at: dict[str, float]
    """By false-accept rate, at the best threshold in hindsight."""
    det: tuple[tuple[float, float], ...]
    """The DET curve, as (false accepts, false rejects)."""
    true_claims: int
    false_claims: int
    folds: int | None
    accuracy: float | None
    standard_error: float | None
    """For a list with folds: the mean accuracy of each fold at the others' best threshold, and its standard error."""


@dataclass(frozen=True)
class Evaluation(Record):
    verdict: str
    results: tuple[Result, ...]
    """Task by task. Within a task, the models and heads in the order given, and raw pixels last."""
    labels: int
    pictures: int
    notes: tuple[str, ...]
    errors: tuple[str, ...]
    """Pictures left out because they could not be read."""
    verifications: tuple[VerificationResult, ...] = ()
    """In place of `results`, for writers with forgeries and for lists of pairs."""

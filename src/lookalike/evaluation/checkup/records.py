"""What a gallery's check-up finds. `as_dict` of each is its JSON form."""

from dataclasses import dataclass

from lookalike.reports.record import Record
from lookalike.results import Example


@dataclass(frozen=True)
class ConfusablePair(Record):
    first: Example
    second: Example
    """Two close examples, one of each label."""
    mistakes: int
    """Examples of either label that were taken for the other. With 0, a label's only example looks like the other's."""
    score: float
    """How alike the two examples are."""
    reason: str


@dataclass(frozen=True)
class Suspect(Record):
    """An example that may be wrongly labelled, or a poor picture."""

    example: Example
    looks_like: Example | None
    """The closest example of the label that it was taken for. None when it is just unlike its own label."""
    reason: str


@dataclass(frozen=True)
class LabelNeed(Record):
    """A label that another picture would help."""

    label: str
    examples: int
    accuracy: float | None
    """None with one example."""
    rival: str
    """The label that comes closest."""
    reason: str


@dataclass(frozen=True)
class CheckUp(Record):
    """Each list starts with its worst case."""

    verdict: str
    accuracy: float | None
    """The share of the tested examples that were recognised when left out. None if there is none to test."""
    ci95: float | None
    labels: int
    examples: int
    tested: int
    """Examples that were left out in turn. A label's only example cannot be."""
    confusable: tuple[ConfusablePair, ...]
    suspects: tuple[Suspect, ...]
    needs: tuple[LabelNeed, ...]
    notes: tuple[str, ...]
    found: float | None = None
    """The share of new pictures of enrolled things that it expects to accept under the right label."""
    false_accepts: float | None = None
    """The share of unknown pictures that it expects to accept. Each is None where nothing can measure it."""
